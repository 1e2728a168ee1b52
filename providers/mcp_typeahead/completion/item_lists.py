"""The text of a `multiple` argument: items between separators, quoted as in CSV."""

import re
from collections.abc import Iterable
from functools import cache

from mcp_typeahead.errors import RequestError

MAX_ITEMS = 100


def items_in(text: str, separator: str, name: str) -> list[str]:
    """Without blank items and repeats. `name` is the argument's, for an error."""
    earlier, start = _finished_items(text, separator)
    last = _item(separator).match(text, start)
    if not last:
        raise RequestError(f'an item of "{name}" has an unclosed quote; write "" for one inside')
    return _checked([*earlier, _unquoted(last)], name)


def split_last(text: str, separator: str, name: str) -> tuple[list[str], str, str]:
    """While it is typed: the earlier items, the text up to the last one, and the last one."""
    earlier, start = _finished_items(text, separator)
    last = text[start:].lstrip()
    head = text[: len(text) - len(last)]
    if last.startswith('"'):  # its closing quote may be still to come
        last = re.sub(r'"("?)', r"\1", last[1:])
    return _checked(earlier, name, room_for=1), head, last


def joined(items: Iterable[str], separator: str) -> str:
    return separator.join(quoted_if_needed(item, separator) for item in items)


def quoted_if_needed(item: str, separator: str) -> str:
    if separator in item or item.startswith('"') or item != item.strip():
        return '"' + item.replace('"', '""') + '"'
    return item


def _finished_items(text: str, separator: str) -> tuple[list[str], int]:
    """The items that a separator follows, and where the rest starts."""
    items, start = [], 0
    while (found := _item(separator).match(text, start)) and found["end"]:
        items.append(_unquoted(found))
        start = found.end()
    return items, start


@cache
def _item(separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    space = rf"[^\S{mark}]*+"
    quoted, bare = r'"(?P<quoted>(?:[^"]|"")*+)"', rf'(?!")(?P<bare>[^{mark}]*)'
    return re.compile(rf"{space}(?:{quoted}{space}|{bare})(?P<end>{mark}|\Z)")


def _unquoted(item: re.Match[str]) -> str:
    return item["bare"].strip() if item["quoted"] is None else item["quoted"].replace('""', '"')


def _checked(items: list[str], name: str, room_for: int = 0) -> list[str]:
    filled = [item for item in items if item.strip()]
    if len(filled) + room_for > MAX_ITEMS:
        raise RequestError(f'"{name}" takes {MAX_ITEMS} items at most')
    return list(dict.fromkeys(filled))
