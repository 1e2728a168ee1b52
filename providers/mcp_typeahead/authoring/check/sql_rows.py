"""What `check` asks a database about the rows of a source."""

import time
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from functools import partial

from mcp_typeahead.completion.origin import Wanted
from mcp_typeahead.completion.scope import Parents, Scope
from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.concurrency.threads import in_daemon_thread
from mcp_typeahead.errors import Timeout
from mcp_typeahead.origins.sql.live.dialect import Statement
from mcp_typeahead.origins.sql.live.pool import COMMAND_TIMEOUT
from mcp_typeahead.origins.sql.live_origin import LiveOrigin
from mcp_typeahead.origins.sql.rows import DatabaseRows, SqlRows
from mcp_typeahead.project.open_sources import OpenSource
from mcp_typeahead.search.rows import Row

Ask = Callable[[], Awaitable[object]]


async def repeated_value(rows: SqlRows, placeholders: Parents | None) -> str | None:
    """A value that breaks `unique`. Without `placeholders`, the rows of all callers count."""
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
    """Without the round trip to the database, since no index can shorten that."""
    rows = opened.origin
    assert isinstance(rows, SqlRows)
    # Twice, or a scan could stop at the row itself, which is the table's first.
    values = [row.value or ""] * 2
    aliases = row.search[: len(rows.definition.spec.aliases)]
    names = list(filter(None, [row.title, *aliases])) if opened.refresher else []
    deadline = time.monotonic() + COMMAND_TIMEOUT
    if isinstance(rows, LiveOrigin):
        verify: Ask = partial(rows.confirm, Wanted(values, names), Scope(parents, deadline))
        reach: Ask = partial(rows.database.fetch, Statement("SELECT 1"))
    else:
        verify = partial(rows.rows_named, values, names, deadline)
        reach = partial(rows.fetch, lambda sql: sql.any_cell(sql.columns.value or ""))
    return await _quickest(verify) - await _quickest(reach)


async def _quickest(ask: Ask) -> float:
    """The shortest time of three tries, since the first one also connects."""
    times = []
    with suppress(Timeout):
        async with until(time.monotonic() + COMMAND_TIMEOUT):
            for _ in range(3):
                started = time.monotonic()
                await ask()
                times.append(time.monotonic() - started)
    return min(times, default=COMMAND_TIMEOUT)


async def too_long_value(opened: OpenSource, rows: SqlRows, parents: Parents) -> str | None:
    """The value of a row that a copy has to cut. An index knows; else the database is asked."""
    if opened.refresher:
        opened.refresher.open_newest()
        return opened.refresher.index.too_long if opened.refresher.index else None
    if not (isinstance(rows, LiveOrigin) and rows.definition.matching.needs_index):
        return None
    with suppress(Timeout):
        return await rows.too_long_value(Scope(parents, time.monotonic() + COMMAND_TIMEOUT))
    return None
