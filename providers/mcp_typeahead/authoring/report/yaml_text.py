"""Writes YAML on one line, which can be pasted at any depth and is safe in a terminal."""

import re
from typing import Any

from mcp_typeahead.config.document import Bare, Null

_PLAIN = re.compile(r"(?!(null|true|false|yes|no|on|off)$)[a-z_][\w.-]*", re.ASCII | re.IGNORECASE)


def entries(mapping: dict[str, Any]) -> list[str]:
    return [f"{inline(key)}: {inline(value)}" for key, value in mapping.items()]


def inline(data: Any) -> str:
    if isinstance(data, dict):
        return "{" + ", ".join(entries(data)) + "}"
    if isinstance(data, list):
        return "[" + ", ".join(map(inline, data)) + "]"
    if isinstance(data, Null):
        return "null"
    if isinstance(data, Bare) or _PLAIN.fullmatch(data):
        return str(data)
    return '"' + "".join(map(_escaped, data)) + '"'


def literal(text: str) -> str:
    """How a value of the file says this text, with no variable in it."""
    return text.replace("${", "$${")


def _escaped(character: str) -> str:
    if character in '"\\':
        return "\\" + character
    if character.isprintable():
        return character
    return character.encode("unicode_escape").decode()  # YAML has the same escapes
