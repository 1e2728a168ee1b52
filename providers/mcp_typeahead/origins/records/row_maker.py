"""Turns records, from a list, a file or a loader, into rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from mcp_typeahead.completion.columns import Columns, loosely
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.rows import Row
from mcp_typeahead.search.text.fold import NOT_STORABLE

from .combinations import Combinations, TooManyRowsError
from .paths import LISTS, cells_at, flattened, members
from .ranks import RankError, RankReader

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
    mends: bool = False  # for rows that others write, where one bad text must not fail them all

    def rows(self, records: Records, again: Callable[[], Records]) -> Iterator[Row]:
        """`again` reads the records a second time, if a rank such as 1.234 is ambiguous."""
        fields, combinations = _Fields(self.columns), Combinations()

        def rank_cells() -> Iterator[str]:
            return (rank for _, each in again() if isinstance(rank := fields.cells(each)[0], str))

        ranks = RankReader(rank_cells, self.usual_decimal_mark)
        after_title = 1 + len(self.columns.title)
        after_about = after_title + len(self.columns.description)
        after_search = after_about + len(self.columns.searched)
        for number, record in records:
            rank, *cells = fields.cells(record)
            texts = self._plain_texts(cells)
            has_lists = not texts and any(isinstance(c, LISTS) for c in cells[after_about:])
            if texts is None:
                texts = [self._text(c, number) for c in cells[: after_about if has_lists else None]]
            if self.mends and isinstance(cells[0], str) and NOT_STORABLE.search(cells[0]):
                texts[0] = None  # a mended value would be another value
            title = _joined(texts[1:after_title]) if after_title > 1 else None
            about = _joined(texts[after_title:after_about]) if after_about > after_title else None
            search, parents = texts[after_about:after_search], texts[after_search:]
            try:
                row = Row(ranks.read(rank), texts[0], title, about, search, parents)
                if has_lists:
                    lists = [self._texts(cell, number) for cell in cells[after_about:]]
                    aliases = after_search - after_about
                    yield from combinations.rows(row, lists[:aliases], lists[aliases:])
                else:
                    yield row
            except RankError as error:
                raise BadRecord(number, f"the rank {error}", f'it is "{rank}"') from None
            except TooManyRowsError as error:
                raise BadRecord(number, str(error)) from None
        fields.check()

    def _plain_texts(self, cells: list[Any]) -> list[str | None] | None:
        """A short cut for the usual record, whose cells are all printable text."""
        try:
            if "".join(cells).isprintable():
                return list(map(str.strip, cells)) if self.strips else cells
        except TypeError:
            pass
        return None

    def _texts(self, cell: Any, number: int) -> list[str | None]:
        texts = dict.fromkeys(self._text(member, number) for member in members(cell))
        return [text for text in texts if text] or [None]

    def _text(self, cell: Any, number: int) -> str | None:
        if cell is None:
            return None
        if not isinstance(cell, str):
            if isinstance(cell, Mapping):
                key = next(iter(cell), "KEY")
                problem = "a cell holds several texts; name one as COLUMN.KEY, or all as COLUMN.*"
                raise BadRecord(number, problem, f'one of its keys is "{key}"')
            if isinstance(cell, LISTS):
                problem = "a cell holds several texts, which only `aliases`, `search` and `depends_on` take"
                raise BadRecord(number, f"{problem}; name the first as COLUMN.0")
            return str(cell).lower() if isinstance(cell, bool) else str(cell)
        text, mended = NOT_STORABLE.subn("\N{REPLACEMENT CHARACTER}", cell)
        if mended and not self.mends:
            raise BadRecord(number, "a cell holds a NUL character or a lone surrogate; remove it")
        return text.strip() if self.strips else text


class _Fields:
    """Finds the columns in each record, and remembers which it has come across."""

    def __init__(self, columns: Columns) -> None:
        self._columns = columns
        self._seen: dict[str, str] = {}
        self._found_paths: set[str] = set()
        self._only_fields: set[str] = set()
        self._example: Mapping[Any, Any] = {}
        self._among = lru_cache(maxsize=256)(self._find_among)

    def cells(self, record: Any) -> list[Any]:
        """The rank, and then `Columns.texts`."""
        if not isinstance(record, (dict, Mapping)):  # `dict` first, which is much quicker to test
            record = {self._columns.value or "value": record}
        keys, paths = self._among(tuple(record))
        cells = [None if key is None else record[key] for key in keys]
        for at, path in paths:
            self._example = self._example or record
            if found := cells_at(record, path):
                self._found_paths.add(path)
                cells[at] = found if len(found) > 1 else found[0]
        return cells

    def check(self) -> None:
        paths = [*self._found_paths, *(path for path, _ in flattened(self._example))]
        if seen := {loosely(path): path for path in paths} | self._seen:
            self._columns.among(list(seen.values()))
        if len(self._only_fields) > 1:
            names = ", ".join(sorted(self._only_fields))
            raise SourceFailure(f"records differ in their field ({names}); add `value:`")

    def _find_among(self, names: tuple[Any, ...]) -> tuple[list[Any], list[tuple[int, str]]]:
        """Each column's key, and the places of those that can only be paths."""
        self._seen.update({loosely(str(name)): str(name) for name in names})
        wanted = [self._columns.rank, *self._columns.texts]
        keys = [_field(column, names) for column in wanted]
        if self._columns.value is None:
            keys[1] = names[0] if len(names) == 1 else _field("value", names)
            self._only_fields.update([loosely(str(keys[1]))] if keys[1] else [])
        return keys, [(at, c) for at, c in enumerate(wanted) if c and "." in c and keys[at] is None]


def _joined(texts: list[str | None]) -> str | None:
    return " ".join(filter(None, texts)) or None


def _field(column: str | None, names: tuple[Any, ...]) -> Any:
    if column is None or column in names:
        return column
    alike = [name for name in names if loosely(str(name)) == loosely(column)]
    if len(alike) > 1:
        raise SourceFailure(f'{len(alike)} columns are called "{column}"; rename one')
    return alike[0] if alike else None
