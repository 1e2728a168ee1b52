"""Words a refusal so that a model can act on it in one step."""

import json
from contextlib import suppress

from mcp_typeahead.completion.answer import Item
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.errors import Refusal, SourceFailure
from mcp_typeahead.completion.graph import Argument, Missing
from mcp_typeahead.completion.resolver import ArgumentResolver
from mcp_typeahead.completion.tenants import tenant_keys

MAX_CANDIDATES = 10
_LONGEST_TEXT = 200


def candidates_of(refusal: Refusal) -> list[Item]:
    return list(refusal.near[:MAX_CANDIDATES])


async def cause_of(
    refusal: Refusal, resolver: ArgumentResolver, catalog: Catalog, caller: Caller
) -> str:
    ref, text = resolver.ref, _quoted(refusal.text)
    argument = ref.arguments[refusal.argument]
    if unset := _unset_parents(argument, resolver):
        return f'"{argument.name}" needs "{unset[0]}" to be set too.'
    above = {each.name: resolver.items_of(each.name) for each in ref.ancestors[argument.name]}
    under = " and ".join(
        f"{name} = {' or '.join(map(_quoted, items[:MAX_CANDIDATES]))}"
        for name, items in above.items()
        if items
    )
    if refusal.is_ambiguous:
        return f'{text} fits more than one value of "{argument.name}".'
    if not under:
        return f'{text} is not a value of "{argument.name}".'
    # Claims and guards hold here too, so this tells nothing of another tenant's rows.
    alone = catalog.resolver(ref, {argument.name: (refusal.text,)}, caller)
    with suppress(SourceFailure):
        if await alone.has_value(argument):
            return f'{text} is a value of "{argument.name}", but not under {under}. Change one of them.'
    return f'{text} is not a value of "{argument.name}" under {under}.'


def advice_for(refusal: Refusal, lookup_ref: str | None) -> str:
    if candidates := candidates_of(refusal):
        lines = (f"- {_quoted(item.value, None)}{_about(item)}" for item in candidates)
        return "\n".join([f'If one of these is meant, send it as "{refusal.argument}":', *lines])
    search = f', or search with lookup and the ref "{lookup_ref}"' if lookup_ref else ""
    return f"No value is near it. Do not guess: ask the user{search}."


def shortened(text: str) -> str:
    """On one line, so that a row's text cannot pass for a line of ours."""
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_TEXT else f"{line[:_LONGEST_TEXT]}…"


def _unset_parents(argument: Argument, resolver: ArgumentResolver) -> list[str]:
    """Those without which the source gives nothing."""
    keys = tenant_keys(resolver.ref, argument)
    return [
        name
        for parent in (argument.source.parents if argument.source else ())
        if (name := argument.parent_arguments.get(parent.name)) and not resolver.items_of(name)
        if parent.missing is Missing.EMPTY or (parent.missing is Missing.ANY and name in keys)
    ]


def _about(item: Item) -> str:
    title = f" ({shortened(item.title)})" if item.title else ""
    return title + (f": {shortened(item.description)}" if item.description else "")


def _quoted(text: str, longest: int | None = _LONGEST_TEXT) -> str:
    return json.dumps(text[:longest], ensure_ascii=False)
