"""What a refusal offers in place of a text. It offers only what would pass."""

import asyncio
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import unquote
from uuid import UUID

from mcp_typeahead.errors import RequestError, SourceFailure
from mcp_typeahead.search.answer import Item, shown_form, unmistakable
from mcp_typeahead.search.text.fold import NOT_STORABLE, fold
from mcp_typeahead.search.text.words import squeezed

from .graph import Argument, SourceOutline, is_pattern
from .meanings import Ambiguous, Meaning, Unknown
from .name_rules import NameRule
from .refusal import MAX_CANDIDATES, Problem
from .resolved import Resolved
from .resolver import Resolver
from .rewriting import allowed_row
from .scope import Scope

_UUID_WITHOUT_DASHES = re.compile(r"(?<![0-9a-f])[0-9a-f]{32}(?![0-9a-f])", re.IGNORECASE)
_PART_OF_A_LINK = re.compile(r"[^/?&=#\s]+")
_MOST_PARTS = 4


async def problem_with_offers(
    resolver: Resolver, argument: Argument, resolved: Resolved, unresolved: Sequence[Meaning]
) -> Problem:
    """Advice is worth a keystroke's time. If the source fails, it is left out from there on."""
    assert argument.source
    resolver = replace(resolver, deadline=time.monotonic() + argument.source.longest_wait)
    offers = _Offers(resolver, argument, resolved, Problem(argument.name, unresolved))
    with suppress(SourceFailure):
        if isinstance(first := unresolved[0], Ambiguous):
            await offers.add_readings(first)
        else:
            await offers.add_all()
    return offers.problem


@dataclass
class _Offers:
    resolver: Resolver
    argument: Argument
    resolved: Resolved
    problem: Problem  # grows with each step

    @property
    def _outline(self) -> SourceOutline:
        assert self.argument.source
        return self.argument.source

    async def add_readings(self, ambiguous: Ambiguous) -> None:
        items = [row.item for row in ambiguous.rows[:MAX_CANDIDATES]]
        if ambiguous.is_also_a_value:
            sent_as = {item.value: unmistakable(item) for item in items}
            self.problem = replace(self.problem, near=items, sent_as=sent_as)
        else:
            await self._add_near(items)

    async def add_all(self) -> None:
        resolver, argument, text = self.resolver, self.argument, self.problem.text
        source, outline = resolver.source_of(argument), self._outline
        scope = await resolver.scope_for(argument, self.resolved)
        await self._add_near([allowed_row(each).item for each in _allowed_like(text, argument)])
        if scope and fold(text).strip():
            near = [
                item for item in (await source.near(text, scope)).items if _may_be_meant(text, item)
            ]
            levels = [item for item in near if item.value.endswith(outline.separator or ())]
            self.problem = replace(self.problem, levels=levels[:MAX_CANDIDATES])
            await self._add_near([item for item in near if item not in levels])
            if not outline.separator:
                await self._add_near(await self._held_in(text, scope), first=True)
        if resolver.ref.above(argument) & self.resolved.meanings.keys():
            no_parents = Resolved(resolver.ref, {})  # claims and tenant keys still apply
            [alone] = await resolver.meanings(argument, [text], no_parents)
            self.problem = replace(self.problem, is_elsewhere=not isinstance(alone, Unknown))
        if scope and not outline.separator and (outline.has_rows or outline.is_handler):
            with suppress(RequestError):  # a handler may refuse empty text
                every = await source.suggest("", scope)
                if len(every.values) <= MAX_CANDIDATES and not every.has_more:
                    others = await self._that_pass(self._not_yet_offered(every.items))
                    self.problem = replace(self.problem, others=others)

    async def _held_in(self, text: str, scope: Scope) -> list[Item]:
        """The rows that the text names for a person, or that a part of it names."""
        texts = list(dict.fromkeys([str(text), *_ids_in(text)]))
        source = self.resolver.source_of(self.argument)
        meanings = await source.resolve(texts, scope, NameRule.FOR_PEOPLE)
        return [row.item for meaning in meanings for row in meaning.rows]

    async def _add_near(self, items: Sequence[Item], *, first: bool = False) -> None:
        earlier = self.problem.near
        passing = await self._that_pass(self._not_yet_offered(items)[:MAX_CANDIDATES])
        near = [*earlier, *passing]
        if first:
            near.sort(key=lambda item: all(item.value != each.value for each in items))
        self.problem = replace(self.problem, near=near[:MAX_CANDIDATES])

    def _not_yet_offered(self, items: Sequence[Item]) -> list[Item]:
        offered = {item.value for item in self.problem.near}
        return list({item.value: item for item in items if item.value not in offered}.values())

    async def _that_pass(self, items: list[Item]) -> list[Item]:
        """Notes the text to send for each whose value would be refused."""
        outline = self._outline
        searches = outline.is_remote and not outline.has_rows
        if not (searches or self.resolver.reads_names(self.argument)):
            return items
        text_for = partial(text_that_passes, self.resolver, self.argument, self.resolved)
        texts = await asyncio.gather(*map(text_for, items))
        pairs = [(item, text) for item, text in zip(items, texts, strict=True) if text]
        sent_as = {item.value: text for item, text in pairs if text != item.value}
        self.problem = replace(self.problem, sent_as={**self.problem.sent_as, **sent_as})
        return [item for item, _ in pairs]


async def text_that_passes(
    resolver: Resolver, argument: Argument, resolved: Resolved, item: Item
) -> str | None:
    """A value may be another row's name too. And a search by name may not find its own ids."""
    assert argument.source
    for text in filter(None, [item.value, unmistakable(item), item.title]):
        try:
            [meaning] = await resolver.meanings(argument, [str(text)], resolved)
        except SourceFailure:
            if argument.source.has_rows:
                return text  # it was among the rows a moment ago
            continue
        if meaning.value == item.value and not isinstance(meaning, Unknown | Ambiguous):
            return text
    return None


def _may_be_meant(text: str, item: Item) -> bool:
    """A longer number starts with the typed one, but is another row's id."""
    if item.value == text:
        return False
    if not (text.isdecimal() and item.value.isdecimal()):
        return True
    from mcp_typeahead.search.text.scorer import terms_of  # it loads RapidFuzz

    return set(terms_of(text)) <= set(terms_of(shown_form(item.value, item.title)))


def _allowed_like(text: str, argument: Argument) -> list[str]:
    letters = squeezed(fold(text))
    plain = (each for each in argument.allow if not is_pattern(each))
    return [each for each in plain if letters and squeezed(fold(each)) == letters]


def _ids_in(text: str) -> list[str]:
    """The last parts of a link or of `#12`, and UUIDs with and without their dashes."""
    ids = [str(UUID(digits)) for digits in _UUID_WITHOUT_DASHES.findall(text)[:_MOST_PARTS]]
    if _UUID_WITHOUT_DASHES.fullmatch(undashed := text.strip("{} ").replace("-", "")):
        ids += [str(UUID(undashed)), undashed]
    if "/" in text or "#" in text:
        ids += reversed(_PART_OF_A_LINK.findall(unquote(text, errors="ignore"))[-_MOST_PARTS:])
    return [each for each in ids if not NOT_STORABLE.search(each)]
