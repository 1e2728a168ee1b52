"""Asks a database without a dialect whether it has a value. That is all it is asked live."""

from mcp_typeahead.completion.answer import NOTHING, Answer, page_of
from mcp_typeahead.completion.query import Query, Source
from mcp_typeahead.matching.keys import KeyKind
from mcp_typeahead.rows.index_only import IndexOnlyRows
from mcp_typeahead.rows.row import Row


class ValueLookup(Source):
    def __init__(self, rows: IndexOnlyRows) -> None:
        self._rows = rows

    async def answer(self, query: Query) -> Answer:
        rows = await self._rows.rows_named([query.text], [], query.deadline)
        return page_of([query.text]) if any(self._fits(row, query) for row in rows) else NOTHING

    def _fits(self, row: Row, query: Query) -> bool:
        """Compared here, as the index does, whatever the database's collation."""
        for parent, cell in zip(self._rows.definition.columns.parents, row.parents, strict=True):
            kind = query.key_kind(parent, self._rows.key_kinds().get(parent, KeyKind.TEXT))
            members = query.parents.get(parent)
            if members is not None and kind.normal(cell or "") not in map(kind.normal, members):
                return False
        return row.value == query.text
