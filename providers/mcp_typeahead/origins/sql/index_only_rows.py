"""A source on a database without a live dialect, which tells us names but no types."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.origin import Wanted
from mcp_typeahead.completion.proposals import VALUES_IN_A_QUERY, confirmed_values
from mcp_typeahead.completion.scope import MAX_INHERITED_VALUES, Scope
from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.names import Candidates
from mcp_typeahead.search.rows import Row
from mcp_typeahead.search.text.keys import KeyKind

from .live.via import Join, only_join
from .reading.base import IndexOnlyDatabase
from .rows import SqlRows, rows_in

if TYPE_CHECKING:  # a file without a database does not load SQLAlchemy
    from .reading.source_select import SourceSelect


class IndexOnlyRows(SqlRows):
    database: IndexOnlyDatabase

    async def confirm(self, wanted: Wanted, scope: Scope) -> Candidates:
        """Such a database cannot fold, so it compares names only as they are."""
        names, columns = {*wanted.names, *wanted.spellings}, self.definition.columns
        rows = await self.rows_named(set(wanted.values), names, scope.deadline)
        if scope.is_tenant_key:
            rows = await self._without_repeats(rows, wanted.values, scope)
        rows = self._under_parents(rows, scope)
        rows.sort(key=lambda row: (row.rank is not None, row.rank), reverse=True)
        return Candidates([row.named(len(columns.aliases)) for row in rows])

    async def values(self, scope: Scope) -> Sequence[str] | None:
        exact = {
            parent: scope.parents[parent]
            for parent in scope.exact_parents
            if parent not in self._vias and len(scope.parents[parent]) <= VALUES_IN_A_QUERY
        }
        if not exact:
            return None  # it would read the whole table
        seconds = scope.deadline - time.monotonic()
        async with until(scope.deadline):
            source = await self.source(seconds)
            await self.learn_types([source.columns.parents[parent] for parent in exact], seconds)
            found = await self.fetch(lambda _: source.rows_under(exact), seconds)
        rows = list(rows_in(source.texts.finished(found), source.columns))
        values = sorted({row.value for row in self._under_parents(rows, scope) if row.value})
        values = values[: MAX_INHERITED_VALUES + 1]
        return await confirmed_values(values, self, scope) if scope.is_tenant_key else values

    def _under_parents(self, rows: list[Row], scope: Scope) -> list[Row]:
        """Parents are compared here, as the index does, whatever the database's collation."""
        for at, parent in enumerate(self.definition.columns.parents):
            if parent in scope.parents:
                kind = scope.compared_as(parent) or self.key_kinds().get(parent, KeyKind.TEXT)
                members = set(map(kind.normal, scope.parents[parent]))
                rows = [row for row in rows if kind.normal(row.parents[at] or "") in members]
        return rows

    async def _without_repeats(
        self, rows: list[Row], values: Sequence[str], scope: Scope
    ) -> list[Row]:
        """Through `via`, one row comes once for each parent, so parents do not tell rows apart."""
        unasked = {row.value for row in rows if row.value}.difference(values)
        every = [row for row in rows if row.value not in unasked]
        if unasked:  # found by a name that the copy does not know yet
            every += await self.rows_named(unasked, (), scope.deadline)
        parents = [parent for parent in self.definition.outline.parents if parent.column]
        linked = [at for at, parent in enumerate(parents) if parent.via]
        counts = Counter((row.value, *(row.parents[at] for at in linked)) for row in every)
        repeated = {key[0] for key, count in counts.items() if count > 1}
        return [row for row in rows if row.value not in repeated]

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
