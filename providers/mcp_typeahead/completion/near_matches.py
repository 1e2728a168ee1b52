"""What a refused text may have meant. Only suggestions are asked for, so any source will do."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from mcp_typeahead.matching.likeness import letter_and_digit_runs, likeness

from .answer import Answer, Item, shown_form
from .deadline import until
from .errors import RequestError, SourceFailure

_WORDS_TO_ASK = 2
_LONGEST_TITLE = 80

# A source's answer for a text, under the parents that the refused text had.
Suggest = Callable[[str], Awaitable[Answer]]


async def near_matches(text: str, suggest: Suggest, deadline: float) -> list[Item]:
    """Nearest first. If the source fails or is late, those that were found until then."""
    search = _Search(text.strip(), suggest)
    with suppress(SourceFailure):
        async with until(deadline):
            await search.run()
    return search.nearest_first()


def quoted(items: Iterable[Item]) -> str:
    """`"1 (Mary Smith)", "2 (Mary Smyth)"`, for a message."""
    return ", ".join(f'"{shown_form(item.value, _short_title(item))}"' for item in items)


class _Search:
    def __init__(self, text: str, suggest: Suggest) -> None:
        self._text = text
        self._words = letter_and_digit_runs(text)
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
        return are_numbers and self._words[0] not in letter_and_digit_runs(
            shown_form(item.value.lstrip("0"), item.title)
        )

    async def _compare_with(self, part: str) -> None:
        for item in await self._ask(part):
            if item not in self._likeness:
                value, title = (
                    letter_and_digit_runs(item.value),
                    letter_and_digit_runs(item.title or ""),
                )
                names = [value, title, value + title] if title else [value]
                self._likeness[item] = max(likeness(self._words, name) for name in names)
                await asyncio.sleep(0)  # lets other requests, and the deadline, have their turn

    async def _ask(self, text: str) -> tuple[Item, ...]:
        if text not in self._asked:
            self._asked.add(text)
            with suppress(RequestError):  # a handler may refuse text that is too short for it
                return (await self._suggest(text)).items
        return ()


def _short_title(item: Item) -> str | None:
    if not item.title or item.title == item.value:
        return None
    return item.title if len(item.title) <= _LONGEST_TITLE else f"{item.title[:_LONGEST_TITLE]}…"
