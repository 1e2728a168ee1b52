"""What a column holds, judged by its sampled cells."""

import re
from collections.abc import Callable

from mcp_typeahead.authoring.tables import ColumnKind, Table

_MOST = 0.9  # real data has exceptions
_LONGEST_NAME = 100
_CODE = re.compile(r"[A-Z\d][A-Z\d_/-]{0,11}|(?=.*\d)[A-Za-z][\w-]{1,11}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:[\d:.+Z-]+)?")
_NO_NAME = re.compile(r"://|^[\[{/]|[|^\\]|^(true|false|yes|no)$", re.IGNORECASE)
_CHANGE_OF_KIND = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")


def distinct(table: Table, column: str) -> int:
    return len(set(table.sampled(column)))


def is_unique(table: Table, column: str) -> bool:
    """Each row has a cell, and no two are the same."""
    return distinct(table, column) == len(table.sample)


def determines(table: Table, column: str, other: str) -> bool:
    """Whether rows that agree in `column` agree in `other`, as a county's do in their state."""
    pairs = {(row[column], row.get(other)) for row in table.sample if row.get(column)}
    return distinct(table, column) >= _MOST * len(pairs)


def holds_codes(table: Table, column: str) -> bool:
    """Such as `TX`, `B1` and `02134`. Plain numbers may as well be amounts."""
    is_text = table.columns[column] is ColumnKind.TEXT and not holds_dates(table, column)
    return is_text and _mostly(table, column, _CODE.fullmatch)


def holds_dates(table: Table, column: str) -> bool:
    texts = table.sampled(column)
    return bool(texts) and all(map(_DATE.fullmatch, texts))


def holds_names(table: Table, column: str) -> bool:
    def is_name(text: str) -> bool:
        has_words = 2 * sum(map(str.isalpha, text)) > len(text)
        return has_words and len(text) <= _LONGEST_NAME and not _NO_NAME.search(text)

    is_text = table.columns[column] is ColumnKind.TEXT and not holds_codes(table, column)
    return is_text and _mostly(table, column, is_name) and not looks_random(table, column)


def looks_random(table: Table, column: str) -> bool:
    """As tokens and UUIDs do: long, unique, and with letters and digits mixed."""
    texts = table.sampled(column)
    if not _mostly(table, column, re.compile(r"[\w+/=-]{8,}", re.ASCII).fullmatch):
        return False
    changes = sum(len(_CHANGE_OF_KIND.findall(text)) for text in texts)
    return len(set(texts)) == len(texts) and changes > 2 * len(texts)


def _mostly(table: Table, column: str, fits: Callable[[str], object]) -> bool:
    texts = table.sampled(column)
    spread = texts[:: len(texts) // 200 + 1]
    return bool(spread) and sum(bool(fits(text)) for text in spread) >= _MOST * len(spread)
