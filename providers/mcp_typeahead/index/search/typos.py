"""Finds keys that are one insertion, deletion, replacement or swap away from typed text."""

from collections.abc import Iterable

from mcp_typeahead.index.storage.dictionary import Dictionary, union_of
from mcp_typeahead.index.storage.layout import END, RowSet

from .ranking import Ranking


async def starting_within_one_edit(
    dictionaries: Iterable[Dictionary], text: str, ranking: Ranking
) -> RowSet:
    found = []
    for dictionary in _layers_of(dictionaries):
        key = (dictionary.name, "starting near", text)
        if (rows := dictionary.cache.get(key)) is None:
            # Without its last character, the text covers every edit of that character.
            edits = [
                e for e in await _edits(dictionary, text, ranking) if not e.startswith(text[:-1])
            ]
            rows = dictionary.starting_with_any([text[:-1], *edits])
            dictionary.cache.keep_rows(key, rows)
        found.append(rows)
    return union_of(found)


async def equal_within_one_edit(
    dictionaries: Iterable[Dictionary], text: str, ranking: Ranking
) -> RowSet:
    found, head = [], text[:-1]
    for dictionary in _layers_of(dictionaries):
        key = (dictionary.name, "equal near", text)
        if (rows := dictionary.cache.get(key)) is None:
            edits = {*await _edits(dictionary, text, ranking), head}
            for other in dictionary.following(head):
                edits |= {head + other, head + other + text[-1]}
            edits |= {text + other for other in dictionary.following(text)}
            rows = dictionary.starting_with_any(edit + "\0" for edit in edits)
            dictionary.cache.keep_rows(key, rows)
        found.append(rows)
    return union_of(found)


def with_one_more_letter(dictionaries: Iterable[Dictionary], text: str) -> RowSet:
    """The rows of the keys that are the text with a character inserted."""
    found = []
    for dictionary in _layers_of(dictionaries):
        key = (dictionary.name, "one more", text)
        if (rows := dictionary.cache.get(key)) is None:
            rows = dictionary.starting_with_any(
                f"{text[:at]}{other}{text[at:]}\0"
                for at in range(len(text) + 1)
                for other in dictionary.following(text[:at])
            )
            dictionary.cache.keep_rows(key, rows)
        found.append(rows)
    return union_of(found)


def _layers_of(dictionaries: Iterable[Dictionary]) -> list[Dictionary]:
    """Each is searched alone, so that what the file's layer has cached outlasts any change."""
    return [layer for dictionary in dictionaries for layer in dictionary.layers if layer]


async def _edits(dictionary: Dictionary, text: str, ranking: Ranking) -> list[str]:
    """The edits before the text's last character with which some key starts.

    They follow from those of the text without that character, which the last keystroke has cached.
    """
    known, edits = len(text), None
    while (
        known > 1
        and (edits := dictionary.cache.get((dictionary.name, "edits", text[:known]))) is None
    ):
        known -= 1
    found: list[str] = edits or []
    for end in range(known + 1, len(text) + 1):
        await ranking.pause()
        stem, before, last = text[: end - 2], text[end - 2], text[end - 1]
        if not found and not dictionary.has(stem):
            break
        candidates = {edit + last for edit in found} | {stem + last, stem + last + before}
        for other in dictionary.following(stem) - {END}:
            candidates |= {stem + other + last, stem + other + before + last}
        found = list(filter(dictionary.has, candidates))
        size = len(found) * (60 + end) + end
        dictionary.cache.keep((dictionary.name, "edits", text[:end]), found, size)
    return found
