"""The SELECT of one source's cells, with the joins that its `via` parents need."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from sqlalchemy import (
    ColumnClause,
    FromClause,
    Select,
    and_,
    column,
    literal_column,
    select,
    table,
    text,
)

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.sql.lexer import without_ending
from mcp_typeahead.sql.live.via import only_join

from .base import IndexOnlyDatabase
from .statements import as_written, table_called


class SourceSelect:
    """Making one asks the database for the columns, and so blocks."""

    def __init__(
        self,
        database: IndexOnlyDatabase,
        name: str | None,
        query: str | None,
        where: str | None,
        named: Columns,
        vias: Mapping[str, Sequence[str]],
        deadline: float,
    ) -> None:
        self._database, dialect = database, database.address.dialect
        self.query = as_written(query, dialect) if query else None
        self.where = as_written(f"({without_ending(where, dialect)})", dialect) if where else None
        self.names = self._names_in(name, deadline) if name else self._names_of_query(deadline)
        direct = {parent: each for parent, each in named.parents.items() if parent not in vias}
        self.columns = replace(named, parents=direct).among(self.names)
        self.padded = database.padded_columns(name) if name else set()
        self.rows = self._rows(name, self.names)
        self.joined: FromClause = self.rows
        self.parents: list[ColumnClause[Any]] = []
        for parent, each in named.parents.items():
            try:
                path = [name or "", *vias.get(parent, ())]
                self.parents.append(
                    self._join(path, each, deadline)
                    if path[1:]
                    else self.cell(self.columns.parents[parent])
                )
            except SourceFailure as failure:
                failure.key = ("depends_on", parent, "via")
                raise
        spelled = {p: self.columns.parents.get(p, each) for p, each in named.parents.items()}
        self.columns = replace(self.columns, parents=spelled)

    def cell(self, name: str) -> Any:
        return self.rows.c[name]

    def select(self, *more: Any) -> Select[Any]:
        """Any rank, then the columns' `texts`, then `more`. `where` is left to the caller."""
        columns = self.columns
        own = [columns.rank, columns.value, *columns.title, *columns.description, *columns.search]
        cells = [*(self.cell(name) for name in own if name), *self.parents, *more]
        labelled = (cell.label(f"typeahead_{at}") for at, cell in enumerate(cells))
        return select(*labelled).select_from(self.joined)

    def _names_in(self, name: str, deadline: float) -> Sequence[str]:
        nothing: Select[Any] = (
            select(literal_column("*")).select_from(table_called(name)).where(text("1 = 0"))
        )
        return self._database.read(nothing, 0, deadline)[0]

    def _names_of_query(self, deadline: float) -> Sequence[str]:
        assert self.query is not None  # run as written, since SQL Server refuses WITH in a subquery
        return self._database.read(self.query, 0, deadline)[0]

    def _rows(self, name: str | None, names: Sequence[str]) -> FromClause:
        columns: list[ColumnClause[Any]] = list(map(column, dict.fromkeys(names)))
        if name is None and self.query is not None:
            return self.query.columns(*columns).subquery("typeahead_query")
        bare = table_called(name or "")
        return table(bare.name, *columns, schema=bare.schema)

    def _join(self, path: list[str], name: str, deadline: float) -> Any:
        """Adds the join, and returns the parent's cell."""
        keys, number = self._database.foreign_keys, len(self.parents)
        steps = [
            self._rows(each, self._names_in(each, deadline)).alias(f"typeahead_via{at}")
            for at, each in enumerate(path[1:])
        ]
        first, *others = (only_join(a, b, keys(a, b), keys(b, a)) for a, b in pairwise(path))
        reached: FromClause = steps[0]
        for (near, far), join in zip(pairwise(steps), others, strict=True):
            reached = reached.join(far, and_(*(_in(near, a) == _in(far, b) for a, b in join)))
        cells = [
            _in(steps[0], far).label(f"typeahead_key{at}") for at, (_, far) in enumerate(first)
        ]
        cells.append(_in(steps[-1], name).label("typeahead_cell"))
        link = select(*cells).select_from(reached).distinct().subquery(f"typeahead_link{number}")
        on = (_in(self.rows, near) == link.c[at] for at, (near, _) in enumerate(first))
        self.joined = self.joined.outerjoin(link, and_(*on))
        return link.c["typeahead_cell"]


def _in(rows: FromClause, name: str) -> Any:
    return rows.c[Columns(name).among(rows.c.keys()).value or name]
