"""What a refused text may have meant. Only suggestions are asked for, so any source will do."""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress

from rapidfuzz.distance import OSA, Indel

from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.words import words_of

from .answer import Answer, Item, shown_form
from .deadline import until
from .errors import RequestError, SourceFailure
from .scope import Scope
from .source import Source

_WORDS_TO_ASK = 2
_MOST_WORDS = 16  # bounds the work on long texts
_NEAR = 0.75
_ALMOST_EQUAL = 0.92  # so alike that a difference among the digits is a slip, as in a UUID
_WEIGHT_OF_WORDS = 0.9  # a name that is alike as a whole comes before one with such words


async def near_matches(text: str, source: Source, scope: Scope) -> list[Item]:
    """Nearest first. If the source fails or is late, those that were found until then."""
    search = _Search(text.strip(), lambda part: source.suggest(part, scope))
    with suppress(SourceFailure):
        async with until(scope.deadline):
            await search.run()
    return search.nearest_first()


class _Search:
    def __init__(self, text: str, suggest: Callable[[str], Awaitable[Answer]]) -> None:
        self._text = text
        self._words = _words(text)
        self._suggest = suggest
        self._asked = {""}
        self._likeness: dict[Item, float] = {}

    async def run(self) -> None:
        if not self._words:
            return  # a source may read it as empty text, and suggest everything
        matches = [item for item in await self._ask(self._text) if not self._is_other_number(item)]
        if matches:
            self._likeness = dict.fromkeys(matches, 1)
            return
        size = len(self._text)
        for length in sorted({max(size - 2, 0), size // 2, 2, 1}, reverse=True):
            await self._compare_with(self._text[:length])
            if any(self._likeness.values()):
                break
        # The starts have looked for the first word already.
        for word in sorted(self._words[1:], key=len, reverse=True)[:_WORDS_TO_ASK]:
            await self._compare_with(word)

    def nearest_first(self) -> list[Item]:
        by_value: dict[str, Item] = {}
        for item in sorted(self._likeness, key=self._likeness.__getitem__, reverse=True):
            if self._likeness[item]:
                by_value.setdefault(item.value, item)
        return list(by_value.values())

    def _is_other_number(self, item: Item) -> bool:
        """A longer number, or one with a wrong digit, is another row's id."""
        are_numbers = self._text.isdecimal() and item.value.isdecimal()
        shown = shown_form(item.value.lstrip("0"), item.title)
        return are_numbers and self._words[0] not in _words(shown)

    async def _compare_with(self, part: str) -> None:
        for item in await self._ask(part):
            if item not in self._likeness:
                value, title = _words(item.value), _words(item.title or "")
                names = [value, title, value + title] if title else [value]
                self._likeness[item] = max(_likeness(self._words, name) for name in names)
                await asyncio.sleep(0)  # lets other requests, and the deadline, have their turn

    async def _ask(self, text: str) -> tuple[Item, ...]:
        if text not in self._asked:
            self._asked.add(text)
            with suppress(RequestError):  # a handler may refuse text that is too short for it
                return (await self._suggest(text)).items
        return ()


def _words(text: str) -> list[str]:
    return words_of(fold(text))[:_MOST_WORDS]


def _likeness(typed: list[str], name: list[str]) -> float:
    """From 0, for a name that is not near, to 1."""
    as_a_whole = Indel.normalized_similarity("".join(typed), "".join(name), score_cutoff=_NEAR)
    typed, name = ([word.lstrip("0") or "0" for word in words] for words in (typed, name))
    if not name or all(map(str.isdecimal, typed)):
        return float(typed == name)
    if as_a_whole < _ALMOST_EQUAL and _has_other_numbers(" ".join(typed), " ".join(name)):
        return 0
    in_any_order = sum(
        len(word) * max(Indel.normalized_similarity(word, w, score_cutoff=_NEAR) for w in name)
        for word in typed
    ) / sum(map(len, typed))
    return max(as_a_whole, _WEIGHT_OF_WORDS * in_any_order if in_any_order >= _NEAR else 0)


def _has_other_numbers(typed: str, name: str) -> bool:
    """Without this, all ids of one pattern, such as INV-001042, would be near each other."""
    ours, theirs = (re.findall(r"0*(\d+)", text)[:_MOST_WORDS] for text in (typed, name))
    return bool(theirs) and not all(
        any(len(a) == len(b) and OSA.distance(a, b) <= 1 for b in theirs) for a in ours
    )
