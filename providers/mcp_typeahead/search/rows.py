"""One row, and the one interface through which all rows are read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from .answer import Item
from .names import NamedRow
from .text.keys import KeyKind

# The ranks of one source are all comparable. A database's dates arrive as numbers or ISO text.
Rank = int | float | str | bytes | None


class Row(NamedTuple):
    """Empty text means the same as None. A row without a value is never suggested."""

    rank: Rank
    value: str | None
    title: str | None
    description: str | None
    search: Sequence[str | None]  # the aliases, and then the texts that only find it
    parents: Sequence[str | None]  # a cell for each parent
    key: str | None = None  # only for a source with `changed`

    def named(self, alias_count: int) -> NamedRow:
        item = Item(self.value or "", self.title or None, self.description or None)
        return NamedRow(item, tuple(filter(None, self.search[:alias_count])))


class FurtherRow(Row):
    """From the same record as the row before it, so its value is no repeat."""

    __slots__ = ()


# A cell of the `changed` column, in a form that its database takes back. Only that can order them.
Stamp = int | float | str


class ChangeReader(Protocol):
    """Reads by stamp, the highest first. A `floor` of None lies below all stamps but NULL."""

    def locked_files(self) -> list[Path]:
        """The database's files, if nobody can write to them while we read."""

    async def highest_stamps(self, limit: int) -> list[Stamp]: ...

    async def summary_above(self, floor: Stamp | None) -> tuple[int, Stamp | None]:
        """How many rows there are, and their highest stamp."""

    async def rows_above(self, floor: Stamp | None, limit: int) -> Iterable[tuple[Stamp, Row]]:
        """A row that no longer belongs to the source comes without a value."""

    async def close(self) -> None: ...


class RowReader(Protocol):
    """What an index is built from. `stream` raises a `SourceFailure` that says what is wrong."""

    def stream(self) -> Iterator[Row]:
        """Every row. It blocks, so a server calls it in another thread or process."""

    def warnings(self) -> list[str]:
        """What looked odd in the last `stream`. They are logged, so they hold no row's text."""
        return []

    def key_kinds(self) -> Mapping[str | None, KeyKind]:
        """After `stream`, how each parent's column is compared, and under None the value's."""
        return {}

    def version(self) -> str | None:
        """Equal only while the rows provably are the same. None if that cannot be told."""
        return None

    def changes(self) -> ChangeReader | None:
        """For a source with `changed`. The reader belongs to the event loop that first uses it."""
        return None
