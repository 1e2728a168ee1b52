"""Turns records, from a list, a file or a loader, into rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from mcp_typeahead.completion.columns import Columns, loosely
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.matching.fold import NOT_STORABLE

from .ranks import RankError, RankReader
from .row import Row

# Each record comes with its number: a line, or a place in a list.
Records = Iterable[tuple[int, Any]]


class BadRecord(SourceFailure):
    def __init__(self, number: int, problem: str, detail: str = "") -> None:
        super().__init__(problem, detail=detail)
        self.number = number


@dataclass
class RowMaker:
    """Records need not all have the same fields, but each named column must be in some record."""

    columns: Columns
    usual_decimal_mark: str | None = "."
    strips: bool = False

    def rows(self, records: Records, again: Callable[[], Records]) -> Iterator[Row]:
        """`again` is asked for the records once more only when some rank reads two ways."""
        seen: dict[str, str] = {}
        only_fields: set[str] = set()

        @lru_cache(maxsize=256)
        def fields_among(names: tuple[Any, ...]) -> list[Any]:
            seen.update({loosely(str(name)): str(name) for name in names})
            fields = [_field(column, names) for column in [self.columns.rank, *self.columns.texts]]
            if self.columns.value is None:
                fields[1] = names[0] if len(names) == 1 else _field("value", names)
                only_fields.update([loosely(str(fields[1]))] if fields[1] else [])
            return fields

        def cells(record: Any) -> list[Any]:
            if not isinstance(record, Mapping):
                record = {self.columns.value or "value": record}
            return [None if key is None else record[key] for key in fields_among(tuple(record))]

        def rank_cells() -> Iterator[str]:
            return (rank for _, record in again() if isinstance(rank := cells(record)[0], str))

        ranks = RankReader(rank_cells, self.usual_decimal_mark)
        after_title = 1 + len(self.columns.title)
        after_about = after_title + len(self.columns.description)
        after_search = after_about + len(self.columns.search)
        for number, record in records:
            rank, *others = cells(record)
            texts = [self._text(cell, number) for cell in others]
            title, about = _joined(texts[1:after_title]), _joined(texts[after_title:after_about])
            search, parents = texts[after_about:after_search], texts[after_search:]
            try:
                yield Row(ranks.read(rank), texts[0], title, about, search, parents)
            except RankError as error:
                raise BadRecord(number, f"the rank {error}", f'it is "{rank}"') from None
        if seen:
            self.columns.among(list(seen.values()))
        if len(only_fields) > 1:
            raise SourceFailure(
                f"records differ in their field ({', '.join(sorted(only_fields))}); add `value:`"
            )

    def _text(self, cell: Any, number: int) -> str | None:
        if cell is None:
            return None
        if not isinstance(cell, str):
            if isinstance(cell, Mapping | list | tuple | set):
                raise BadRecord(number, "a cell holds several texts; give each a record of its own")
            return str(cell).lower() if isinstance(cell, bool) else str(cell)
        if NOT_STORABLE.search(cell):
            raise BadRecord(number, "a cell holds a NUL character or a lone surrogate; remove it")
        return cell.strip() if self.strips else cell


def _joined(texts: list[str | None]) -> str | None:
    return " ".join(filter(None, texts)) or None


def _field(column: str | None, names: tuple[Any, ...]) -> Any:
    if column is None or column in names:
        return column
    alike = [name for name in names if loosely(str(name)) == loosely(column)]
    if len(alike) > 1:
        raise SourceFailure(f'{len(alike)} columns are called "{column}"; rename one')
    return alike[0] if alike else None
