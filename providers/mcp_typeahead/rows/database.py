"""`table` and `query`: the rows of a database."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.deadline import NEVER
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.matching.keys import KeyKind
from mcp_typeahead.matching.tiers import Match
from mcp_typeahead.sql.live.dialect import Cells, Session, Statement
from mcp_typeahead.sql.live.pool import Database
from mcp_typeahead.sql.live.relation import Relation
from mcp_typeahead.sql.live.selection import Selection
from mcp_typeahead.sql.live.statements import Statements
from mcp_typeahead.sql.reading.changes import ChangeStatements

from .row import ChangeReader, Rank, Row, RowReader, Stamp

LONGEST_POLL = 30.0  # seconds


class DatabaseRows(RowReader):
    def __init__(self, definition: SourceDefinition, database: Database) -> None:
        self.definition = definition
        self.database = database
        self._key_kinds: Mapping[str | None, KeyKind] = {}

    async def statements(self, session: Session) -> Statements:
        """Ask the database for the columns and their types, which the SQL depends on."""
        spec = self.definition.spec
        relation = Relation(self.database.dialect, spec.table, spec.where, spec.query)
        vias = {parent.name: parent.via for parent in self.definition.outline.parents if parent.via}
        selection = await Selection.described(relation, self.definition.columns, vias, session)
        self._key_kinds = selection.key_kinds
        matching = self.definition.matching
        if matching.mode is Match.SMART:  # only until its index exists
            matching = replace(matching, mode=Match.WORDS)
        return Statements(selection, matching, spec.unique)

    async def describe(self) -> Columns:
        if self._has_changes:
            return (await self.database.run_within(self.change_statements)).statements.columns
        return (await self.database.run_within(self.statements)).columns

    async def change_statements(self, session: Session) -> ChangeStatements:
        index = self.definition.spec.index
        assert index and index.changed
        statements = await self.statements(session)
        return await ChangeStatements.described(statements, index.changed, index.key, session)

    def changes(self) -> ChangeReader | None:
        return DatabaseChanges(self) if self._has_changes else None

    def key_kinds(self) -> Mapping[str | None, KeyKind]:
        return self._key_kinds

    def stream(self) -> Iterator[Row]:
        # A pool of its own, since connections belong to one event loop.
        database = Database(self.database.address)
        with asyncio.Runner() as runner:
            batches = self._batches(database)
            try:
                while batch := runner.run(_next(batches)):
                    yield from rows_in(batch, self.definition.columns)
            finally:
                runner.run(_close(batches, database))

    async def _batches(self, database: Database) -> AsyncGenerator[Sequence[Cells]]:
        async with database.session(NEVER) as session:
            if self._has_changes:
                changes = await self.change_statements(session)
                every_row = changes.statements.every_row({}, changes.key_cells)
            else:
                every_row = (await self.statements(session)).every_row({})
            async for batch in session.stream(every_row):
                yield batch

    @property
    def _has_changes(self) -> bool:
        return bool(self.definition.spec.index and self.definition.spec.index.changed)


class DatabaseChanges(ChangeReader):
    """On one connection of its own, so that keystrokes and polls never wait for each other."""

    def __init__(self, rows: DatabaseRows) -> None:
        self._rows = rows
        self._database = Database(replace(rows.database.address, pool_size=1))
        self._statements: ChangeStatements | None = None

    async def highest_stamps(self, limit: int) -> list[Stamp]:
        return [stamp for (stamp,) in await self._fetch(lambda sql: sql.highest_stamps(limit))]

    async def count_at(self, stamp: Stamp) -> int:
        return int((await self._fetch(lambda sql: sql.count_at(stamp)))[0][0])

    async def summary_above(self, floor: Stamp | None) -> tuple[int, Stamp | None]:
        [(count, highest)] = await self._fetch(lambda sql: sql.summary_above(floor))
        return count, highest

    async def rows_above(self, floor: Stamp | None, limit: int) -> Iterable[tuple[Stamp, Row]]:
        found = await self._fetch(lambda sql: sql.rows_above(floor, limit))
        rows = rows_in((cells[:-2] for cells in found), self._rows.definition.columns)
        return (
            (cells[-2], row if cells[-1] else row._replace(value=None))
            for cells, row in zip(found, rows, strict=True)
        )

    async def close(self) -> None:
        await self._database.close()

    async def _fetch(self, statement: Callable[[ChangeStatements], Statement]) -> Sequence[Cells]:
        async def work(session: Session) -> Sequence[Cells]:
            self._statements = self._statements or await self._rows.change_statements(session)
            return await session.fetch(statement(self._statements))

        try:
            return await self._database.run_within(work, LONGEST_POLL)
        except SourceFailure:
            self._statements = None  # the table may have changed
            raise


def rows_in(found: Iterable[Cells], columns: Columns) -> Iterator[Row]:
    """From cells in the order of a row's fields, with any number of them for the key."""
    parents = 4 + len(columns.search)
    keys = parents + len(columns.parents)
    for cells in found:
        rank = cells[0] if type(cells[0]) is int else _sortable(cells[0])
        key = "\x1e".join(parts) if (parts := cells[keys:]) and None not in parts else None
        yield Row(rank, cells[1], cells[2], cells[3], cells[4:parents], cells[parents:keys], key)


async def _next(batches: AsyncGenerator[Sequence[Cells]]) -> Sequence[Cells] | None:
    return await anext(batches, None)


async def _close(batches: AsyncGenerator[Sequence[Cells]], database: Database) -> None:
    await batches.aclose()
    await database.close()


def _sortable(rank: Any) -> Rank:
    """A value that SQLite can store, and orders as PostgreSQL orders the rank."""
    if isinstance(rank, Decimal | float):
        if rank != rank:
            return float("inf")  # NaN is above every number
        return int(rank) if -(2**63) < rank < 2**63 and rank == int(rank) else float(rank)
    return rank if isinstance(rank, bytes | int | None) else str(rank)
