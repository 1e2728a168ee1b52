"""Follows columns through a view's SQL, where `email AS contact` hides what they hold."""

import re
from collections.abc import Iterable, Iterator

from ..tables import Table

_QUOTES = '"`[]'
_TOKEN = re.compile(
    r"""'(?:[^']|'')*'|--.*|/\*(?s:.*?)\*/|("(?:[^"]|"")+"|`[^`]+`|\[[^]]+]|\w+|[(),*])"""
)


def names_in(sql: str) -> list[str]:
    return [token.strip(_QUOTES) for token in _TOKEN.findall(sql) if token]


def columns_made_from(view: Table, names: Iterable[str]) -> set[str]:
    """The view's columns whose expression has one of the names. In doubt, a column counts."""
    columns, marked = list(view.columns), {name.lower() for name in names}
    items = list(_selected_items(view.view_sql.lower()))
    found = set()
    for _ in range(2):  # a later subquery may define a name that an earlier item uses
        for position, tokens in items:
            if not marked.isdisjoint(tokens):
                marked.add(tokens[-1])  # its alias
                found.update(columns[position : position + 1] if position is not None else [])
    if marked and any(tokens[-1] == "*" for _, tokens in items):
        # `VIEW v (a, b) AS SELECT *` renames columns that the SQL does not list.
        heading = names_in(re.split(r"(?i)\b(?:select|with)\b", view.view_sql)[0])
        found.update(column for column in columns if column in heading)
    return found | {column for column in columns if column.lower() in marked}


def _selected_items(sql: str) -> Iterator[tuple[int | None, list[str]]]:
    """The items of each SELECT list, inner ones first. Those of the outermost have a position."""
    tokens = list(filter(None, _TOKEN.findall(re.sub(r"\bdistinct\s+from\b", "", sql))))
    open_items: list[tuple[int, int] | None] = [None]  # at each depth: its position and its start
    for at, token in enumerate([*tokens, "from"]):
        if token in (",", ")", "from", "union") and (item := open_items[-1]):
            position, start = item
            if start < at:
                names = [each.strip(_QUOTES) for each in tokens[start:at]]
                yield position if len(open_items) == 1 else None, names
            open_items[-1] = (position + 1, at + 1) if token == "," else None
        if token == "select":
            open_items[-1] = (0, at + 1)
        elif token == "(":
            open_items.append(None)
        elif token == ")" and len(open_items) > 1:
            open_items.pop()
