"""A call's JSON arguments as text for the resolver, and its values as JSON for the tool."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any

from mcp_typeahead.completion.errors import RequestError
from mcp_typeahead.completion.graph import Argument
from mcp_typeahead.completion.item_lists import MAX_ITEMS, items_in, joined
from mcp_typeahead.completion.scope import NumberText

from .schemas import ArgumentSchema, Path

_INTEGER = re.compile(r"-?[0-9]{1,100}(\.0*)?")
_NUMBER = re.compile(r"-?[0-9]{1,100}(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_NAMES = {dict: "an object", list: "an array", bool: "true or false", type(None): "null"}


Place = tuple[str | int, ...]


def sent_at(holder: Any, path: Path, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """Each value but null that the path leads to. An array of objects has one in each."""
    if holder is None:
        return
    if not path:
        yield place, holder
    elif isinstance(holder, dict):
        yield from sent_at(holder.get(path[0]), path[1:], (*place, path[0]))
    elif isinstance(holder, list) and isinstance(place[-1], str):
        if len(holder) > MAX_ITEMS:
            raise RequestError(f'"{place[-1]}" takes {MAX_ITEMS} items at most')
        for at, item in enumerate(holder):
            yield from sent_at(item, path, (*place, at))
    else:
        raise RequestError(f'"{".".join(map(str, place))}" must be an object')


def with_value(holder: Any, place: Place, value: Any) -> Any:
    """A copy. For None, the key is left out."""
    copy = holder.copy()
    if place[1:]:
        copy[place[0]] = with_value(holder[place[0]], place[1:], value)
    elif value is None:
        del copy[place[0]]
    else:
        copy[place[0]] = value
    return copy


def as_typed(argument: Argument, expected: ArgumentSchema, sent: Any) -> str | tuple[str, ...]:
    """One text, or the items of a list."""
    name, separator = argument.name, argument.separator
    if isinstance(sent, list) and (separator or "array" in expected.types or not expected.types):
        if len(sent) > MAX_ITEMS:
            raise RequestError(f'"{name}" takes {MAX_ITEMS} items at most')
        what, types = f'each item of "{name}"', expected.item_types
        items = tuple(_as_text(item, what, argument, types) for item in sent)
        if not all(map(str.strip, items)):
            raise RequestError(f'an item of "{name}" is blank; leave it out')
        return items
    text = _as_text(sent, f'"{name}"', argument, expected.types)
    if argument.source is None and not separator and expected.types & {"integer", "number"}:
        text = NumberText(text) if _NUMBER.fullmatch(text) else text
    return tuple(items_in(text, separator, name)) if separator else text


def as_sent(
    argument: Argument,
    expected: ArgumentSchema,
    sent: Any,
    typed: str | tuple[str, ...],
    value_of: Callable[[str], str | None],
) -> Any:
    """The resolved value in the type that the tool wants. None leaves a blank argument out."""
    texts = (typed,) if isinstance(typed, str) else typed
    if not "".join(texts).strip():
        return sent if sent == [] or not argument.strict else None
    values = list(map(value_of, texts))
    if not any(values):
        return sent  # it is not strict, and no source knows it
    texts = tuple(value or text for value, text in zip(values, texts, strict=True))
    is_list = isinstance(sent, list)
    takes_lists = not expected.types or "array" in expected.types
    takes_only_lists = expected.types - {"null"} == {"array"}
    if takes_only_lists or (takes_lists and is_list):
        originals = sent if is_list else texts
        return [
            as_json(text, expected.item_types, argument.name, original) if value else original
            for text, value, original in zip(texts, values, originals, strict=True)
        ]
    if argument.separator and (texts[1:] or "string" in expected.types):
        return joined(texts, argument.separator)
    return as_json(texts[0], expected.types, argument.name, sent)


def as_json(value: str, types: frozenset[str], name: str, sent: Any = None) -> Any:
    """Where several types would do, a value that was sent as it is keeps its type."""
    takes_text = not types or "string" in types
    if takes_text and value == sent:
        return value
    is_plain_integer = _INTEGER.fullmatch(value) and str(int(value.partition(".")[0])) == value
    if not types:
        return int(value) if is_plain_integer and type(sent) is int else value
    if types & {"integer", "number"} and (is_plain_integer or not takes_text):
        if _INTEGER.fullmatch(value):
            return int(value.partition(".")[0])
        if "number" in types and _NUMBER.fullmatch(value):
            return float(value)
    if takes_text:
        return value
    if "boolean" in types and value.lower() in _BOOLEANS:
        return _BOOLEANS[value.lower()]
    kinds = " or ".join(sorted(types - {"null"}))
    raise RequestError(f'"{name}" stands for "{value}", but the tool takes only {kinds}')


def _as_text(sent: Any, what: str, argument: Argument, types: frozenset[str]) -> str:
    if isinstance(sent, bool) and ("boolean" in types or not argument.source):
        return str(sent).lower()
    if type(sent) is float and math.isfinite(sent):
        return NumberText(int(sent) if sent.is_integer() else sent)
    if type(sent) in (str, int):
        return sent if isinstance(sent, str) else NumberText(sent)
    found = _NAMES.get(type(sent), "infinite")
    raise RequestError(f"{what} must be a string or a number, not {found}")
