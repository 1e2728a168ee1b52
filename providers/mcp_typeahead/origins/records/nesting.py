"""`rows: data.items`: finds the records inside a JSON or YAML document, while it is being read."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from mcp_typeahead.config.document import MAX_DEPTH

from .paths import EVERY_KEY, after

KEY_COLUMN = "key"
_OUTLINE_MEMBERS = 50
_OUTLINE_NODES = 200_000


class Unread(NamedTuple):
    """A list or mapping that the parser has just entered. Use up `entries`, or call `read`."""

    is_list: bool
    # Each is data, or is `Unread` and must be finished before the next. A list's keys are "".
    entries: Iterator[tuple[str, Any]]
    read: Callable[[], Any]


def lists_at(
    node: Any, path: str, key: str | None = None, depth: int = 0
) -> Iterator[Iterator[Any]]:
    """The records of each list that the path leads to. `key` is what the last `*` stood for."""
    is_list = _is_list(node)
    if not path and (is_list or key is not None):
        yield _records_in(node, key)
    elif depth > MAX_DEPTH or not path:
        _skip(node)
    else:
        first, _, rest = path.partition(".")
        for name, child in _entries(node):
            if is_list:
                yield from lists_at(child, path, key, depth + 1)
            elif first == EVERY_KEY:
                yield from lists_at(child, rest, name, depth + 1)
            elif (tail := after(name, path)) is not None:
                yield from lists_at(child, tail, key, depth + 1)
            else:
                _skip(child)


def _records_in(node: Any, key: str | None) -> Iterator[Any]:
    for member in (child for _, child in _entries(node)) if _is_list(node) else [node]:
        record = member.read() if isinstance(member, Unread) else member
        if key is None:
            yield record
        elif record is not None:
            yield {KEY_COLUMN: key} | (record if isinstance(record, dict) else {"value": record})


def row_paths(documents: Iterable[Any]) -> list[str]:
    """What `rows` could be, the likeliest first. "" stands for a list at the top."""
    scores: dict[str, tuple[bool, bool, int]] = {}
    for document in islice(documents, 1):
        outline = _outline(document, iter(range(_OUTLINE_NODES)), 0)
        for path, is_inner, members in _collections(outline, (), is_inner=False):
            score = not is_inner, any(isinstance(each, dict) for each in members), len(members)
            scores[".".join(path)] = max(score, scores.get(".".join(path), score))
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _outline(node: Any, budget: Iterator[int], depth: int) -> Any:
    """The data, with only the first members of each list and mapping."""
    if not isinstance(node, Unread | list | dict):
        return None
    kept: list[tuple[str, Any]] = []
    for key, child in _entries(node):
        if len(kept) < _OUTLINE_MEMBERS and depth < MAX_DEPTH and next(budget, None) is not None:
            kept.append((key, _outline(child, budget, depth + 1)))
        else:
            _skip(child)
    return [child for _, child in kept] if _is_list(node) else dict(kept)


def _collections(
    node: Any, path: tuple[str, ...], is_inner: bool
) -> Iterator[tuple[tuple[str, ...], bool, list[Any]]]:
    """`is_inner` is true within what could be a record."""
    if isinstance(node, list):
        yield path, is_inner, node
        for member in node:
            yield from _collections(member, path, is_inner=True)
    elif isinstance(node, dict) and _is_by_id(members := list(node.values()), path):
        yield (*path, EVERY_KEY), is_inner, members
        for member in members:
            yield from _collections(member, (*path, EVERY_KEY), is_inner=True)
    elif isinstance(node, dict):
        for key, child in node.items():
            yield from _collections(child, (*path, key), is_inner)


def _is_by_id(members: list[Any], path: tuple[str, ...]) -> bool:
    """Whether a mapping's members are all alike, as records are and fields are not."""
    if len(members) < 2 or len(set(map(type, members))) > 1:
        return False
    if isinstance(members[0], dict):
        return all(2 * len(members[0].keys() & each.keys()) > len(each) for each in members)
    return len(members) > 10 or (not path and members[0] is None)


def _is_list(node: Any) -> bool:
    return node.is_list if isinstance(node, Unread) else isinstance(node, list)


def _entries(node: Any) -> Iterable[tuple[str, Any]]:
    if isinstance(node, Unread):
        return node.entries
    if isinstance(node, list):
        return (("", member) for member in node)
    return node.items() if isinstance(node, dict) else ()


def _skip(node: Any) -> None:
    if isinstance(node, Unread):
        for _, child in node.entries:
            _skip(child)
