"""MySQL's types: how text becomes them."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from mcp_typeahead.origins.sql.live.dialect import SqlType
from mcp_typeahead.search.text.keys import KeyKind

# Compares by code point, with no padding. Each server runs only the comment that is meant for it.
EXACTLY = "COLLATE /*!80000 utf8mb4_0900_bin */ /*M! utf8mb4_nopad_bin */"
EXACTLY_ON_MYSQL = "COLLATE utf8mb4_0900_bin"

_BY_CODE = {
    **dict.fromkeys([1, 2, 3, 8, 9, 13], SqlType("bigint", converts=True)),
    **dict.fromkeys([0, 246], SqlType("numeric", converts=True)),
    **dict.fromkeys([10, 12, 14], SqlType("datetime", converts=True)),
    **dict.fromkeys([4, 5], SqlType("float")),
    6: SqlType("null"),
    7: SqlType("datetime", converts=True, is_local=True),
    11: SqlType("time"),
    16: SqlType("bit", problem="holds bits; use a `query`, as in SELECT flag + 0 AS flag"),
    245: SqlType("json"),
}
_BINARY = SqlType("binary", problem="holds bytes; in a `query`, select LOWER(HEX(…)) of it")
_BINARY_CHARACTER_SET = 63
_BLOBS = range(249, 253)
_LONGEST_INDEXED_BYTES = 1020
_CASTS = {"bigint": "DECIMAL(65)", "numeric": "DECIMAL(65, 30)", "datetime": "DATETIME(6)"}


def type_of(field: Any) -> SqlType | None:
    """None for text, whose type is named by its collation."""
    if field.type_code in _BY_CODE:
        return _BY_CODE[field.type_code]
    return _BINARY if field.charsetnr == _BINARY_CHARACTER_SET else None


def text_type(field: Any, collation: str) -> SqlType:
    kind = KeyKind.CASE_BLIND if collation.endswith("_ci") else KeyKind.TEXT
    is_long = field.type_code in _BLOBS or field.length > _LONGEST_INDEXED_BYTES
    return SqlType(collation, is_text=True, key_kind=kind, is_long=is_long)


def exact_text(value: str) -> str:
    return f"CONVERT({value} USING utf8mb4) {EXACTLY}"


def converted(text: str, wanted: SqlType) -> str:
    """In the column's own type or collation, which lets its index help."""
    if wanted.is_text and wanted.name != "binary":
        character_set = wanted.name.partition("_")[0]
        return f"CONVERT({exact_text(text)} USING {character_set}) COLLATE {wanted.name}"
    return f"CAST({text} AS {_CASTS[wanted.name]})" if wanted.converts else exact_text(text)


def accepts(sql_type: SqlType, text: str) -> bool:
    """The server would read `7up` as 7."""
    if sql_type.name == "datetime":
        with suppress(ValueError):
            return datetime.fromisoformat(text).tzinfo is None and text[4:5] == "-"
        return False
    fraction = r"(\.[0-9]{1,30})?" if sql_type.name == "numeric" else ""
    return not sql_type.converts or bool(re.fullmatch(rf"-?[0-9]{{1,35}}{fraction}", text))
