"""A call's JSON arguments as text for the resolver, and its values as JSON for the tool."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

from mcp_typeahead.completion.graph import Argument
from mcp_typeahead.completion.item_lists import MAX_ITEMS, items_in, joined
from mcp_typeahead.completion.meanings import Found, Meaning
from mcp_typeahead.completion.refusal import quoted
from mcp_typeahead.completion.scope import NumberText
from mcp_typeahead.errors import RequestError
from mcp_typeahead.search.text.keys import plain_number

from .schemas import ArgumentSchema

# With no leading zeros: the code `007` is not the number 7.
_INTEGER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.0*)?")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}
_NAMES = {dict: "an object", list: "an array", bool: "true or false", type(None): "null"}


def as_texts(argument: Argument, expected: ArgumentSchema, sent: Any) -> tuple[str, ...]:
    """One text, or the items of a list. Blank text gives none."""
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
    if separator and not isinstance(text, NumberText):
        return tuple(items_in(text, separator, name))
    return (text,) if text.strip() else ()


def as_number(meaning: Meaning, expected: ArgumentSchema, argument: Argument) -> Meaning:
    """For our own query, where the `type` asks for it. A database would make 0 of `six`."""
    types, text = expected.item_types or expected.types, meaning.text
    if isinstance(meaning, Found) or argument.allows(text) or "string" in types:
        return meaning
    number = NumberText(as_json(text.strip(), types, argument.name))
    if Decimal(str(number.number)) != Decimal(number):
        raise RequestError(f'"{argument.name}" has too many digits to be used exactly')
    return Meaning(number)


def as_sent(
    argument: Argument, expected: ArgumentSchema, sent: Any, meanings: Sequence[Meaning]
) -> Any:
    """The resolved value in the type that the tool wants."""
    values = [each.value if isinstance(each, Found) else None for each in meanings]
    if not any(values):
        return _unknown(sent, expected) if argument.source else sent
    texts = [each.value for each in meanings]
    is_list = isinstance(sent, list)
    takes_lists = not expected.types or "array" in expected.types
    takes_only_lists = expected.types - {"null"} == {"array"}
    if takes_only_lists or (takes_lists and is_list):
        originals = sent if is_list else texts
        return [
            as_json(text, expected.item_types, argument.name, original)
            if value
            else _unknown(original, expected)
            for text, value, original in zip(texts, values, originals, strict=True)
        ]
    if argument.separator and (len(texts) > 1 or "string" in expected.types):
        return joined(texts, argument.separator)
    return as_json(texts[0], expected.types, argument.name, sent)


def _unknown(sent: Any, expected: ArgumentSchema) -> Any:
    """A value that is not in the source. Our schema says text, so "99" may mean a number."""
    if isinstance(sent, list):
        return [_unknown(item, expected) for item in sent]
    types = expected.types | expected.item_types
    if isinstance(sent, str):
        with suppress(RequestError):
            return as_json(sent, types, "", sent)
    return sent


def as_json(value: str, types: frozenset[str], name: str, sent: Any = None) -> Any:
    """Where several types would do, a value that was sent as it is keeps its type."""
    takes_text = not types or "string" in types
    if takes_text and value == sent:
        return value
    is_plain_integer = _INTEGER.fullmatch(value) and str(int(value.partition(".")[0])) == value
    if not types:
        return int(value) if is_plain_integer and type(sent) is int else value
    if types & {"integer", "number"} and (is_plain_integer or not takes_text):
        is_exact_float = _NUMBER.fullmatch(value) and Decimal(str(float(value))) == Decimal(value)
        if _INTEGER.fullmatch(value) and ("integer" in types or is_exact_float):
            return int(value.partition(".")[0])
        if "number" in types and is_exact_float:
            return float(value)
    if takes_text:
        return value
    if "boolean" in types and value.lower() in _BOOLEANS:
        return _BOOLEANS[value.lower()]
    kinds = " or ".join(sorted(types - {"null"}))
    problem = f'"{name}" stands for {quoted(value)}, but the tool takes only {kinds}'
    if types & {"integer", "number"} and "," in value:
        raise RequestError(f"{problem}; write a number without commas, as in 1000 or 36.9")
    raise RequestError(f"{problem}, which cannot hold that exactly")


def _as_text(sent: Any, what: str, argument: Argument, types: frozenset[str]) -> str:
    if isinstance(sent, bool) and ("boolean" in types or not argument.source):
        return str(sent).lower()
    if type(sent) is float and math.isfinite(sent):
        return NumberText(int(sent) if sent.is_integer() else sent)
    if type(sent) is int:
        return NumberText(sent)
    if isinstance(sent, str):  # a form's pick is a `ValueText`
        return sent
    found = _NAMES.get(type(sent), "infinite")
    raise RequestError(f"{what} must be a string or a number, not {found}")


def is_one_of(sent: Any, written: Sequence[str]) -> bool:
    """Whether a call's value is one of those in the file, where all is text."""
    if isinstance(sent, bool):
        return str(sent).lower() in map(str.lower, written)
    if isinstance(sent, int | float):
        return (plain_number(str(sent)) or str(sent)) in map(plain_number, written)
    return isinstance(sent, str) and sent in written
