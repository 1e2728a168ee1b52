"""Words a refusal so that a model can act on it in one step."""

import json
from contextlib import suppress

from mcp_typeahead.completion.answer import Item
from mcp_typeahead.completion.errors import Refusal, SourceFailure
from mcp_typeahead.completion.graph import Argument, Missing
from mcp_typeahead.completion.resolver import ArgumentResolver, Typed
from mcp_typeahead.completion.tenants import tenant_keys

MAX_CANDIDATES = 10
_LONGEST_TEXT = 200


def candidates_of(refusal: Refusal) -> list[Item]:
    return list(refusal.near[:MAX_CANDIDATES])


async def worded(
    refusal: Refusal,
    resolver: ArgumentResolver,
    alone: ArgumentResolver,
    typed: Typed,
    has_lookup: bool,
) -> str:
    """`alone` has the refused text without its parents, but under the caller's claims and guards."""
    ref, name, text = resolver.ref, refusal.argument, _quoted(refusal.text)
    argument = ref.arguments[name]
    if unset := _unset_parents(argument, resolver):
        return f'"{name}" needs "{unset[0]}" to be set too.'
    above = [each.name for each in ref.ancestors[name]]
    under = " and ".join(f"{n} = {_listed(typed[n])}" for n in above if resolver.items_of(n))
    search = f', or search with lookup and the ref "{ref.label}"' if has_lookup else ""
    advice = f"No value is near it. Do not guess: ask the user{search}."
    if refusal.is_ambiguous:
        blank = " or ".join(f'"{n}"' for n in above if not resolver.items_of(n))
        cause = f'{text} fits more than one value of "{name}".'
        cause += f" Setting {blank} may tell them apart." if blank else ""
    elif under and await _has_value(alone, argument):
        cause, advice = (
            f'{text} is a value of "{name}", but not under {under}.',
            "Change one of them.",
        )
    else:
        cause = f'{text} is not a value of "{name}"{f" under {under}" if under else ""}.'
    if candidates := candidates_of(refusal):
        lines = (f"- {_quoted(item.value, None)}{_about(item)}" for item in candidates)
        advice = "\n".join([f'If one of these is meant, send it as "{name}":', *lines])
    if others := tuple(resolver.unknown[name][1:]):
        advice += f"\nThese items did not resolve either: {_listed(others)}"
    return f"{cause}\n{advice}"


def shortened(text: str) -> str:
    """On one line, so that a row's text cannot pass for a line of ours."""
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_TEXT else f"{line[:_LONGEST_TEXT]}…"


async def _has_value(resolver: ArgumentResolver, argument: Argument) -> bool:
    with suppress(SourceFailure):
        return await resolver.has_value(argument)
    return False


def _listed(texts: str | tuple[str, ...]) -> str:
    return _quoted(texts) if isinstance(texts, str) else ", ".join(map(_quoted, texts))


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
