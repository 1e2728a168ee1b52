"""Gathers what stands beside a reply's rows, as names with plain values."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

from mcp_typeahead.origins.records.paths import EVERY_KEY, after

_MOST_NODES = 20_000
_MOST_MEMBERS = 100  # of a list that is not the rows
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PIECE = (
    "has|is|next|more|pages?|total|count|cursor|token|link|url|last|num|found|results?|rows|items"
    "|records|max|size|per|start|index|err(?:or)?|code|msg|timed|out"
)
_NAME_AND_VALUE = re.compile(r"""([A-Za-z][\w .-]{0,40})["']?[:=] *["']?(\d+(?!\S)|[^\n"',}]*)""")
_NOTHING = {"", "0", "-1", "null", "none", "nil", "false", "no"}


@lru_cache(maxsize=1024)
def words_in(name: str) -> frozenset[str]:
    """`NextToken`, `next-token`, `NEXT_TOKEN` and `nexttoken` have the same words."""
    words = set[str]()
    for word in map(str.lower, _WORD.findall(name[:100])):
        is_run_together = re.fullmatch(f"(?:{_PIECE})+", word)
        words.update(re.findall(_PIECE, word) if is_run_together else [word])
    return frozenset(words)


@dataclass(frozen=True)
class Fact:
    path: tuple[str, ...]
    value: Any
    shared: int = 0  # how many of the path's first names also lead to the rows

    @property
    def name(self) -> str:
        """Safe to print."""
        return re.sub(r"[^\w.@$ -]", "?", ".".join(self.path))[:80]

    @property
    def words(self) -> frozenset[str]:
        """In `total.value` or `cursor.href`, the outer name tells what it is."""
        own = words_in(self.path[-1])
        if len(self.path) > 1 and own <= {"value", "href", "url", "uri", "link", "id"}:
            return words_in(self.path[-2])
        return own

    @property
    def all_words(self) -> frozenset[str]:
        return frozenset[str]().union(*map(words_in, self.path[self.shared :]))

    @property
    def text(self) -> str:
        return str(self.value).strip().lower()

    @property
    def is_set(self) -> bool:
        return self.text not in _NOTHING

    @property
    def flag(self) -> bool | None:
        return {"true": True, "yes": True, "false": False, "no": False}.get(self.text)

    @property
    def number(self) -> int | None:
        return int(self.text) if re.fullmatch(r"[0-9]{1,18}", self.text) else None


def facts_in_data(data: Any, rows: str | None) -> Iterator[Fact]:
    """All that lies outside the path `rows`, from the top down. With None, there are no rows."""
    waiting = deque[tuple[Any, tuple[str, ...], str | None, int]]([(data, (), rows, 0)])
    for _ in range(_MOST_NODES):
        if not waiting:
            return
        node, path, to_rows, shared = waiting.popleft()
        if to_rows == "":
            continue
        if isinstance(node, dict):
            for key, child in islice(node.items(), _MOST_NODES):
                rest = _after(str(key), to_rows)
                waiting.append((child, (*path, str(key)), rest, shared + (rest is not None)))
        elif isinstance(node, list):
            members = node if to_rows else _without_other_rows(node, path)
            waiting += ((each, path, to_rows, shared) for each in members[:_MOST_NODES])
        elif path and to_rows is None:
            yield Fact(path, node, shared)
        if len(waiting) > 2 * _MOST_NODES:
            waiting = deque(islice(waiting, _MOST_NODES))


def facts_in_text(text: str) -> Iterator[Fact]:
    """Such as the line `Next cursor: abc`."""
    for name, value in _NAME_AND_VALUE.findall(text):
        yield Fact((name.strip(),), value)


def _after(key: str, path: str | None) -> str | None:
    if path is None:
        return None
    first, _, rest = path.partition(".")
    return rest if first == EVERY_KEY else after(key, path)


def _without_other_rows(members: list[Any], path: tuple[str, ...]) -> list[Any]:
    """A list beside the rows may hold links or errors. Or it holds rows of another kind."""
    if path and words_in(path[-1]) & {"error", "errors", "failed", "failures"}:
        return members[:_MOST_MEMBERS]
    kept: list[Any] = []
    for member in members[:_MOST_MEMBERS]:
        if not isinstance(member, dict):
            kept.append(member)
        elif relation := member.get("rel") or member.get("relation"):
            kept.append({str(relation): member.get("href") or member.get("url")})
        elif len(members) == 1 and not member.keys() & {"id", "name", "key", "value"}:
            kept.append(member)
    return kept
