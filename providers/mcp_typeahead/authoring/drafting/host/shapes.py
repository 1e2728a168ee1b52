"""Where a reply has its rows, and which of their columns name them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mcp_typeahead.authoring.naming import singular, words
from mcp_typeahead.config.remote_model import FetchSpec
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.records.nesting import row_paths
from mcp_typeahead.origins.records.paths import flattened
from mcp_typeahead.origins.remote.replies import Page, Reply, unwrapped

from .tools import Tool

IDS = ("id", "uuid", "gid")
CODES = ("key", "slug", "code", "login", "username", "handle", "identifier", "number")
NAMES = ("name", "display_name", "full_name", "real_name", "title", "summary", "value")
PATTERNS = {  # each with what all lines of such a reply look like
    r"^[*+ ] (?P<value>\S+)$": r"[*+ ] \S.*",
    r"^\[[A-Z]+\] (?P<value>.+)$": r"\[[A-Z]+\] .+",
    r"^- (?P<value>.+)$": r"- [^\s:]+",
    r"^(?P<value>.+)$": r"[^\s,:]+",
}


@dataclass(eq=False)
class SampledList:
    tool: Tool
    noun: str
    keys: dict[str, Any]  # those of its source, except for the columns
    rows: list[dict[str, Any]]
    parents: dict[str, "Column | None"] = field(default_factory=dict)  # None is free text
    gets: dict[str, dict[str, Any]] = field(default_factory=dict)  # by column
    unfindable: set[str] = field(default_factory=set)  # columns that a search does not find

    def column(self, *kinds: str) -> "Column | None":
        """The first that every row has, such as `id` or `teamId` for "id"."""
        paths = {words(path): path for path in self.rows[0] if "." not in path}
        for kind in kinds:
            path = paths.get(kind) or paths.get(f"{self.noun}_{kind}")
            if path and all(type(row.get(path)) in (str, int) for row in self.rows):
                return Column(self, path, kind)
        return None

    @property
    def columns(self) -> list["Column"]:
        """Those that an argument may hold, the likeliest first."""
        return [column for kind in (*IDS, *CODES, *NAMES) if (column := self.column(kind))]


@dataclass(frozen=True)
class Column:
    of: SampledList
    path: str
    kind: str

    @property
    def texts(self) -> list[str]:
        return [str(row[self.path]) for row in self.of.rows]


def rows_of(page: Page) -> list[dict[str, Any]]:
    return [dict(flattened(r)) if isinstance(r, dict) else {"value": r} for r in page.records]


def pages_in(reply: Reply, tool: Tool) -> Iterator[tuple[dict[str, str], Page]]:
    """Each way to read rows from the reply, with the keys that say so. The likeliest is first."""
    for keys in _ways_to_read(reply, tool):
        with suppress(SourceFailure):
            page = Page(reply, FetchSpec.model_validate(keys), None, is_one_row=True)
            if page.records:
                yield keys, page


def _ways_to_read(reply: Reply, tool: Tool) -> list[dict[str, str]]:
    with suppress(SourceFailure):
        if isinstance(reply.data, dict | list):
            return [{"rows": path} if path else {} for path in _paths(reply.data, tool)]
    lines = [line for text in reply.texts for line in text.splitlines() if line.strip()]
    if lines and re.fullmatch(r"\w[\w ]*(,\w[\w ]*)+", lines[0]):
        return [{"format": "csv"}]
    fitting = [row for row, each in PATTERNS.items() if all(re.fullmatch(each, x) for x in lines)]
    # Only the marks of `git branch` show a list whatever the tool is called.
    is_a_list = tool.says_list or any(line.startswith("* ") for line in lines)
    return [{"pattern": pattern} for pattern in fitting[:1] if is_a_list]


def _paths(data: Any, tool: Tool) -> list[str]:
    """Never a list inside a row, which is only a part of some whole list."""
    data = unwrapped(data)
    if isinstance(data, list):
        return [""]
    every = row_paths([data])
    paths = [path for path in every if not any(path.startswith(f"{p}.") for p in every)]
    if named := [path for path in paths if singular(path.rpartition(".")[2]) == tool.noun]:
        return named
    if isinstance(data, dict) and data.keys() & {"id", "name"}:
        return [""] if tool.says_list else []  # a list of one row looks like that row
    return paths if tool.says_list else []
