"""`levels`: each path becomes one row for each of its levels."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.matching.keys import KeyKind

from .row import Row, RowReader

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

    def stream(self) -> Iterator[Row]:
        seen: set[object] = set()  # only spares work, since the index shows a value once anyway
        for row in self.paths.stream():
            if not row.value:
                continue
            *upper, last = filter(None, levels_of(row.value, self.separator))
            above, no_aliases = "", [None] * len(row.search)
            for name in upper:
                if (key := (above, name, row.rank, *row.parents)) not in seen:
                    seen.add(key)
                    parents = [*row.parents, above_cell(above), None]
                    yield Row(row.rank, name, None, None, no_aliases, parents)
                above += name
            yield row._replace(value=last, parents=[*row.parents, above_cell(above), "yes"])
            if len(seen) > _MOST_REMEMBERED:
                seen.clear()
