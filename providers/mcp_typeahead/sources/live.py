"""`table` and `query`: asks the database on each keystroke."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta
from decimal import Decimal
from functools import partial
from typing import Any

from mcp_typeahead.completion.answer import NOTHING, PAGE_SIZE, Answer, Item, page_of
from mcp_typeahead.completion.deadline import NEVER, count_deadline, until
from mcp_typeahead.completion.errors import SourceFailure, Timeout
from mcp_typeahead.completion.limiter import Limiter
from mcp_typeahead.completion.query import Query, QueryKind
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.index.builder import RowSink
from mcp_typeahead.sql.dialects.base import Row, Session
from mcp_typeahead.sql.pool import Database
from mcp_typeahead.sql.relation import Relation, convertible
from mcp_typeahead.sql.statements import Statements


class LiveSource:
    def __init__(self, definition: SourceDefinition, database: Database) -> None:
        self.definition = definition
        self.database = database
        self._statements: Statements | None = None
        # One connection is left to the others, so that a slow source cannot hold them all up.
        self._limiter = Limiter(max(1, database.address.pool_size - 1))

    async def answer(self, query: Query) -> Answer:
        try:
            async with until(query.deadline), self._limiter:
                return await self.database.run(partial(self.answer_in, query), query.deadline)
        except SourceFailure as failure:
            if not isinstance(failure, Timeout):
                self._statements = None  # the table may have changed
            raise

    async def statements(self, session: Session) -> Statements:
        if self._statements is None:
            spec = self.definition.spec
            relation = Relation(self.database.dialect, spec.table, spec.where, spec.query)
            info = await relation.describe(session)
            matching = replace(self.definition.matching, typos=False)
            self._statements = Statements(
                relation, info, self.definition.columns, matching, spec.unique
            )
        return self._statements

    async def fitting(self, query: Query, session: Session) -> Query | None:
        """None when some text cannot be its column's type, and so matches nothing."""
        statements = await self.statements(session)
        parents = await convertible(query.parents, statements.parent_types, session)
        value_type = statements.type_of(statements.columns.value)
        is_compared = query.kind is QueryKind.CONFIRM and value_type.converts
        if is_compared and not await session.accepts(value_type, query.text):
            return None
        return None if parents is None else replace(query, parents=parents)

    async def answer_in(self, asked: Query, session: Session) -> Answer:
        statements, query = await self.statements(session), await self.fitting(asked, session)
        if query is None:
            return NOTHING
        rows: Sequence[Row] = []
        if leading := statements.leading_page(query):
            rows = await session.fetch(leading)
        if len(rows) <= PAGE_SIZE:
            rows = await session.fetch(statements.page(query))
        total = await self._count(query, statements, session) if len(rows) > PAGE_SIZE else None
        return page_of([Item(*row) for row in rows], total)

    async def _count(self, query: Query, statements: Statements, session: Session) -> int | None:
        deadline = count_deadline(query.deadline, self.definition.spec.count_timeout)
        if deadline <= time.monotonic():
            return None
        await session.stop_at(deadline)
        try:
            total: int = (await session.fetch(statements.count(query)))[0][0]
        except Exception as error:
            if isinstance(self.database.failure(error), Timeout):
                return None
            raise
        return total if total > PAGE_SIZE else None  # rows were deleted since the page was read


@dataclass(frozen=True)
class DatabaseFeed:
    """Streams all of a source's rows into an index build, on a connection of its own."""

    definition: SourceDefinition

    def __call__(self, sink: RowSink) -> None:
        asyncio.run(self._copy(sink))

    async def _copy(self, sink: RowSink) -> None:
        assert self.definition.database
        database = Database(self.definition.database.address)

        async def copy(session: Session) -> None:
            statements = await LiveSource(self.definition, database).statements(session)
            async for batch in session.stream(statements.every_row({})):
                sink(_with_sortable_ranks(batch))

        try:
            await database.run_once(copy, NEVER)
        finally:
            await database.close()


def _with_sortable_ranks(rows: Iterable[Row]) -> Iterable[Row]:
    return (
        row if isinstance(row[0], int | None) else (_sortable(row[0]), *row[1:]) for row in rows
    )


def _sortable(rank: Any) -> Any:
    """A value that SQLite can store, and orders as PostgreSQL orders the rank."""
    if isinstance(rank, Decimal | float):
        if rank != rank:
            return float("inf")  # NaN is above every number
        return int(rank) if -(2**63) < rank < 2**63 and rank == int(rank) else float(rank)
    if isinstance(rank, timedelta):
        return rank.total_seconds()
    if isinstance(rank, datetime):
        return rank.replace(tzinfo=None).isoformat(timespec="microseconds")  # asyncpg gives UTC
    if isinstance(rank, date):
        return rank.isoformat()
    return rank if isinstance(rank, bytes) else str(rank)
