"""The statements that find a source's changed rows, by their stamps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.sql.lexer import without_ending
from mcp_typeahead.sql.live.dialect import Session, Statement
from mcp_typeahead.sql.live.statements import Statements


class ChangeStatements:
    def __init__(self, statements: Statements, changed: str, key: Sequence[str]) -> None:
        self.statements = statements
        relation, names = statements.relation, statements.info.names
        self.changed = column_called(changed, names, "changed")
        self.key = [column_called(name, names, "key") for name in key]
        self._dialect, self._type = relation.dialect, statements.type_of(self.changed)
        self._stamp = relation.column(self.changed)
        self._all_rows = replace(relation, where=None).sql  # a row may have left `where`
        self.key_cells = [self._dialect.text(relation.column(name)) for name in self.key]

    @classmethod
    async def described(
        cls, statements: Statements, changed: str, key: Sequence[str], session: Session
    ) -> Self:
        relation, rank = statements.relation, statements.columns.rank
        if not key:
            primary_key = Statement(relation.dialect.system.primary_key, relation.names)
            key = [name for (name,) in await session.fetch(primary_key)]
        if not key:
            raise no_primary_key(relation.table)
        if rank and not relation.dialect.sorts_row_by_row(statements.type_of(rank)):
            raise SourceFailure("with `changed`, rank by a number or a date", key=("rank",))
        return cls(statements, changed, key)

    def highest_stamps(self, limit: int) -> Statement:
        rows = f"{self._all_rows} AND {self._stamp} IS NOT NULL"
        stamps = f"SELECT {self._stamp} AS stamp {rows} ORDER BY 1 DESC LIMIT {limit}"
        stamp = "typeahead_stamps.stamp"
        return Statement(
            f"SELECT {self._portable(stamp)} FROM ({stamps}) AS typeahead_stamps ORDER BY {stamp} DESC"
        )

    def count_at(self, stamp: object) -> Statement:
        rows = (
            f"{self._all_rows} AND {self._stamp} = {self._dialect.parameter('stamp', self._type)}"
        )
        return Statement(f"SELECT count(*) {rows}", {"stamp": stamp})

    def summary_above(self, floor: object) -> Statement:
        highest = self._portable(f"max({self._stamp})")
        return Statement(f"SELECT count(*), {highest} {self._above(floor)}", {"stamp": floor})

    def rows_above(self, floor: object, limit: int) -> Statement:
        """The cells of an index's row, its key, its stamp, and whether it is within `where`."""
        relation, rows = self.statements.relation, self._above(floor)
        if relation.query:  # a join may give a key several rows, of which only one is new
            key = ", ".join(map(relation.column, self.key))
            rows = f"{self._all_rows} AND ({key}) IN (SELECT {key} {rows}) AND {self._stamp} IS NOT NULL"
        where = without_ending(relation.where or "", self._dialect.name) or "true"
        cells = [*self.key_cells, self._portable(self._stamp), f"CASE WHEN ({where}) THEN 1 END"]
        select = self.statements.cells_of(rows, cells)
        return Statement(f"{select} ORDER BY {self._stamp} DESC LIMIT {limit}", {"stamp": floor})

    def health(self) -> Statement:
        """Counts of the rows, their stamps, the rows that have a key, and the different keys."""
        relation = self.statements.relation
        columns = list(map(relation.column, self.key))
        keyed = f"{relation.sql} AND {' AND '.join(f'{c} IS NOT NULL' for c in columns)}"
        distinct = f"(SELECT DISTINCT {', '.join(columns)} {keyed}) AS typeahead_keys"
        others = f"(SELECT count(*) {keyed}), (SELECT count(*) FROM {distinct})"
        return Statement(f"SELECT count(*), count({self._stamp}), {others} {relation.sql}")

    def _above(self, floor: object) -> str:
        test = (
            "IS NOT NULL" if floor is None else f"> {self._dialect.parameter('stamp', self._type)}"
        )
        return f"{self._all_rows} AND {self._stamp} {test}"

    def _portable(self, stamp: str) -> str:
        """Text, if the database knows the type to convert it back to."""
        return self._dialect.text(stamp) if self._type.name else stamp


def column_called(name: str, available: Sequence[str], key: str) -> str:
    try:
        return Columns(name).among(available).value or name
    except SourceFailure as failure:
        failure.key = ("index", key)
        raise


def no_primary_key(table: str | None) -> SourceFailure:
    problem = f"{table} has no primary key; add `key` with the columns that identify a row"
    return SourceFailure(problem, key=("index", "changed"))
