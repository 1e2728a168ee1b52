"""A driver's Python objects as the text that PostgreSQL would write for them."""

from datetime import datetime
from decimal import Decimal
from typing import Any


def text_of(cell: Any) -> str | None:
    if cell is None or type(cell) is str:
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, Decimal):
        return format(cell, "f")
    if isinstance(cell, datetime) and cell.microsecond and not cell.tzinfo:
        return str(cell).rstrip("0")
    return bytes(cell).hex() if isinstance(cell, bytes | bytearray | memoryview) else str(cell)
