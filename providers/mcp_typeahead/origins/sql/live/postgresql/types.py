"""PostgreSQL's types: how text becomes them, and how they reach us.

Python's dates lack BC and infinity, and its intervals lack months, so the driver decodes none.
"""

import json
import re
from datetime import date, datetime, time
from typing import Any

from mcp_typeahead.origins.sql.live.dialect import SqlType

TEXT = SqlType("text", is_text=True)
INTEGER_BITS = {"smallint": 15, "integer": 31, "bigint": 63}
_NATIVE = {*INTEGER_BITS, "real", "double precision", "numeric", "boolean", "bytea", "uuid"}
_JSON = ("json", "jsonb")
_MOMENTS: dict[str, type[date] | type[time]] = {
    "date": date,
    **{f"timestamp {zone} time zone": datetime for zone in ("with", "without")},
    **{f"time {zone} time zone": time for zone in ("with", "without")},
}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class MomentText(str):
    """The database's text, on which a template can still use `.year` or `.strftime`."""

    _kind: type[date] | type[time]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(self._kind, name):
            raise AttributeError(name)
        return getattr(self._kind.fromisoformat(self), name)


def converted(name: str, wanted: SqlType) -> str:
    text = f"CAST(:{name} AS text)"
    return text if wanted == TEXT else f"CAST({text} AS {wanted.name})"


def surely_converts(sql_type: SqlType, text: str) -> bool:
    if sql_type.name in INTEGER_BITS and re.fullmatch(r"-?[0-9]{1,19}", text):
        return abs(int(text)).bit_length() <= INTEGER_BITS[sql_type.name]
    return sql_type.is_text or (sql_type.name == "uuid" and bool(_UUID.fullmatch(text)))


def sortable(column: str, sql_type: SqlType) -> str:
    seconds = f"extract(epoch FROM {column})"
    if sql_type.name in _MOMENTS:
        return f"{seconds} * 1000000"
    if sql_type.name == "interval":  # its epoch counts 365.25 days a year, and its order 360
        return f"({seconds} - extract(year FROM {column}) * 453600) * 1000000"
    if sql_type.name in _NATIVE:
        return column
    return f"CASE WHEN {column} IS NOT NULL THEN dense_rank() OVER (ORDER BY {column}) END"


def sorts_row_by_row(sql_type: SqlType) -> bool:
    return sql_type.name in {*_MOMENTS, *_NATIVE, "interval"}


def shown(column: str, sql_type: SqlType) -> str:
    element = sql_type.name.removesuffix("[]")
    if element in _JSON:
        return f"CAST(to_json({column}) AS text)"
    if element in _NATIVE:
        return column
    return f"CAST({column} AS {'text' if element == sql_type.name else 'text[]'})"


def decoded(cell: Any, sql_type: SqlType) -> Any:
    if cell is not None and sql_type.name.removesuffix("[]") in _JSON:
        return json.loads(cell)
    if cell is not None and sql_type.name in _MOMENTS:
        cell = MomentText(cell)
        cell._kind = _MOMENTS[sql_type.name]
    return cell
