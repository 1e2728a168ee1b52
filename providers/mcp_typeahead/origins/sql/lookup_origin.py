"""Verifies rows on a database without a live dialect. That is all it is asked during a request."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mcp_typeahead.completion.meanings import Candidates
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.completion.source import Source, Values
from mcp_typeahead.search.rows import Row
from mcp_typeahead.search.text.keys import KeyKind

from .rows import SqlRows

_VALUES_IN_A_QUERY = 1000  # the most that every database takes in `IN (…)`


class RowLookup:
    def __init__(self, rows: SqlRows, copy: Source) -> None:
        self._rows = rows
        self._copy = copy

    async def verify(
        self,
        scope: Scope,
        values: Sequence[str],
        names: Sequence[str] = (),
        spellings: Sequence[str] = (),
    ) -> Candidates:
        """Such a database cannot fold, so it compares names only as they are."""
        rows = await self._rows.rows_named(set(values), {*names, *spellings}, scope.deadline)
        if scope.is_tenant_key:
            rows = await self._without_repeats(rows, values, scope)
        # Parents are compared here, as the index does, whatever the database's collation.
        for at, parent in enumerate(self._rows.definition.columns.parents):
            if parent in scope.parents:
                kind = scope.key_kind(parent, self._rows.key_kinds().get(parent, KeyKind.TEXT))
                members = set(map(kind.normal, scope.parents[parent]))
                rows = [row for row in rows if kind.normal(row.parents[at] or "") in members]
        rows.sort(key=lambda row: (row.rank is not None, row.rank), reverse=True)
        return Candidates([row.named(self._rows.definition.columns) for row in rows])

    async def _without_repeats(
        self, rows: list[Row], values: Sequence[str], scope: Scope
    ) -> list[Row]:
        """Through `via`, one row comes once for each parent, so parents do not tell rows apart."""
        unasked = {row.value for row in rows if row.value}.difference(values)
        every = [row for row in rows if row.value not in unasked]
        if unasked:  # found by a name that the copy does not know yet
            every += await self._rows.rows_named(unasked, (), scope.deadline)
        parents = [parent for parent in self._rows.definition.outline.parents if parent.column]
        linked = [at for at, parent in enumerate(parents) if parent.via]
        counts = Counter((row.value, *(row.parents[at] for at in linked)) for row in every)
        repeated = {key[0] for key, count in counts.items() if count > 1}
        return [row for row in rows if row.value not in repeated]

    async def values(self, scope: Scope) -> Values:
        proposed, kind = await self._copy.values(replace(scope, is_tenant_key=False))
        kept: set[str] = set()
        for start in range(0, len(proposed), _VALUES_IN_A_QUERY):
            found = await self.verify(scope, proposed[start : start + _VALUES_IN_A_QUERY])
            kept.update(row.item.value for row in found.rows)
        return Values(sorted(kept), kind)
