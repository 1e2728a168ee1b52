"""Asks a database without a dialect whether it has a value. That is all it is asked live."""

import time

from sqlalchemy import literal
from sqlalchemy.types import NullType

from mcp_typeahead.completion.answer import NOTHING, Answer, page_of
from mcp_typeahead.completion.query import Query, Source
from mcp_typeahead.matching.keys import KeyKind
from mcp_typeahead.rows.index_only import IndexOnlyRows
from mcp_typeahead.rows.row import Row
from mcp_typeahead.sql.reading.source_select import SourceSelect


class ValueLookup(Source):
    def __init__(self, rows: IndexOnlyRows) -> None:
        self._rows = rows
        self._source: SourceSelect | None = None

    async def answer(self, query: Query) -> Answer:
        seconds, name = query.deadline - time.monotonic(), self._rows.definition.name
        is_there = await self._rows.database.run(lambda by: self._has(query, by), seconds, name)
        return page_of([query.text]) if is_there else NOTHING

    def _has(self, query: Query, deadline: float) -> bool:
        source = self._source = self._source or self._rows.described(deadline)[0]
        value = source.cell(source.columns.value or "")
        statement = source.select().where(value == literal(query.text, NullType()))
        statement = statement if source.where is None else statement.where(source.where)
        with self._rows.database.reading(statement, deadline) as (_, batches):
            return any(
                self._fits(row, query)
                for batch in batches
                for row in self._rows.rows_from(source, list(zip(*batch, strict=True)))
            )

    def _fits(self, row: Row, query: Query) -> bool:
        """Compared here, as the index does, whatever the database's collation."""
        for parent, cell in zip(self._rows.definition.columns.parents, row.parents, strict=True):
            kind = query.key_kind(parent, self._rows.key_kinds().get(parent, KeyKind.TEXT))
            members = query.parents.get(parent)
            if members is not None and kind.normal(cell or "") not in map(kind.normal, members):
                return False
        return row.value == query.text
