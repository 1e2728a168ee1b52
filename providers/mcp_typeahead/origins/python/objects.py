"""What users' functions give us: rows of drivers, dataclasses and the like."""

import dataclasses
from collections.abc import Mapping
from numbers import Number
from typing import Any

from pydantic import BaseModel

from mcp_typeahead.errors import SourceFailure


def plain(record: Any) -> Any:
    """A mapping, a sequence of cells without names, or one value."""
    if isinstance(record, str | Mapping | Number | None):
        return record
    if hasattr(record, "_asdict"):  # a named tuple, or SQLAlchemy's row
        return record._asdict()
    if hasattr(record, "keys") or isinstance(record, BaseModel):  # as sqlite3's and asyncpg's rows
        return dict(record)
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    if isinstance(record, tuple | list):
        return record[0] if len(record) == 1 else record
    if not any("__str__" in vars(kind) for kind in type(record).__mro__[:-1]):
        raise SourceFailure(
            f"a {type(record).__name__} has no text to suggest; give a mapping in its place"
        )
    return record
