"""`table` and `query`: the rows of any database. Only how they are described differs."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from decimal import Decimal
from operator import methodcaller
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.origin import Origin
from mcp_typeahead.concurrency.deadline import NEVER, until
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.search.rows import ChangeReader, Rank, Row, Stamp
from mcp_typeahead.search.text.keys import KeyKind
from mcp_typeahead.search.versions import version_of

from .databases import OpenDatabase, open_database
from .live.dialect import Cells, Session, Statement
from .live.pool import COMMAND_TIMEOUT, Database
from .live.relation import Relation
from .live.selection import Selection
from .live.statements import Statements
from .sqlite_commits import SqliteCommits

if TYPE_CHECKING:  # a file without a database does not load SQLAlchemy
    from .reading.source_select import SourceSelect
    from .reading.statements import AnySelect

LONGEST_POLL = 30.0  # seconds
_WRITE_AHEAD_LOGS = {"sqlite": "-wal", "duckdb": ".wal"}


class SqlRows(Origin):
    can_confirm = True

    def __init__(self, definition: SourceDefinition, database: OpenDatabase) -> None:
        self.definition = definition
        self.database = database
        self._source: SourceSelect | None = None
        self._may_be_view = False
        self._key_kinds: Mapping[str | None, KeyKind] = {}
        self._commits: SqliteCommits | None = None

    def __reduce__(self) -> tuple[type[Self], tuple[SourceDefinition, OpenDatabase]]:
        return type(self), (self.definition, self.database)

    @abstractmethod
    async def _describe(self, seconds: float) -> "SourceSelect": ...

    @abstractmethod
    async def _primary_key(self, table: str) -> list[str]: ...

    async def learn_types(self, names: Iterable[str | None], seconds: float) -> None:
        """Read one cell of each column whose type is unknown, so text can be converted to it."""
        source = await self.source(seconds)
        for name in filter(None, names):
            if name not in source.texts.cell_types:
                for (cell,) in await self.fetch(methodcaller("any_cell", name), seconds):
                    source.texts.cell_types[name] = type(cell)

    async def source(self, seconds: float = COMMAND_TIMEOUT) -> "SourceSelect":
        if self._source is None:
            source, spec = await self._describe(seconds), self.definition.spec
            if spec.index and spec.index.changed:
                key = spec.index.key or await self._primary_key(spec.table or "")
                source.follow(spec.index.changed, key)
                if not key:
                    advice = "add `key` with the columns that identify a row"
                    problem = f"{spec.table} has no primary key; {advice}"
                    raise SourceFailure(problem, key=("index", "changed"))
            self._source, self._key_kinds = source, source.texts.key_kinds
        return self._source

    async def describe(self) -> Columns:
        self._source = None
        return (await self.source()).columns

    async def fetch(
        self,
        statement: "Callable[[SourceSelect], AnySelect | None]",
        seconds: float = COMMAND_TIMEOUT,
    ) -> Sequence[Cells]:
        try:
            if (select := statement(await self.source(seconds))) is None:
                return ()
            return await self.database.select(select, seconds, self.definition.name)
        except SourceFailure as failure:
            if not isinstance(failure, Timeout):
                self._source = None  # the table may have changed
            raise

    async def rows_named(
        self, values: Collection[str], names: Collection[str], deadline: float
    ) -> list[Row]:
        """The current rows with one of the values, or one of the names as title or alias."""
        seconds = deadline - time.monotonic()
        async with until(deadline):
            source = await self.source(seconds)
            columns = source.columns
            named = [*columns.title, *columns.aliases] if names else []
            await self.learn_types([columns.value, *named], seconds)
            found = await self.fetch(lambda _: source.rows_named(values, names), seconds)
        aliases = len(columns.aliases)
        rows = rows_in(source.texts.finished(found), columns)
        return [
            row
            for row in (each._replace(search=each.search[:aliases]) for each in rows)
            if row.value
            and (row.value in values or any(text in names for text in (row.title, *row.search)))
        ]

    def stream(self) -> Generator[Row]:
        own = self._on_its_own_connection()

        async def described() -> "SourceSelect":
            try:
                await own._learn_if_view()
                self._may_be_view = own._may_be_view
                return await own.source(NEVER)
            finally:
                await own.database.close()

        source = asyncio.run(described())
        self._key_kinds = source.texts.key_kinds
        with closing(own.database.batches(source.every_row())) as batches:
            for batch in batches:
                yield from rows_in(source.copied(batch), source.columns)

    async def _learn_if_view(self) -> None:
        """Until then, `version` takes it for a stored table. Only such a table has a primary key."""
        if self._is_whole_table_in_file:
            self._may_be_view = not await self._primary_key(self.definition.spec.table or "")

    def key_kinds(self) -> Mapping[str | None, KeyKind]:
        return self._key_kinds

    def version(self) -> str | None:
        """Only for a plain table in a file. A view, `where` or `query` may depend on the time."""
        address = self.database.address
        if self._may_be_view or not self._is_whole_table_in_file:
            return None
        file = address.file.resolve()
        with suppress(OSError):  # a commit in the log may become visible with no further write
            if Path(f"{file}{_WRITE_AHEAD_LOGS[address.dialect]}").stat().st_size:
                return None
        return version_of(file)

    def is_unchanged(self, version: str, since_ns: int) -> bool:
        if version != self.version():
            return False
        address = self.database.address
        if address.dialect != "sqlite" or address.is_immutable:
            return True
        self._commits = self._commits or SqliteCommits(address.file.resolve())
        return self._commits.last_ns() < since_ns

    async def close(self) -> None:
        if self._commits:
            self._commits.close()

    def changes(self) -> ChangeReader | None:
        index = self.definition.spec.index
        return _Changes(self._on_its_own_connection()) if index and index.changed else None

    def _on_its_own_connection(self) -> Self:
        """Connections belong to one event loop, and keystrokes must not wait for copies or polls."""
        address = replace(self.database.address, pool_size=1)
        return type(self)(self.definition, open_database(address))

    @property
    def _is_whole_table_in_file(self) -> bool:
        spec, dialect = self.definition.spec, self.database.address.dialect
        return dialect in _WRITE_AHEAD_LOGS and not (spec.query or spec.where)

    @property
    def _vias(self) -> dict[str, Sequence[str]]:
        return {parent.name: parent.via for parent in self.definition.outline.parents if parent.via}


class DatabaseRows(SqlRows):
    """On a database with a live dialect, which also knows the columns' types."""

    database: Database

    async def statements(self, session: Session) -> Statements:
        """Ask the database for the columns and their types, which the SQL depends on."""
        spec = self.definition.spec
        relation = Relation(self.database.dialect, spec.table, spec.where, spec.query)
        vias = self._vias
        selection = await Selection.described(relation, self.definition.columns, vias, session)
        self._key_kinds = selection.key_kinds
        return Statements(selection, self.definition.matching, spec.unique)

    async def _describe(self, seconds: float) -> "SourceSelect":
        from .reading.cells import TextsInSql
        from .reading.source_select import SourceSelect

        spec, dialect = self.definition.spec, self.database.dialect
        selection = (await self.database.run_within(self.statements, seconds)).selection
        columns, info = selection.columns, selection.info
        texts = TextsInSql(dialect, info, selection.key_kinds)
        is_polled = spec.index and spec.index.changed
        if is_polled and columns.rank and not dialect.sorts_row_by_row(texts.type_of(columns.rank)):
            raise SourceFailure("with `changed`, rank by a number or a date", key=("rank",))
        vias = {
            parent: list(zip(tables, selection.vias[parent].joins, strict=True))
            for parent, tables in self._vias.items()
        }
        sql = spec.table, spec.where, spec.query
        return SourceSelect(dialect.name, sql, info.names, columns, vias, texts)

    async def _primary_key(self, table: str) -> list[str]:
        dialect = self.database.dialect
        statement = Statement(dialect.system.primary_key, Relation(dialect, table).names)
        return [name for (name,) in await self.database.fetch(statement)]


class _Changes(ChangeReader):
    def __init__(self, rows: SqlRows) -> None:
        self._rows = rows

    def locked_files(self) -> list[Path]:
        address = self._rows.database.address
        if address.dialect != "duckdb":
            return []
        file = address.file.resolve()
        return [file, Path(f"{file}{_WRITE_AHEAD_LOGS['duckdb']}")]

    async def highest_stamps(self, limit: int) -> list[Stamp]:
        found = await self._fetch(lambda source: source.highest_stamps(limit))
        return [as_stamp(cell) for (cell,) in found]

    async def summary_above(self, floor: Stamp | None) -> tuple[int, Stamp | None]:
        [(count, highest)] = await self._fetch(lambda source: source.summary_above(floor))
        return count, None if highest is None else as_stamp(highest)

    async def rows_above(self, floor: Stamp | None, limit: int) -> Iterable[tuple[Stamp, Row]]:
        found = await self._fetch(lambda source: source.rows_above(floor, limit))
        source = await self._rows.source()
        rows = rows_in(source.texts.finished([cells[:-2] for cells in found]), source.columns)
        return (
            (as_stamp(cells[-2]), row if cells[-1] else row._replace(value=None))
            for cells, row in zip(found, rows, strict=True)
        )

    async def close(self) -> None:
        await self._rows.database.close()

    async def _fetch(self, statement: "Callable[[SourceSelect], AnySelect]") -> Sequence[Cells]:
        source = await self._rows.source(LONGEST_POLL)
        await self._rows.learn_types([source.changed], LONGEST_POLL)
        return await self._rows.fetch(statement, LONGEST_POLL)


def as_stamp(cell: object) -> Stamp:
    return cell if isinstance(cell, Stamp) else str(cell)


def rows_in(found: Iterable[Cells], columns: Columns) -> Iterator[Row]:
    """The cells come in the order of `Row`'s fields. All those after the parents form the key."""
    parents = 4 + len(columns.searched)
    keys = parents + len(columns.parents)
    new = tuple.__new__  # twice as quick as `Row()`
    for cells in found:
        rank = cells[0] if type(cells[0]) is int else _sortable(cells[0])
        key = "\x1e".join(parts) if (parts := cells[keys:]) and None not in parts else None
        search, own_parents = cells[4:parents], cells[parents:keys]
        yield new(Row, (rank, cells[1], cells[2], cells[3], search, own_parents, key))


def _sortable(rank: Any) -> Rank:
    """A value that SQLite can store, and orders as PostgreSQL orders the rank."""
    if isinstance(rank, Decimal | float):
        if rank != rank:
            return float("inf")  # NaN is above every number
        return int(rank) if -(2**63) < rank < 2**63 and rank == int(rank) else float(rank)
    return rank if isinstance(rank, bytes | int | None) else str(rank)
