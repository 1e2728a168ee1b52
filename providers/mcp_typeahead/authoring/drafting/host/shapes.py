"""Where a reply has its rows, and which of their columns name them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from mcp_typeahead.authoring.naming import singular, words
from mcp_typeahead.config.remote_model import TEXT, FetchSpec
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.records.nesting import row_paths
from mcp_typeahead.origins.records.paths import flattened
from mcp_typeahead.origins.remote.replies import Page, Reply, unwrapped

from .tools import Tool, share_a_stem

IDS = ("id", "uid", "uuid", "gid")
CODES = ("key", "slug", "code", "login", "username", "handle", "identifier", "number")
NAMES = ("name", "display_name", "full_name", "real_name", "title", "summary", "value")
PATTERNS = {  # each with what all lines of such a reply look like
    r"^[*+ ] (?P<value>\S+)$": r"[*+ ] \S.*",
    r"^\[[A-Z]+\] (?P<value>.+)$": r"\[[A-Z]+\] .+",
    r"^- (?P<value>.+)$": r"- [^\s:]+",
    r"^(?P<value>.+)$": r"[^\s,:]+",
}
_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?")  # an invented one would fail by its form alone
_CODE = re.compile(r"[a-z.-]+|[A-Z.-]+|\S*[\d_/@]\S*|[\W\d]+")
_MOST_COLUMNS = 5
_MOST_LISTS = 4  # in one reply


@dataclass(eq=False)
class SampledList:
    tool: Tool
    noun: str
    keys: dict[str, Any]  # those of its source, except for the columns
    rows: list[dict[str, Any]]
    parents: dict[str, "Column | None"] = field(default_factory=dict)  # None is free text
    filling: dict[str, Any] = field(default_factory=dict)  # the parents' values for these rows
    doubt: str | None = None  # why it may not be whole
    gets: dict[str, dict[str, Any]] = field(default_factory=dict)  # by column
    searchable: set[str] = field(default_factory=set)  # columns by which a search finds a row
    also_taken: dict[str, list[str]] = field(default_factory=dict)  # in a column's place

    @property
    def searches(self) -> bool:
        return f":{TEXT}" in self.keys["with"].values()

    @property
    def shape(self) -> dict[str, Any]:
        """The keys that say how to read a reply."""
        return {k: v for k, v in self.keys.items() if k in ("rows", "pattern", "format")}

    @property
    def words(self) -> list[str]:
        """By which the host calls the rows."""
        holder = words(self.keys.get("rows", "")).split("_")
        return [w for w in (self.tool.words if self.noun or not holder[0] else []) + holder if w]

    def column(self, *kinds: str) -> "Column | None":
        return next((c for kind in kinds for c in self.columns if c.kind == kind), None)

    def replace_rows(self, rows: list[dict[str, Any]]) -> None:
        self.rows = rows
        vars(self).pop("columns", None)

    @cached_property
    def columns(self) -> list["Column"]:
        """Those that tell the rows apart, so that an argument may hold them. Likeliest first."""
        kinds = (*IDS, *CODES, *NAMES, "")
        columns = []
        for path in self.rows[0]:
            name = words(path).removeprefix(f"{self.noun}_")
            kind = name if name in kinds else ""
            cells = [row.get(path) for row in self.rows]
            if not all(type(cell) in (str, int) and 0 < len(str(cell)) < 200 for cell in cells):
                continue
            is_a_size = self.keys.get("rows") == "*" and path == "value"
            if is_a_size or _DATE.fullmatch(str(cells[0])):
                continue
            if kind or len(set(cells)) == len(cells):
                columns.append(Column(self, path, kind))
        columns.sort(key=lambda column: (kinds.index(column.kind), "." in column.path))
        return columns[:_MOST_COLUMNS]


@dataclass(frozen=True)
class Column:
    of: SampledList
    path: str
    kind: str  # its English name, if it is a usual one

    @cached_property
    def texts(self) -> list[str]:
        return [str(row[self.path]) for row in self.of.rows]

    @cached_property
    def is_decimal(self) -> bool:
        return all(map(str.isdecimal, self.texts))

    @property
    def is_human_text(self) -> bool:
        """Whether most cells read like "Чайник" or "Ann Lee", and not like `msk` or `A-100`."""
        codes = [text for text in self.texts if _CODE.fullmatch(text)]
        return 2 * len(codes) < len(self.texts)

    @property
    def is_reference(self) -> bool:
        """As `team_id` in a list of projects, which need not have every team."""
        parts = words(self.path).split("_")
        return len(parts) > 1 and bool(set(parts) & set(IDS)) and not self.is_own

    @property
    def is_own(self) -> bool:
        """Whether it names its row, as far as its name and place tell."""
        parts = words(self.path).split("_")
        if self.kind or share_a_stem(parts, self.of.words):
            return True
        return self.path == next(iter(self.of.rows[0])) and not self.of.column(*IDS)

    def why_unfit(self) -> str | None:
        """Why a guard would refuse a value that is right."""
        if self.path in self.of.gets or self.path in self.of.searchable:
            return None
        if self.of.searches:
            return f"{self.of.tool.name} cannot find a row by its {self.path}"
        if self.of.doubt:
            return f"{self.of.tool.name} may leave rows out: {self.of.doubt.partition(';')[0]}"
        return None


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
    is_a_list = tool.says_list or len(lines) > 1 or any(line.startswith("* ") for line in lines)
    return [{"pattern": pattern} for pattern in fitting[:1] if is_a_list]


def _paths(data: Any, tool: Tool) -> list[str]:
    """Never a list inside a row, which is only a part of some whole list."""
    data = unwrapped(data)
    if isinstance(data, list):
        return [""]
    every = row_paths([data])
    paths = [path for path in every if not any(path.startswith(f"{p}.") for p in every)]
    paths.sort(key=lambda path: singular(path.rpartition(".")[2]) != tool.noun)
    if isinstance(data, dict) and data.keys() & {"id", "name"}:
        if tool.says_list:
            return [""]  # a list of one row looks like that row
        return [path for path in paths if "*" not in path][:_MOST_LISTS]
    if not paths and len({type(cell) for cell in data.values()}) == 1:
        return ["*"] if tool.says_list or not tool.required else []  # the keys are the rows
    return paths[:_MOST_LISTS]
