"""The values that a tool was given, whether or not the file names its arguments."""

import json
from contextlib import suppress

_LONGEST_LIST_IN_A_TEXT = 10_000  # characters


def values_in(arguments: object) -> set[str]:
    """Every text and number, at any depth. One too many costs at most a fetch."""
    values: set[str] = set()
    unread = [arguments]
    while unread:
        match unread.pop():
            case dict() as members:
                unread += members.values()
            case list() as members:
                unread += members
            case float() as number if number.is_integer():
                values |= {str(number), str(int(number))}
            case int() | float() as number:
                values.add(str(number))
            case str() as text:
                values.add(text)
                unread += _packed_in(text)
    return values


def _packed_in(text: str) -> list[object]:
    """Several values may come as one text: in JSON, or with commas."""
    if len(text) > _LONGEST_LIST_IN_A_TEXT:
        return []
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return [json.loads(text)]
    return [part.strip() for part in text.split(",")] if "," in text else []
