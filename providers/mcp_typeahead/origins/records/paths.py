"""A column inside a nested record: `name.common`, `capital.0`, `capital.-1`, `languages.*`."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from mcp_typeahead.completion.columns import loosely

EVERY_KEY = "*"
LISTS = (list, tuple, set, frozenset)
_DEEPEST_COLUMN = 3


def cells_at(record: Any, path: str) -> list[Any]:
    """All that the path leads to. A list on the way stands for each of its members."""
    found, waiting = [], list[tuple[Any, str | None]]([(record, path)])
    while waiting:
        node, rest = waiting.pop()
        if rest is None:
            found.append(node)
        else:
            waiting += reversed(_steps(node, rest))
    return found


def after(key: str, path: str) -> str | None:
    """What is left of a path that starts with the key, which may hold dots itself."""
    *head, rest = f"{path}.".split(".", key.count(".") + 1)
    return rest[:-1] if loosely(".".join(head)) == loosely(key) else None


def members(cell: Any) -> Iterator[Any]:
    """The cell itself, or all that is in its lists, at any depth."""
    waiting = [cell]
    while waiting:
        if isinstance(cell := waiting.pop(), LISTS):
            waiting += reversed(list(cell))
        else:
            yield cell


def flattened(record: Mapping[Any, Any], above: tuple[str, ...] = ()) -> Iterable[tuple[str, Any]]:
    """Each path of a record, with its cell."""
    for key, cell in record.items():
        if isinstance(cell, Mapping) and len(above) + 1 < _DEEPEST_COLUMN:
            yield from flattened(cell, (*above, str(key)))
        else:
            yield ".".join((*above, str(key))), cell


def _steps(node: Any, path: str) -> list[tuple[Any, str | None]]:
    first, _, rest = path.partition(".")
    if isinstance(node, LISTS):
        if first.removeprefix("-").isdecimal():
            is_there = -len(node) <= int(first) < len(node)
            return [(list(node)[int(first)], rest or None)] if is_there else []
        return [(member, (rest or None) if first == EVERY_KEY else path) for member in node]
    if not isinstance(node, Mapping):
        return []
    if path in node:
        return [(node[path], None)]
    if first in node:
        return [(node[first], rest or None)]
    if first == EVERY_KEY:
        return [(cell, rest or None) for cell in node.values()]
    tails = ((cell, after(str(key), path)) for key, cell in node.items())
    return [(cell, tail or None) for cell, tail in tails if tail is not None][:1]
