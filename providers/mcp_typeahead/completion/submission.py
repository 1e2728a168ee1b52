"""Arguments that are about to be acted on. The origins decide what they stand for."""

import time
from contextlib import suppress
from dataclasses import replace

from mcp_typeahead.errors import RequestError, SourceFailure, failing_to
from mcp_typeahead.search.answer import NOTHING, Item, shown_form
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.scorer import terms_of

from .graph import Argument, Missing
from .meanings import Ambiguous, Unknown
from .refusal import MAX_CANDIDATES, Problem, Refusal
from .resolved import Resolved, Typed
from .resolver import Resolver
from .tenants import tenant_keys


async def submit(resolver: Resolver, typed: Typed) -> Resolved:
    """Raises a `Refusal` that names each strict argument whose text is none of its values."""
    ref, problems = resolver.ref, dict[str, Problem]()
    resolved = Resolved.as_typed(ref, typed)
    for argument in ref.arguments.values():
        if argument.required and argument.name not in resolved:
            raise RequestError(f'"{ref.name}" needs the argument "{argument.name}"')
    for argument in ref.parents_first:
        with failing_to("resolve", argument.name, ref.name):
            resolved = await resolver.resolve(argument, resolved)
            if not (resolved.unresolved(argument.name) and ref.is_strict(argument)):
                continue
            # No row lies under a parent that is no value, so that parent is the one to mend.
            at_fault = [a for a in ref.ancestors[argument.name] if resolved.unresolved(a.name)]
            if at_fault:
                for parent in at_fault:
                    if parent.name not in problems and not problems.keys() & ref.above(parent):
                        problems[parent.name] = await _problem(resolver, parent, resolved)
                resolved = resolved.without(*(parent.name for parent in at_fault))
                if await resolver.scope_for(argument, resolved) is None:
                    resolved = resolved.without(argument.name)
                resolved = await resolver.resolve(argument, resolved)
            if resolved.unresolved(argument.name):
                if not at_fault:
                    resolver.require_parents(argument, resolved)
                problems[argument.name] = await _problem(resolver, argument, resolved)
    if problems:
        in_order = [problems[a.name] for a in ref.parents_first if a.name in problems]
        raise Refusal(resolved, in_order)
    return resolved


async def _problem(resolver: Resolver, argument: Argument, resolved: Resolved) -> Problem:
    name, unresolved = argument.name, resolved.unresolved(argument.name)
    if needs := _needed_parent(argument, resolved):
        return Problem(name, unresolved, needs=needs)
    if isinstance(first := unresolved[0], Ambiguous):
        return Problem(name, unresolved, [row.item for row in first.rows[:MAX_CANDIDATES]])
    near, others, is_elsewhere = list[Item](), list[Item](), False
    # Advice is worth a keystroke's time, and is left out if the source fails.
    outline = argument.source
    assert outline
    hurried = replace(resolver, keystroke_deadline=time.monotonic() + outline.longest_wait)
    with suppress(SourceFailure):
        if scope := await hurried.scope_for(argument, resolved):
            source = hurried.source_of(argument)
            answer = await source.near(first.text, scope) if fold(first.text).strip() else NOTHING
            near = [item for item in answer.items if not _is_other_number(first.text, item)]
        if resolver.ref.above(argument) & resolved.meanings.keys():
            no_parents = Resolved(resolver.ref, {})  # claims and guards still apply
            [alone] = await hurried.meanings(argument, [first.text], no_parents)
            is_elsewhere = not isinstance(alone, Unknown)
        if scope and not outline.separator and (outline.has_rows or outline.is_handler):
            with suppress(RequestError):  # a handler may refuse empty text
                every = await source.suggest("", scope)
                if len(every.values) <= MAX_CANDIDATES and not every.has_more:
                    others = [item for item in every.items if item not in near]
    levels = [item for item in near if item.value.endswith(outline.separator or ())]
    near = [item for item in near if item not in levels][:MAX_CANDIDATES]
    return Problem(name, unresolved, near, is_elsewhere, None, levels[:MAX_CANDIDATES], others)


def _is_other_number(text: str, item: Item) -> bool:
    """A longer number starts with the typed one, but is another row's id."""
    terms = terms_of(shown_form(item.value, item.title))
    return text.isdecimal() and item.value.isdecimal() and not set(terms_of(text)) <= set(terms)


def _needed_parent(argument: Argument, resolved: Resolved) -> str | None:
    keys = tenant_keys(resolved.ref, argument)
    for parent in argument.source.parents if argument.source else ():
        name = argument.parent_arguments.get(parent.name)
        is_needed = parent.missing is Missing.EMPTY or (
            parent.missing is Missing.ANY and name in keys
        )
        if name and is_needed and name not in resolved:
            return name
    return None
