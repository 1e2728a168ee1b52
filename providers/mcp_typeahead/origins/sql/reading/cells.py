"""How cells become text, and how text is compared with them.

A live dialect does both in SQL, so that a copy has the same texts as a live answer. For any other
database they are done in Python, since no cast to text is portable.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from sqlalchemy import literal, literal_column, null, text
from sqlalchemy.types import NullType, Unicode

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.origins.sql.live.dialect import Cells, Dialect, SelectInfo, SqlType
from mcp_typeahead.search.text.keys import KeyKind

_FROM_TEXT: dict[type, Callable[[str], object]] = {
    **{number: number for number in (int, float, Decimal, UUID)},
    **{moment: moment.fromisoformat for moment in (date, datetime, time)},
    bool: lambda text: bool(["false", "true"].index(text)),
    bytes: bytes.fromhex,
}


class TextsInSql:
    def __init__(
        self,
        dialect: Dialect,
        info: SelectInfo,
        key_kinds: Mapping[str | None, KeyKind],
    ) -> None:
        self.dialect = dialect
        self.key_kinds = key_kinds
        self.cell_types: dict[str, type] = dict.fromkeys(info.names, str)  # it takes text for any
        self._types = info.types

    def type_of(self, name: str) -> SqlType:
        return self._types.get(name, SqlType())

    def rank(self, cell: Any | None) -> list[Any]:
        if cell is None:
            return [null()]
        return [literal_column(self.dialect.sortable(self._sql(cell), self.type_of(cell.name)))]

    def text(self, cell: Any) -> Any:
        return literal_column(self.dialect.text(self._sql(cell)))

    def joined(self, cells: Sequence[Any]) -> list[Any]:
        return [literal_column(self.dialect.joined(list(map(self._sql, cells))))]

    def stamp(self, cell: Any, name: str) -> Any:
        """Text, if the database knows the type to convert it back to."""
        return self.text(cell) if self.type_of(name).name else cell

    def steady(self, cell: Any, name: str) -> Any:
        """A stamp that does not fall when the clocks go back."""
        is_local = self.type_of(name).is_local
        return literal_column(self.dialect.in_utc(self._sql(cell))) if is_local else cell

    def above(self, cell: Any, stamp: object, name: str) -> Any:
        floor = self.dialect.parameter("stamp", self.type_of(name))
        above = self.steady(cell, name) > text(floor).bindparams(stamp=stamp)
        if self.type_of(name).is_local:  # the column's index can answer only this test
            above &= cell >= text(self.dialect.earliest_local(floor)).bindparams(stamp=stamp)
        return above

    def finished(self, found: Sequence[Cells]) -> Iterable[Cells]:
        return found

    def _sql(self, cell: Any) -> str:
        return str(cell.compile(dialect=self.dialect.writer))


class TextsInPython:
    def __init__(self, columns: Columns, padded: Collection[str]) -> None:
        self.key_kinds: dict[str | None, KeyKind] = {}
        # Of the columns that are compared, from one cell each.
        self.cell_types: dict[str, type] = {}
        self._columns = columns
        self._padded = padded

    def type_of(self, name: str) -> SqlType:
        return SqlType()

    def rank(self, cell: Any | None) -> list[Any]:
        return [] if cell is None else [cell]

    def text(self, cell: Any) -> Any:
        return cell

    def joined(self, cells: Sequence[Any]) -> list[Any]:
        return list(cells)

    def stamp(self, cell: Any, name: str) -> Any:
        return cell

    def steady(self, cell: Any, name: str) -> Any:
        return cell

    def above(self, cell: Any, stamp: object, name: str) -> Any:
        convert = _FROM_TEXT.get(self.cell_types.get(name, str))
        return cell > (convert(stamp) if convert and isinstance(stamp, str) else stamp)

    def among(self, cell: Any, texts: Collection[str]) -> list[Any]:
        """Text that cannot be the column's type is left out, as it would fail the whole query."""
        kind, members = self.cell_types.get(cell.name), list[Any]()
        for each in texts if kind else ():
            with suppress(ValueError, ArithmeticError):
                members.append(_operand(_FROM_TEXT.get(kind or str, str)(each)))
        return [cell.in_(members)] if members else []

    def finished(self, found: Sequence[Cells], places: Sequence[int] = ()) -> Iterable[Cells]:
        """`places` pick the cells from wider rows. A column at a time is faster than a row."""
        if not found:
            return ()
        columns, nothing, cells = self._columns, [None] * len(found), list(zip(*found, strict=True))
        cells = [cells[at] for at in places] or cells
        ranks, *others = cells if columns.rank else [nothing, *cells]
        texts: list[Cells] = [list(map(text_of, each)) for each in others]
        for at, name in enumerate(columns.texts):
            if str(name).lower() in self._padded:
                texts[at] = [text and text.rstrip(" ") for text in texts[at]]
        parents = len(columns.texts) - len(columns.parents)
        for parent, each in zip(columns.parents, others[parents:], strict=False):
            if isinstance(next((c for c in each if c is not None), None), int | float | Decimal):
                self.key_kinds[parent] = KeyKind.NUMBER
        title_end = 1 + len(columns.title)
        about_end = title_end + len(columns.description)
        titles, abouts = (
            _joined(each) or nothing for each in (texts[1:title_end], texts[title_end:about_end])
        )
        return zip(ranks, texts[0], titles, abouts, *texts[about_end:], strict=True)


def _operand(value: object) -> Any:
    """Firebird gives a bare parameter its column's type, and fails on one that is too wide."""
    if type(value) is int:  # one beyond 64 bits is compared as a float, and `rows_named` sifts
        return literal_column(repr(value if abs(value) < 2**63 else float(value)))
    return literal(value, Unicode(len(value) or 1) if isinstance(value, str) else NullType())


def _joined(columns: Sequence[Cells]) -> Cells | None:
    if len(columns) < 2:
        return next(iter(columns), None)
    return [" ".join(filter(None, parts)) for parts in zip(*columns, strict=True)]


def text_of(cell: Any) -> str | None:
    """A driver's Python object as the text that PostgreSQL would write for it."""
    if cell is None or type(cell) is str:
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, Decimal):
        return format(cell, "f")
    if isinstance(cell, datetime) and cell.microsecond and not cell.tzinfo:
        return str(cell).rstrip("0")
    return bytes(cell).hex() if isinstance(cell, bytes | bytearray | memoryview) else str(cell)
