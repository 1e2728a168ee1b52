"""Rows whose whole name can be read out of the typed words, found by walking the sorted keys."""

from collections.abc import Iterator, Sequence

from mcp_typeahead.search.storage.dictionary import Dictionaries, union_of
from mcp_typeahead.search.storage.layout import END, RowSet
from mcp_typeahead.search.text.abbreviations import first_places
from mcp_typeahead.search.text.scorer import SMALL_WORDS

from .base import ALIASES, LATIN_NAMES, NAMES
from .ranking import Ranking

_SHORTEST_NAME_IN_A_TEXT = 3
_MOST_STARTS = 40  # that are followed at a time
_MOST_LETTERS = 80


class WholeNames:
    """Every count and cut is made among the allowed rows."""

    def __init__(self, dictionaries: Dictionaries, ranking: Ranking) -> None:
        self._dictionaries = dictionaries
        self._ranking = ranking

    def standing_in(self, words: Sequence[str]) -> Iterator[tuple[float, RowSet]]:
        """The rows that a run of the words names, with the share of the letters in that run."""
        groups = list(filter(None, (self._dictionaries[g] for g in (NAMES, ALIASES, LATIN_NAMES))))
        for start in range(len(words)):
            for end in range(start + 1, len(words) + bool(start)):
                run = "".join(words[start:end])
                if len(run) < _SHORTEST_NAME_IN_A_TEXT or run.isdigit() or run in SMALL_WORDS:
                    continue
                if not any(names.has(run) for names in groups):
                    break
                having = (names for names in groups if names.has(run + END))
                rows = union_of(names.starting_with(run + END) for names in having)
                if rows := self._ranking.new_among(rows):
                    yield len(run) / sum(map(len, words)), rows

    async def abbreviating(self, words: Sequence[str]) -> list[RowSet]:
        """The rows whose name is the words with letters dropped, the likeliest first."""
        if sum(map(len, words)) > _MOST_LETTERS:
            return []
        starts = {"": 0}  # of names, each with the count of the words that gave it letters
        for word in words:
            longer: dict[str, int] = {}
            firsts = first_places(word)
            for at, letter in enumerate(word):
                known = list(longer.items())
                if at in firsts:
                    known += ((start, used + 1) for start, used in starts.items())
                found = {s + letter: used for s, used in known if self._starts_a_name(s + letter)}
                longer = _likeliest(longer, found)
                await self._ranking.pause()
            starts = _likeliest(starts, longer)
        names = self._dictionaries[NAMES]
        return [self._ranking.new_among(names.starting_with(s + END)) for s in starts if s]

    def _starts_a_name(self, start: str) -> bool:
        names = self._dictionaries[NAMES]
        return names.has(start) and bool(self._ranking.allowed_among(names.starting_with(start)))


def _likeliest(one: dict[str, int], other: dict[str, int]) -> dict[str, int]:
    both = one | {start: max(used, one.get(start, 0)) for start, used in other.items()}
    ordered = sorted(both, key=lambda start: -both[start] - len(start))
    return {start: both[start] for start in ordered[:_MOST_STARTS]}
