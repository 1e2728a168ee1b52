"""Reads the rows of a database without a live dialect, whose SQL cannot compare texts exactly."""

import time
from contextlib import closing

from mcp_typeahead.completion.errors import Timeout
from mcp_typeahead.rows.index_only import IndexOnlyRows


def scan_rows(rows: IndexOnlyRows, deadline: float) -> tuple[bool, str | None]:
    """Whether there is a row, and a value that breaks `unique`."""
    is_joined = any(parent.via for parent in rows.definition.outline.parents)
    values = set[str | None]()
    with closing(rows.stream()) as stream:
        for row in stream:
            if is_joined or not rows.definition.spec.unique:
                return True, None
            if row.value and row.value in values:
                return True, row.value
            if time.monotonic() > deadline:
                raise Timeout
            values.add(row.value)
    return bool(values), None
