"""`table` and `query` of a database without a dialect. The cells become text here, in Python."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from sqlalchemy import case, func, literal_column, select, tuple_

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.deadline import NEVER
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.matching.keys import KeyKind
from mcp_typeahead.sql.live.dialect import Cells
from mcp_typeahead.sql.reading.base import AnySelect, IndexOnlyDatabase
from mcp_typeahead.sql.reading.changes import column_called, no_primary_key
from mcp_typeahead.sql.reading.source_select import SourceSelect

from .cell_texts import text_of
from .database import LONGEST_POLL, rows_in
from .row import ChangeReader, Row, RowReader, Stamp

_ONE: Any = literal_column("1")


class IndexOnlyRows(RowReader):
    def __init__(self, definition: SourceDefinition, database: IndexOnlyDatabase) -> None:
        self.definition = definition
        self.database = database
        self._key_kinds: dict[str | None, KeyKind] = {}

    def described(self, deadline: float) -> tuple[SourceSelect, list[str]]:
        """With the columns of its key, if it has `changed`."""
        spec, index = self.definition.spec, self.definition.spec.index
        vias = {parent.name: parent.via for parent in self.definition.outline.parents if parent.via}
        source = SourceSelect(
            self.database,
            spec.table,
            spec.query,
            spec.where,
            self.definition.columns,
            vias,
            deadline,
        )
        if not (index and index.changed):
            return source, []
        column_called(index.changed, source.names, "changed")
        if not (key := index.key or self.database.primary_key(spec.table or "")):
            raise no_primary_key(spec.table)
        return source, [column_called(name, source.names, "key") for name in key]

    async def describe(self) -> Columns:
        return (await self.database.run(self.described))[0].columns

    def key_kinds(self) -> Mapping[str | None, KeyKind]:
        return self._key_kinds

    def changes(self) -> ChangeReader | None:
        index = self.definition.spec.index
        return _Changes(self, index.changed) if index and index.changed else None

    def stream(self) -> Iterator[Row]:
        source, key = self.described(NEVER)
        statement: AnySelect = source.select(*map(source.cell, key))
        places = None
        if source.query is not None:
            statement, names = source.query, [source.columns.rank, *source.columns.texts, *key]
            places = [list(source.names).index(name) for name in names if name]
        elif source.where is not None:
            statement = source.select(*map(source.cell, key)).where(source.where)
        with self.database.reading(statement, NEVER) as (_, batches):
            for batch in batches:
                columns = list(zip(*batch, strict=True))
                yield from self.rows_from(
                    source, [columns[at] for at in places] if places else columns
                )

    def rows_from(self, source: SourceSelect, cells: Sequence[Cells]) -> Iterator[Row]:
        """From the columns of `SourceSelect.select`, each with its cells for all rows."""
        columns, nothing = source.columns, [None] * len(cells[0])
        ranks, *others = cells if columns.rank else [nothing, *cells]
        texts: list[Cells] = [list(map(text_of, each)) for each in others]
        for at, name in enumerate(columns.texts):
            if str(name).lower() in source.padded:
                texts[at] = [text and text.rstrip(" ") for text in texts[at]]
        parents = len(columns.texts) - len(columns.parents)
        for parent, each in zip(columns.parents, others[parents:], strict=False):
            if isinstance(next((c for c in each if c is not None), None), int | float | Decimal):
                self._key_kinds[parent] = KeyKind.NUMBER
        title_end = 1 + len(columns.title)
        about_end = title_end + len(columns.description)
        titles, abouts = (
            _joined(each) or nothing for each in (texts[1:title_end], texts[title_end:about_end])
        )
        return rows_in(
            zip(ranks, texts[0], titles, abouts, *texts[about_end:], strict=True), columns
        )


def _joined(columns: Sequence[Cells]) -> Cells | None:
    if len(columns) < 2:
        return next(iter(columns), None)
    return [" ".join(filter(None, parts)) for parts in zip(*columns, strict=True)]


class _Changes(ChangeReader):
    def __init__(self, rows: IndexOnlyRows, changed: str) -> None:
        self._rows = IndexOnlyRows(rows.definition, type(rows.database)(rows.database.address))
        self._changed = changed
        self._described: tuple[SourceSelect, list[str]] | None = None
        self._stamp_type: type = type(None)

    async def highest_stamps(self, limit: int) -> list[Stamp]:
        stamp = await self._stamp()
        highest = select(stamp).where(stamp.is_not(None)).order_by(stamp.desc()).limit(limit)
        return [_portable(cell) for (cell,) in await self._read(highest)]

    async def count_at(self, stamp: Stamp) -> int:
        column = await self._stamp()
        return int(
            (await self._read(select(func.count(column)).where(column == self._native(stamp))))[0][
                0
            ]
        )

    async def summary_above(self, floor: Stamp | None) -> tuple[int, Stamp | None]:
        stamp = await self._stamp()
        summary = select(func.count(stamp), func.max(stamp)).where(self._above(stamp, floor))
        [(count, highest)] = await self._read(summary)
        return count, None if highest is None else _portable(highest)

    async def rows_above(self, floor: Stamp | None, limit: int) -> Iterable[tuple[Stamp, Row]]:
        stamp = await self._stamp()
        assert self._described
        source, names = self._described
        key, above = list(map(source.cell, names)), self._above(stamp, floor)
        if source.query is not None:  # a join may give a key several rows, of which only one is new
            keys = select(*key).where(above).correlate(None)
            above = (tuple_(*key) if key[1:] else key[0]).in_(keys) & stamp.is_not(None)
        is_within = _ONE if source.where is None else case((source.where, _ONE))
        statement = source.select(*key, stamp, is_within).where(above).order_by(stamp.desc())
        if not (found := await self._read(statement.limit(limit))):
            return ()
        *cells, stamps, within = zip(*found, strict=True)
        rows = zip(stamps, within, self._rows.rows_from(source, cells), strict=True)
        return (
            (_portable(s), row if is_in else row._replace(value=None)) for s, is_in, row in rows
        )

    async def close(self) -> None:
        await self._rows.database.close()

    async def _stamp(self) -> Any:
        self._described = self._described or await self._rows.database.run(self._rows.described)
        source = self._described[0]
        stamp = source.cell(column_called(self._changed, source.names, "changed"))
        if self._stamp_type is type(None):
            self._stamp_type = type((await self._read(select(func.max(stamp))))[0][0])
        return stamp

    def _above(self, stamp: Any, floor: Stamp | None) -> Any:
        return stamp.is_not(None) if floor is None else stamp > self._native(floor)

    def _native(self, stamp: Stamp) -> object:
        if self._stamp_type is datetime or self._stamp_type is date:
            return self._stamp_type.fromisoformat(str(stamp))
        return Decimal(stamp) if self._stamp_type is Decimal else stamp

    async def _read(self, statement: AnySelect) -> list[Cells]:
        database = self._rows.database
        return await database.run(lambda by: database.read(statement, None, by)[1], LONGEST_POLL)


def _portable(stamp: object) -> Stamp:
    return stamp if isinstance(stamp, Stamp) else str(stamp)
