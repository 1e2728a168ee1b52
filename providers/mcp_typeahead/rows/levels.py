"""`levels`: each path becomes one row for each of its levels."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.matching.keys import KeyKind

from .row import ChangeReader, Row, RowReader, Stamp

# Two more parents, under names that no file can give one.
ABOVE = "\0above"  # the path up to the row's level
IS_WHOLE = "\0whole"  # set where the level is the last of a value
LEVEL_PARENTS = (ABOVE, IS_WHOLE)
_MOST_REMEMBERED = 200_000


def above_cell(path: str) -> str:
    return f"^{path}"  # an empty cell would mean no parent


def levels_of(path: str, separator: str) -> list[str]:
    """`src/` and `main.py`. The last is empty for a path that ends in the separator."""
    *upper, last = path.split(separator)
    return [*(name + separator for name in upper), last]


@dataclass(frozen=True)
class LevelRows(RowReader):
    """A row's value is the name of one level. A level ranks as the best value below it."""

    paths: RowReader
    separator: str

    async def describe(self) -> Columns:
        return await self.paths.describe()

    def key_kinds(self) -> Mapping[str | None, KeyKind]:
        return self.paths.key_kinds()

    def version(self) -> str | None:
        return self.paths.version()

    def stream(self) -> Iterator[Row]:
        seen: set[object] = set()  # only spares work, since the index shows a value once anyway
        for path in self.paths.stream():
            for row in _by_level(path, self.separator):
                if row.parents[-1] or row.key:
                    yield row
                elif (level := (row.rank, row.value, *row.parents)) not in seen:
                    seen.add(level)
                    yield row
            if len(seen) > _MOST_REMEMBERED:
                seen.clear()

    def changes(self) -> ChangeReader | None:
        paths = self.paths.changes()
        return paths and _LevelChanges(paths, self.separator)


class _LevelChanges(ChangeReader):
    def __init__(self, paths: ChangeReader, separator: str) -> None:
        self._paths = paths
        self._separator = separator

    async def highest_stamps(self, limit: int) -> list[Stamp]:
        return await self._paths.highest_stamps(limit)

    async def count_at(self, stamp: Stamp) -> int:
        return await self._paths.count_at(stamp)

    async def summary_above(self, floor: Stamp | None) -> tuple[int, Stamp | None]:
        return await self._paths.summary_above(floor)

    async def rows_above(self, floor: Stamp | None, limit: int) -> Iterable[tuple[Stamp, Row]]:
        paths = await self._paths.rows_above(floor, limit)
        return ((stamp, row) for stamp, path in paths for row in _by_level(path, self._separator))

    async def close(self) -> None:
        await self._paths.close()


def _by_level(row: Row, separator: str) -> Iterator[Row]:
    *upper, last = list(filter(None, levels_of(row.value or "", separator))) or [""]
    above, no_aliases = "", (None,) * len(row.search)
    for name in upper:
        parents = (*row.parents, above_cell(above), None)
        yield Row(row.rank, name, None, None, no_aliases, parents, row.key)
        above += name
    yield row._replace(value=last, parents=(*row.parents, above_cell(above), "yes"))
