"""`levels`: each path becomes one row for each of its levels."""

from collections.abc import Iterable, Iterator

from .rows import Row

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


def level_rows(paths: Iterable[Row], separator: str) -> Iterator[Row]:
    """A row's value is the name of one level. A level ranks as the best value below it."""
    seen: set[object] = set()  # only spares work, since the index shows a value once anyway
    for path in paths:
        for row in _by_level(path, separator):
            if row.parents[-1] or row.key:
                yield row
            elif (level := (row.rank, row.value, *row.parents)) not in seen:
                seen.add(level)
                yield row
        if len(seen) > _MOST_REMEMBERED:
            seen.clear()


def _by_level(row: Row, separator: str) -> Iterator[Row]:
    *upper, last = list(filter(None, levels_of(row.value or "", separator))) or [""]
    above, no_aliases = "", (None,) * len(row.search)
    for name in upper:
        parents = (*row.parents, above_cell(above), None)
        yield Row(row.rank, name, None, None, no_aliases, parents, row.key)
        above += name
    yield row._replace(value=last, parents=(*row.parents, above_cell(above), "yes"))
