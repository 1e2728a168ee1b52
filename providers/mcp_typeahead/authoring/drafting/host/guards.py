"""From sampled lists to the file's `sources` and `tools`."""

import json
import re
from collections.abc import Sequence
from typing import Any

from mcp_typeahead.authoring.drafting.writing import mapping, scalar
from mcp_typeahead.authoring.naming import free_name

from .matching import DoubtError, column_for
from .shapes import CODES, IDS, NAMES, PATTERNS, Column, SampledList
from .tools import CURSOR, QUERY, Argument, Tool

_ID = re.compile("(^|_)(id|number)s?$")
_NOT_IDS = ("me", "@me", "self", "none", "null", "all", "any", "HEAD")


class Guards:
    def __init__(self, tools: Sequence[Tool], lists: Sequence[SampledList]) -> None:
        self.sources: dict[Column, str] = {}
        self.tools: dict[str, dict[str, Any]] = {}
        self.unguarded: dict[str, list[str]] = {}  # arguments, each with any reason
        self._lists = lists
        for tool in tools:
            self._guard(tool)

    def _guard(self, tool: Tool) -> None:
        columns: dict[Argument, Column | None] = {}
        reasons: dict[Argument, str] = {}
        for argument in tool.arguments:
            try:
                columns[argument] = column_for(tool, argument, self._lists)
            except DoubtError as doubt:
                reasons[argument] = f" ({doubt})"
        entries: dict[str, Any] = {}
        for argument, column in columns.items():
            if column is None:
                continue
            try:
                parents = {name: _filler(name, column, columns) for name in column.of.parents}
            except DoubtError as doubt:
                reasons[argument] = f" ({doubt})"
                continue
            entries = dict.fromkeys(parent.path for parent in parents.values()) | entries
            more = {
                "bind": {name: a.path for name, a in parents.items() if a.path != name},
                "allow": [word for word in _NOT_IDS if word in argument.choices],
            }
            source = self._source(column)
            entries[argument.path] = {"source": source, **more} if any(more.values()) else source
        if entries:
            self.tools[tool.name] = entries
        free = [a for a in tool.arguments if not entries.get(a.path)]
        if left := [a for a in free if a in reasons or _is_worth_listing(a)]:
            self.unguarded[tool.name] = [a.path + reasons.get(a, "") for a in left]

    def _source(self, column: Column) -> str:
        wishes = [column.of.noun, f"{column.of.noun}_{column.kind}"]
        return self.sources.setdefault(column, free_name(wishes, self.sources.values()))

    def lines(self) -> list[str]:
        lines = ["sources:"]
        for column, name in self.sources.items():
            keys = column.of.keys | {"get": column.of.gets.get(column.path)} | _columns(column)
            lines += [f"  {name}:", *(f"    {k}: {_flow(v)}" for k, v in keys.items() if v)]
        lines += ["tools:"]
        for tool, entries in self.tools.items():
            key = scalar(tool).replace("$${", "${")  # keys have no variables
            lines += [f"  {key}:", "    arguments:"]
            lines += [f"      {scalar(k)}: {_flow(v)}".rstrip() for k, v in entries.items()]
        return lines if self.tools else []


def _is_worth_listing(argument: Argument) -> bool:
    if not argument.may_be_an_id or re.fullmatch(f"{QUERY}|{CURSOR}", argument.name):
        return False
    return argument.schema["type"] == "string" or bool(_ID.search(argument.name))


def _filler(parent: str, child: Column, columns: dict[Argument, Column | None]) -> Argument:
    """It must be required, since without it the list is empty and each value is refused."""
    wanted = child.of.parents[parent]
    fitting = [a for a, c in columns.items() if (c == wanted if wanted else a.name == parent)]
    if len(fitting) != 1 or not fitting[0].is_required or "." in fitting[0].path:
        raise DoubtError(f"{child.of.tool.name} needs one {parent}, which a call may not give")
    return fitting[0]


def _columns(value: Column) -> dict[str, Any]:
    title = value.of.column(*NAMES) if value.kind not in NAMES else None
    others = [c for c in value.of.columns if c != value and c.kind in CODES]
    aliases = [c.path for c in others if not any(map(str.isdecimal, c.texts))]
    if value.kind in IDS and not title and aliases:
        return {"value": value.path, "title": aliases[0], "aliases": aliases[1:]}
    path = None if value.path == "value" else value.path
    return {"value": path, "title": title and title.path, "aliases": aliases}


def _flow(data: Any) -> str:
    if isinstance(data, dict):
        return mapping([f"{scalar(k)}: {_flow(v)}" for k, v in data.items() if v not in ({}, [])])
    if isinstance(data, list):
        return f"[{', '.join(map(_flow, data))}]"
    if isinstance(data, str):
        return f"'{data}'" if data in PATTERNS else scalar(data)
    return "" if data is None else json.dumps(data)
