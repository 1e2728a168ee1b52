"""Reads a table's first rows. They guide the guesses, and none is written to the draft."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import column, select

from mcp_typeahead.authoring.tables import ColumnKind, Table
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.origins.sql.databases import OpenDatabase
from mcp_typeahead.origins.sql.live.dialect import Disconnected, Statement, Unreachable
from mcp_typeahead.origins.sql.live.pool import Database
from mcp_typeahead.origins.sql.live.relation import Relation
from mcp_typeahead.origins.sql.reading.base import IndexOnlyDatabase
from mcp_typeahead.origins.sql.reading.cells import text_of
from mcp_typeahead.origins.sql.reading.statements import AnySelect, table_called

COUNTED_ROWS = 1_000_000
_SAMPLE_ROWS = 200
_LARGER_SAMPLE_ROWS = 5000  # equal titles are rare in the first rows
_SAMPLE_CHARACTERS = 200


async def read_sample(database: OpenDatabase, table: Table) -> None:
    """Fills in the table's `rows` and `sample`, or its `problem`."""
    names = [name for name, kind in table.columns.items() if kind is not ColumnKind.BYTES]
    if not isinstance(database, Database):
        return await _read_plainly(database, table, names)
    relation = Relation(database.dialect, table.name)
    texts = (database.dialect.text(relation.column(name)) for name in names)
    cells = ", ".join(f"substr({text}, 1, {_SAMPLE_CHARACTERS})" for text in texts)
    table.rows = COUNTED_ROWS + 1  # if it is too slow to tell
    with _noting_a_problem(table):
        for limit in (_SAMPLE_ROWS, _LARGER_SAMPLE_ROWS):  # a slow table keeps the small one
            statement = Statement(f"SELECT {cells or 1} {relation.sql} LIMIT {limit}")
            rows = await database.fetch(statement, seconds=2)
            table.sample = [dict(zip(names, row, strict=False)) for row in rows]
            if len(rows) < limit:
                table.rows, table.is_read_whole = len(rows), True
                return None
        table.rows = await database.count_rows(table.name, COUNTED_ROWS)
    return None


async def _read_plainly(database: IndexOnlyDatabase, table: Table, names: list[str]) -> None:
    """Its rows are not counted, since every source on it gets an index."""
    first: AnySelect = (
        select(*map(column, names)).select_from(table_called(table.name)).limit(_LARGER_SAMPLE_ROWS)
    )
    table.rows = COUNTED_ROWS
    with _noting_a_problem(table):
        _, rows = await database.run(lambda by: database.read(first, _LARGER_SAMPLE_ROWS, by))
        texts = (
            [(text_of(cell) or "")[:_SAMPLE_CHARACTERS] or None for cell in row] for row in rows
        )
        table.sample = [dict(zip(names, row, strict=True)) for row in texts]
        table.is_read_whole = len(rows) < _LARGER_SAMPLE_ROWS
        table.rows = len(rows) if table.is_read_whole else COUNTED_ROWS


async def try_reading(database: OpenDatabase, table: Table) -> None:
    """Fills in its `problem`, and reads no row."""
    if not isinstance(database, Database):
        return
    with _noting_a_problem(table):
        rows = Relation(database.dialect, table.name).sql
        await database.fetch(Statement(f"SELECT 1 {rows} LIMIT 0"), seconds=2)


@contextmanager
def _noting_a_problem(table: Table) -> Iterator[None]:
    try:
        with suppress(Timeout):
            yield
    except (Disconnected, Unreachable):
        raise
    except SourceFailure as failure:
        table.problem = str(failure).rstrip(".")
