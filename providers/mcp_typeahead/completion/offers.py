"""What a refusal offers in place of a text. It offers only what would pass."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from mcp_typeahead.errors import RequestError, SourceFailure
from mcp_typeahead.search.answer import Item, shown_form
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.scorer import terms_of

from .graph import Argument
from .meanings import Found, Unknown
from .name_rules import NameRule
from .refusal import MAX_CANDIDATES, Problem
from .resolved import Resolved
from .resolver import Resolver
from .scope import Scope


async def problem_with_offers(
    resolver: Resolver, argument: Argument, resolved: Resolved
) -> Problem:
    """Advice is worth a keystroke's time. If the source fails, it is left out from there on."""
    outline, source = argument.source, resolver.source_of(argument)
    assert outline
    problem = Problem(argument.name, resolved.unresolved(argument.name))
    resolver = replace(resolver, deadline=time.monotonic() + outline.longest_wait)
    with suppress(SourceFailure):
        scope = await resolver.scope_for(argument, resolved)
        if scope and fold(problem.text).strip():
            found = (await source.near(problem.text, scope)).items
            near = [item for item in found if _may_be_meant(problem.text, item)]
            levels = [item for item in near if item.value.endswith(outline.separator or ())]
            near = [item for item in near if item not in levels][:MAX_CANDIDATES]
            if outline.is_remote and not outline.has_rows:
                near = await _that_pass(near, resolver, argument, scope)
            problem = replace(problem, near=near, levels=levels[:MAX_CANDIDATES])
        if resolver.ref.above(argument) & resolved.meanings.keys():
            no_parents = Resolved(resolver.ref, {})  # claims and tenant keys still apply
            [alone] = await resolver.meanings(argument, [problem.text], no_parents)
            problem = replace(problem, is_elsewhere=not isinstance(alone, Unknown))
        if scope and not outline.separator and (outline.has_rows or outline.is_handler):
            with suppress(RequestError):  # a handler may refuse empty text
                every = await source.suggest("", scope)
                if len(every.values) <= MAX_CANDIDATES and not every.has_more:
                    others = [item for item in every.items if item not in problem.near]
                    problem = replace(problem, others=others)
    return problem


def _may_be_meant(text: str, item: Item) -> bool:
    """A longer number starts with the typed one, but is another row's id."""
    if item.value == text:
        return False
    if not (text.isdecimal() and item.value.isdecimal()):
        return True
    return set(terms_of(text)) <= set(terms_of(shown_form(item.value, item.title)))


async def _that_pass(
    items: list[Item], resolver: Resolver, argument: Argument, scope: Scope
) -> list[Item]:
    """A search by name may not find the ids that it gives. Then only the name can be sent."""
    source = resolver.source_of(argument)

    async def passing(item: Item) -> Item | None:
        for offer in (item, Item(item.title or item.value, None, item.description)):
            with suppress(SourceFailure):
                [meaning] = await source.resolve([offer.value], scope, NameRule.FOR_PEOPLE)
                if isinstance(meaning, Found) and meaning.value == item.value:
                    return offer
        return None

    return list(filter(None, await asyncio.gather(*map(passing, items))))
