"""Where an argument stands in a call's JSON, read as the host would read it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic_core import from_json

from mcp_typeahead.completion.item_lists import MAX_ITEMS
from mcp_typeahead.completion.refusal import quoted
from mcp_typeahead.errors import RequestError

from .schemas import Step

Place = tuple[str | int, ...]
_JSON_TYPES = {list: "array", dict: "object", type(None): "null"}


def unpacked(holder: Any, steps: Sequence[Step], with_defaults: bool) -> Any:
    """A copy, with JSON text read and defaults filled in. The host gets the copy that we check."""
    if isinstance(holder, list) and steps:
        return [unpacked(i, steps, with_defaults) if isinstance(i, dict) else i for i in holder]
    if not (isinstance(holder, dict) and steps):
        return holder
    step = steps[0]
    value = _from_text(holder.get(step.key), step.types)
    is_omitted = value is None and not (step.key in holder and "null" in step.types)
    if is_omitted and with_defaults and step.default not in ("", []):
        value = step.default
    if value is None and step.key not in holder:
        return holder
    return {**holder, step.key: unpacked(value, steps[1:], with_defaults)}


def _from_text(sent: Any, types: frozenset[str]) -> Any:
    """Some clients send arrays, objects and null as text, and hosts read them."""
    if isinstance(sent, str) and sent.lstrip().startswith(("[", "{", "null")):
        with suppress(ValueError):
            value = from_json(sent.encode(), allow_inf_nan=False)
            kind = _JSON_TYPES[type(value)]
            if (kind in types or not types) and not (kind == "null" and "string" in types):
                return value
    return sent


def sent_at(
    holder: Any, steps: Sequence[Step], is_per_caller: bool, place: Place = ()
) -> Iterator[tuple[Place, Any]]:
    """The value in each object that the steps lead to, or None where there is none."""
    if not steps:
        yield place, holder
    elif holder is None or holder == []:
        yield place, None
    elif isinstance(holder, dict):
        step = steps[0]
        _refuse_other_names(holder, step, is_per_caller)
        yield from sent_at(holder.get(step.key), steps[1:], is_per_caller, (*place, step.key))
    elif isinstance(holder, list) and isinstance(place[-1], str):
        if len(holder) > MAX_ITEMS:
            raise RequestError(f'"{place[-1]}" takes {MAX_ITEMS} items at most')
        for at, item in enumerate(holder):
            yield from sent_at(item, steps, is_per_caller, (*place, at))
    else:
        raise RequestError(f'"{dotted(place)}" must be an object')


def _refuse_other_names(holder: dict[str, Any], step: Step, is_per_caller: bool) -> None:
    """A host may ignore the case of a key, or know the argument by an alias that it does not list."""
    any_may_be_it = is_per_caller and step.key in step.listed and holder.get(step.key) is None
    for key in holder:
        is_unlisted = key not in step.listed and key != step.key
        if is_unlisted and (any_may_be_it or _letters(key) == _letters(step.key)):
            raise RequestError(f'it has no argument {quoted(key)}; did you mean "{step.key}"?')


def _letters(key: str) -> str:
    return re.sub(r"[\W_]", "", key.upper().casefold())


def with_value(holder: Any, place: Place, value: Any) -> Any:
    """A copy of the holder, with the value at that place."""
    key, below = place[0], place[1:]
    copy = holder.copy()
    copy[key] = with_value(holder[key], below, value) if below else value
    return copy


def object_of(place: Place) -> Place:
    """The innermost item of an array that holds the place. Empty outside all arrays."""
    while place and isinstance(place[-1], str):
        place = place[:-1]
    return place


def belong_together(one: Place, other: Place) -> bool:
    """False if they lie in different items of the same array."""
    fork = next((a for a, b in zip(one, other, strict=False) if a != b), None)
    return not isinstance(fork, int)


def dotted(place: Place) -> str:
    return ".".join(map(str, place))
