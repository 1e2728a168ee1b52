"""`table` and `query`: asks the database on each keystroke."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from mcp_typeahead.completion.answer import NOTHING, PAGE_SIZE, Answer, Item, page_of
from mcp_typeahead.completion.deadline import count_deadline
from mcp_typeahead.completion.errors import SourceFailure, Timeout
from mcp_typeahead.completion.query import Query, QueryKind, Source
from mcp_typeahead.rows.database import DatabaseRows
from mcp_typeahead.sql.dialects.base import Cells, Session
from mcp_typeahead.sql.relation import convertible
from mcp_typeahead.sql.statements import Statements


class LiveSource(Source):
    def __init__(self, rows: DatabaseRows) -> None:
        self._rows = rows
        self._statements: Statements | None = None

    async def answer(self, query: Query) -> Answer:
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

    async def answer_in(self, query: Query, session: Session) -> Answer:
        statements = await self.statements(session)
        parents = await convertible(query.parents, statements.parent_types, session)
        if parents is None:
            return NOTHING
        query = replace(query, parents=parents)
        if query.kind is QueryKind.RESOLVE:
            return await self._resolve(query, statements, session)
        rows: Sequence[Cells] = []
        if leading := statements.leading_page(query):
            rows = await session.fetch(leading)
        if len(rows) <= PAGE_SIZE:
            rows = await session.fetch(statements.page(query))
        total = await self._count(query, statements, session) if len(rows) > PAGE_SIZE else None
        return page_of([Item(*row) for row in rows], total)

    async def _resolve(self, query: Query, statements: Statements, session: Session) -> Answer:
        rows: Sequence[Cells] = []
        value_type = statements.type_of(statements.columns.value)
        if not value_type.converts or await session.accepts(value_type, query.text):
            rows = await session.fetch(statements.exact_value(query))
        rows = rows or await session.fetch(statements.values_spelled(query))
        return page_of([value for (value,) in rows])

    async def _count(self, query: Query, statements: Statements, session: Session) -> int | None:
        deadline = count_deadline(query.deadline, self._rows.definition.spec.count_timeout)
        if deadline <= time.monotonic():
            return None
        await session.stop_at(deadline)
        try:
            total: int = (await session.fetch(statements.count(query)))[0][0]
        except Exception as error:
            if isinstance(self._rows.database.failure(error), Timeout):
                return None
            raise
        return total if total > PAGE_SIZE else None  # rows were deleted since the page was read
