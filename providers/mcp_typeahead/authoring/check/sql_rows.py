"""What `check` asks a database about the rows of a source."""

import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial

from mcp_typeahead.completion.deadline import until
from mcp_typeahead.completion.errors import Timeout
from mcp_typeahead.completion.scope import Parents, Scope
from mcp_typeahead.project.source_factory import OpenSource
from mcp_typeahead.rows.database import DatabaseRows, SqlRows
from mcp_typeahead.rows.row import Row
from mcp_typeahead.sources.live import LiveSource
from mcp_typeahead.sql.live.pool import COMMAND_TIMEOUT
from mcp_typeahead.user_code.threads import in_daemon_thread


async def repeated_value(rows: SqlRows, placeholders: Parents) -> str | None:
    """A value that breaks `unique`."""
    if isinstance(rows, DatabaseRows):
        statements = await rows.database.run_within(rows.statements)
        found = await rows.database.fetch(statements.repeated_value(placeholders))
        return found[0][0] if found else None
    if any(parent.via for parent in rows.definition.outline.parents):
        return None  # the join repeats rows
    deadline = time.monotonic() + COMMAND_TIMEOUT
    async with until(deadline):
        return await in_daemon_thread(partial(_first_repeat, rows, deadline))


def _first_repeat(rows: SqlRows, deadline: float) -> str | None:
    """Without a live dialect, SQL cannot compare texts exactly."""
    values = set[str | None]()
    with closing(rows.stream()) as stream:
        for row in stream:
            if row.value and row.value in values:
                return row.value
            if time.monotonic() > deadline:
                raise Timeout
            values.add(row.value)
    return None


async def seconds_to_verify(opened: OpenSource, row: Row, parents: Parents) -> float:
    """By its value, and under `index` by its names too, as for a request that names this row."""
    rows, live = opened.rows, opened.access.table
    assert isinstance(rows, SqlRows)
    # Twice, or a scan could stop at the row itself, which is the table's first.
    values = [row.value or ""] * 2
    names = list(filter(None, [row.title, *row.search])) if opened.refresher else []
    verify: Callable[[list[str], list[str]], Awaitable[object]]
    if isinstance(live, LiveSource):
        verify = partial(live.verify, Scope(parents, time.monotonic() + COMMAND_TIMEOUT))
    else:
        verify = partial(rows.rows_named, deadline=time.monotonic() + COMMAND_TIMEOUT)
    started = time.monotonic()
    with suppress(Timeout):
        async with until(started + COMMAND_TIMEOUT):
            await verify(values, names)  # this connects, and learns the columns
            started = time.monotonic()
            await verify(values, names)
    return time.monotonic() - started
