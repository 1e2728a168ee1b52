"""Which of a tool's or a request's arguments are for paging."""

from collections.abc import Container, Iterator
from typing import Any

from .facts import words_in

_PAGING = {"page", "cursor", "offset", "skip", "after", "marker", "bookmark", "next"}
_PAGING |= {"continue", "continuation", "pagination", "paging", "scroll", "resume"}
_WITH_PAGING = {"token", "number", "num", "no", "index", "start", "starting", "at", "from", "key"}
_WITH_PAGING |= {"exclusive", "end", "result", "results", "item", "row", "record", "position"}
_SIZE = {"limit", "max", "size", "per", "count", "top", "first", "take"}
_WITH_SIZE = {"page", "results", "result", "items", "rows", "records", "entries", "hits", "num"}
_DEEPEST = 8


def paging_argument(schema: Any, parents: Container[str]) -> str | None:
    """An argument that takes one of the source's `parents` is a filter, whatever its name."""
    for name, details in _properties(schema):
        words = words_in(name)
        if name in parents or str(details.get("format")).startswith("date"):
            continue
        if "page" not in words and words & _PAGING:
            words -= {"id"}  # `after_id` pages, but `page_id` names a document
        if words <= _PAGING | _WITH_PAGING:
            is_a_start = words & {"start", "from"} and "integer" in str(details)
            if words & _PAGING or is_a_start or {"start", "key"} <= words:
                return name
    return None


def is_page_size(name: str) -> bool:
    words = words_in(name)
    return bool(words & _SIZE) and words <= _SIZE | _WITH_SIZE


def default_page_sizes(schema: Any) -> set[str]:
    return {str(each.get("default")) for name, each in _properties(schema) if is_page_size(name)}


def _properties(schema: Any, depth: int = 0) -> Iterator[tuple[str, dict[str, Any]]]:
    """At any depth, and in the definitions that references lead to."""
    if depth > _DEEPEST or not isinstance(schema, dict | list):
        return
    if isinstance(schema, dict) and isinstance(listed := schema.get("properties"), dict):
        yield from ((name, each) for name, each in listed.items() if isinstance(each, dict))
    for part in schema.values() if isinstance(schema, dict) else schema:
        yield from _properties(part, depth + 1)
