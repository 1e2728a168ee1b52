"""`table` and `query`: the rows of a database."""

import asyncio
from collections.abc import AsyncGenerator, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.deadline import NEVER
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.matching.keys import KeyKind
from mcp_typeahead.matching.tiers import Match
from mcp_typeahead.sql.dialects.base import Cells, Session
from mcp_typeahead.sql.pool import Database
from mcp_typeahead.sql.relation import Relation
from mcp_typeahead.sql.selection import Selection
from mcp_typeahead.sql.statements import Statements

from .row import Rank, Row, RowReader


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
        return (await self.database.run_within(self.statements)).columns

    def key_kinds(self) -> Mapping[str | None, KeyKind]:
        return self._key_kinds

    def stream(self) -> Iterator[Row]:
        # A pool of its own, since connections belong to one event loop.
        database, parents = Database(self.database.address), 4 + len(self.definition.spec.search)
        with asyncio.Runner() as runner:
            batches = self._batches(database)
            try:
                while batch := runner.run(_next(batches)):
                    for cells in batch:
                        rank = cells[0] if type(cells[0]) is int else _sortable(cells[0])
                        yield Row(
                            rank, cells[1], cells[2], cells[3], cells[4:parents], cells[parents:]
                        )
            finally:
                runner.run(_close(batches, database))

    async def _batches(self, database: Database) -> AsyncGenerator[Sequence[Cells]]:
        async with database.session(NEVER) as session:
            async for batch in session.stream((await self.statements(session)).every_row({})):
                yield batch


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
