"""Describes a source on a database without a live dialect, which tells us names but no types."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.errors import SourceFailure

from .live.via import Join, only_join
from .reading.base import IndexOnlyDatabase
from .rows import SqlRows

if TYPE_CHECKING:  # a file without a database does not load SQLAlchemy
    from .reading.source_select import SourceSelect


class IndexOnlyRows(SqlRows):
    database: IndexOnlyDatabase

    async def _primary_key(self, table: str) -> list[str]:
        return await self.database.run(lambda _: self.database.primary_key(table))

    async def _describe(self, seconds: float) -> "SourceSelect":
        return await self.database.run(self._described, seconds, self.definition.name)

    def _described(self, deadline: float) -> "SourceSelect":
        from .reading.cells import TextsInPython
        from .reading.source_select import SourceSelect
        from .reading.statements import as_written, no_rows_of

        spec, named, database = self.definition.spec, self.definition.columns, self.database
        dialect, keys = database.address.dialect, database.foreign_keys
        rows = no_rows_of(spec.table) if spec.table else as_written(spec.query or "", dialect)
        names = database.read(rows, 0, deadline)[0]
        direct = {p: name for p, name in named.parents.items() if p not in self._vias}
        columns = replace(named, parents=direct).among(names)
        parents = {**named.parents, **columns.parents}
        vias: dict[str, Sequence[tuple[str, Join]]] = {}
        for parent, tables in self._vias.items():
            try:
                *_, last = (database.read(no_rows_of(each), 0, deadline)[0] for each in tables)
                steps = pairwise([spec.table or "", *tables])
                vias[parent] = [(b, only_join(a, b, keys(a, b), keys(b, a))) for a, b in steps]
                parents[parent] = Columns(parents[parent]).among(last).value or ""
            except SourceFailure as failure:
                failure.key = ("depends_on", parent, "via")
                raise
        columns = replace(columns, parents=parents)
        texts = TextsInPython(columns, database.padded_columns(spec.table) if spec.table else ())
        sql = spec.table, spec.where, spec.query
        return SourceSelect(dialect, sql, names, columns, vias, texts)
