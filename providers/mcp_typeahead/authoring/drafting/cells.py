"""What a column holds, judged by its sampled cells."""

import re
from collections.abc import Callable

from mcp_typeahead.authoring.tables import ColumnKind, Table

_MOST = 0.9  # real data has exceptions
_LONGEST_NAME = 100
_CODE = re.compile(r"[A-Z\d][A-Z\d_/-]{0,11}|(?=.*\d)[A-Za-z][\w-]{1,11}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:[\d:.+Z-]+)?")
_NO_NAME = re.compile(r"://|^[\[{/#]|[|^\\]|^(true|false|yes|no)$", re.IGNORECASE)
_TOKEN = re.compile(r"[A-Za-z]{1,4}|(?=.*\d)[\w./-]{1,40}")
_ENOUGH_TOKENS = 10  # a few short words may as well be names
_AMOUNT = re.compile(r"[-+(]?[$€£]? ?[-(]?((0|[1-9][\d, ]*)([.,]\d+)*([eE][-+]?\d+)?|-) ?[%$€£)]?")
_DAY = re.compile(
    r"(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[./]\d\d?[./]\d{4}|[A-Z][a-z]{2} \d\d?,? \d{4})($|[ T])"
)
UNKNOWN = re.compile("n/?a|nan|null", re.IGNORECASE)
_CHANGE_OF_KIND = re.compile(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])")


def distinct(table: Table, column: str) -> int:
    return len(set(table.sampled(column)))


def is_unique(table: Table, column: str) -> bool:
    """Each row has a cell, and no two are the same."""
    return distinct(table, column) == len(table.sample)


def determines(table: Table, column: str, other: str, within: str = "") -> bool:
    """Whether rows that agree in `column` agree in `other`, as a county's do in their state."""
    cells = {(r[column], r.get(within), r.get(other)) for r in table.sample if r.get(column)}
    return len({each[:2] for each in cells}) >= _MOST * len(cells)


def holds_codes(table: Table, column: str) -> bool:
    """Such as `TX`, `B1` and `02134`. Plain numbers may as well be amounts."""
    is_text = table.columns[column] is ColumnKind.TEXT and not holds_dates(table, column)
    return is_text and _mostly(table, column, _CODE.fullmatch)


def holds_tokens(table: Table, column: str) -> bool:
    """Codes of other shapes, such as `Fe`, `deu` and `INV-2024-000123`."""
    is_varied = distinct(table, column) >= _ENOUGH_TOKENS
    return is_varied and _mostly(table, column, _TOKEN.fullmatch)


def holds_labels(table: Table, column: str) -> bool:
    """Short texts of any kind, but no amounts, dates, links or answers such as `yes`."""
    texts = table.sampled(column)
    if not texts or len("".join(texts)) > _LONGEST_NAME * len(texts):
        return False
    known = [text for text in texts[:: len(texts) // 200 + 1] if not UNKNOWN.fullmatch(text)]
    others = [t for t in known if _NO_NAME.search(t) or _AMOUNT.fullmatch(t) or _DAY.match(t)]
    return len(others) < _MOST * len(known)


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
    return len(set(texts)) >= _MOST * len(texts) and changes > 2 * len(texts)


def _mostly(table: Table, column: str, fits: Callable[[str], object]) -> bool:
    texts = table.sampled(column)
    spread = texts[:: len(texts) // 200 + 1]
    return bool(spread) and sum(bool(fits(text)) for text in spread) >= _MOST * len(spread)
