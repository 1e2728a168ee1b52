"""What `check` says about a source on a database without a dialect. It reads the rows to tell."""

import time
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from mcp_typeahead.completion.errors import SourceFailure, Timeout
from mcp_typeahead.index.changes.stamps import MAX_FIRST_ROWS
from mcp_typeahead.rows.index_only import IndexOnlyRows
from mcp_typeahead.sql.live.pool import COMMAND_TIMEOUT

from .changed_column import stamp_problem


@dataclass
class RowFindings:
    count: int = 0
    repeated_value: str | None = None
    is_whole: bool = False
    warning: SourceFailure | None = None


async def read_rows(rows: IndexOnlyRows) -> RowFindings:
    """Raises what is an error."""
    found, spec = RowFindings(), rows.definition.spec
    await rows.describe()
    if (changes := rows.changes()) and spec.index:
        try:
            highest = await changes.highest_stamps(MAX_FIRST_ROWS)
        finally:
            await changes.close()
        found.warning = stamp_problem(spec.index.changed or "", highest, is_text=False)
    with suppress(Timeout):
        await rows.database.run(lambda by: _scan(rows, found, bool(changes), by), COMMAND_TIMEOUT)
    return found


def _scan(rows: IndexOnlyRows, found: RowFindings, has_keys: bool, deadline: float) -> None:
    spec, values, keys = rows.definition.spec, set[str](), set[str]()
    is_joined = any(parent.via for parent in rows.definition.outline.parents)
    stream: Any = rows.stream()
    with closing(stream):
        for row in stream:
            found.count += 1
            if has_keys and (row.key is None or (spec.table and not is_joined and row.key in keys)):
                raise SourceFailure(
                    "its key is NULL or repeats; pick another `key`", key=("index", "key")
                )
            if spec.unique and row.value in values and not is_joined:
                found.repeated_value = row.value
            if time.monotonic() > deadline:
                return
            if not (spec.unique or has_keys):
                break
            values.add(row.value)
            keys.add(row.key)
    found.is_whole = True
