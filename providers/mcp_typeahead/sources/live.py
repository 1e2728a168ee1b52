"""`table` and `query`: asks the database on each keystroke."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from mcp_typeahead.background import BackgroundTasks
from mcp_typeahead.completion.answer import NOTHING, PAGE_SIZE, Answer, Item, KeyAnswer, page_of
from mcp_typeahead.completion.deadline import NEVER, count_deadline, until
from mcp_typeahead.completion.errors import SourceFailure, Timeout
from mcp_typeahead.completion.query import Query, QueryKind, Source
from mcp_typeahead.rows.database import DatabaseRows
from mcp_typeahead.sql.live.dialect import Cells, Session, Statement
from mcp_typeahead.sql.live.pool import COMMAND_TIMEOUT
from mcp_typeahead.sql.live.selection import Rows, Selection
from mcp_typeahead.sql.live.statements import Statements


class LiveSource(Source):
    def __init__(self, rows: DatabaseRows) -> None:
        self._rows = rows
        self._statements: Statements | None = None
        self._describing: asyncio.Future[SourceFailure | None] | None = None
        self._tasks = BackgroundTasks(f'source "{rows.definition.name}"')
        self._has_started = False

    def start(self) -> None:
        if not self._has_started:
            self._has_started = True
            self._rows.database.start()
            self._tasks.start(self._warm_up())

    async def close(self) -> None:
        await self._tasks.cancel()
        self._has_started, self._describing = False, None

    async def answer(self, query: Query) -> Answer:
        await self._described()
        work = partial(self.answer_in, query)
        try:
            return await self._rows.database.run(work, query.deadline, self._rows.definition.name)
        except SourceFailure as failure:
            if not isinstance(failure, Timeout):
                self._statements = None  # the table may have changed
            raise

    async def statements(self, session: Session) -> Statements:
        self._statements = self._statements or await self._rows.statements(session)
        return self._statements

    async def selection(self, session: Session) -> Selection:
        return (await self.statements(session)).selection

    async def answer_in(self, query: Query, session: Session) -> Answer:
        statements = await self.statements(session)
        if (selected := await statements.selection.narrowed(query, session)) is None:
            return NOTHING
        if query.kind is not QueryKind.SUGGEST:
            keys = await self._keys(query, selected, statements, session)
            return KeyAnswer([value for (value,) in keys], statements.selection.value.kind)
        rows: Sequence[Cells] = []
        if leading := statements.leading_page(query, selected):
            rows = await session.fetch(leading)
        if len(rows) <= PAGE_SIZE:
            rows = await session.fetch(statements.page(query, selected))
        total = None
        if len(rows) > PAGE_SIZE:
            total = await self._count(query, statements.count(query, selected), session)
        return page_of([Item(*row) for row in rows], total)

    async def _warm_up(self) -> None:
        async with self._rows.database.warming:
            with suppress(SourceFailure):  # the first request will meet it, and report it
                await self._described()

    async def _described(self) -> None:
        """Wait for the columns. They are asked for in a task that outlives the request."""
        if self._statements:
            return
        if self._describing is None or self._describing.done():
            self._describing = asyncio.get_running_loop().create_future()
            self._tasks.start(self._describe(self._describing))
        if failure := await asyncio.shield(self._describing):
            raise failure.with_traceback(None)

    async def _describe(self, outcome: asyncio.Future[SourceFailure | None]) -> None:
        definition, failure = self._rows.definition, None
        seconds = max(COMMAND_TIMEOUT, definition.spec.timeout)
        try:
            await self._rows.database.run_within(self.statements, seconds, definition.name)
        except SourceFailure as error:
            failure = error
        finally:
            outcome.set_result(failure)

    async def _keys(
        self, query: Query, selected: Rows, statements: Statements, session: Session
    ) -> Sequence[Cells]:
        if query.kind is QueryKind.VALUES:
            return await session.fetch(statements.all_values(query, selected))
        rows: Sequence[Cells] = []
        value_type = statements.type_of(statements.columns.value)
        if not value_type.converts or await session.accepts(value_type, query.text):
            rows = await session.fetch(statements.exact_value(query, selected))
        if rows or query.kind is QueryKind.EXACT:
            return rows
        return await session.fetch(statements.values_spelled(query, selected))

    async def _count(self, query: Query, count: Statement, session: Session) -> int | None:
        deadline = count_deadline(query.deadline, self._rows.definition.spec.count_timeout)
        if deadline <= time.monotonic():
            return None
        await session.stop_at(deadline)
        try:
            # A distant database's refusal would arrive too late for the page to get out.
            async with until(count_deadline(query.deadline, NEVER)):
                total: int = (await session.fetch(count))[0][0]
        except Exception as error:
            if isinstance(self._rows.database.failure(error), Timeout):
                return None
            raise
        return total if total > PAGE_SIZE else None  # rows were deleted since the page was read
