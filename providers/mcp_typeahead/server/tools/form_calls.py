"""A form's fields, written as the JSON arguments of a tool call."""

from collections.abc import Sequence
from typing import Any

from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.item_lists import items_in, joined
from mcp_typeahead.completion.meanings import Found
from mcp_typeahead.completion.offers import text_that_passes
from mcp_typeahead.completion.resolved import Resolved, Typed
from mcp_typeahead.completion.resolver import Resolver
from mcp_typeahead.completion.scope import ValueText
from mcp_typeahead.form.fields import is_set
from mcp_typeahead.server.wire import Json

from .arguments import as_json
from .schemas import ArgumentSchema, Step, ToolSchema


def as_call(ref: Ref, schema: ToolSchema, values: Typed) -> Json:
    """Raises `RequestError` for a text that its type cannot hold. A pick stays a `ValueText`."""
    arguments: Json = {}
    for name, typed in values.items():
        if is_set(name, values):
            argument, expected = ref.arguments.get(name, Argument(name)), schema.argument(name)
            _put(arguments, expected.steps, _as_sent(argument, expected, typed))
    return arguments


async def values_to_send(resolver: Resolver, chosen: Resolved, values: Typed) -> Typed:
    """With plain text for each row: its value, or `1979 (Zero)` if that is another's title too."""
    to_send = dict(values)
    for name in chosen.meanings.keys() & values.keys():
        argument, texts = chosen.ref.arguments[name], []
        if not argument.source:
            continue
        for meaning in chosen.meanings[name]:
            text = None
            if isinstance(meaning, Found):
                text = await text_that_passes(resolver, argument, chosen, meaning.row.item)
            texts.append(str(text or meaning.value))
        to_send[name] = tuple(texts)
    return to_send


def _as_sent(argument: Argument, expected: ArgumentSchema, typed: str | tuple[str, ...]) -> Any:
    name, separator = argument.name, argument.separator
    if not separator:
        return _as_type(argument, expected.types, typed if isinstance(typed, str) else typed[0])
    texts = items_in(typed, separator, name) if isinstance(typed, str) else typed
    has_picks = any(isinstance(text, ValueText) for text in texts)  # joined, they would be lost
    if "array" in expected.types or has_picks:
        return [_as_type(argument, expected.item_types, text) for text in texts]
    return joined(texts, separator)


def _as_type(argument: Argument, types: frozenset[str], text: str) -> Any:
    """An argument with a source is listed as text, whatever the tool takes."""
    if argument.source or not types or "string" in types:
        return text
    return as_json(text.strip(), types, argument.name)


def _put(holder: Json, steps: Sequence[Step], value: Any) -> None:
    """`filter.team` lies in the object `filter`, or in the one object of that array."""
    *above, last = steps
    for step in above:
        if "array" in step.types:
            [holder] = holder.setdefault(step.key, [{}])
        else:
            holder = holder.setdefault(step.key, {})
    holder[last.key] = value
