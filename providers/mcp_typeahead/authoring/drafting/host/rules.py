"""The draft's text: its sources, one rule for all tools, and that rule's exceptions."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from mcp_typeahead.authoring.drafting.writing import mapping, scalar

from .guards import Guards
from .shapes import CODES, IDS, NAMES, PATTERNS, Column
from .tools import Tool

_WIDTH = 100
Entries = dict[str, dict[str, Any]]  # by argument; an empty one is free text


def lines_of(guards: Guards, tools: Sequence[Tool]) -> list[str]:
    if not guards.tools:
        return []
    lines = ["sources:"]
    for column, name in guards.sources.items():
        keys = column.of.keys | {"get": column.of.gets.get(column.path)} | _columns(column)
        lines += [f"  {name}:", *(f"    {k}: {_flow(v)}" for k, v in keys.items() if v)]
    common = _common(guards, tools)
    lines += ["tools:", *_rule("*", common)]
    for tool in tools:
        entries = guards.tools.get(tool.name, {})
        freed: Entries = {path: {} for path in common if path in tool.paths}
        own = {p: entry for p, entry in (freed | entries).items() if entry != common.get(p)}
        lines += _rule(tool.name, own)
    return lines


def _common(guards: Guards, tools: Sequence[Tool]) -> Entries:
    """The guards that most tools with such an argument have."""
    common: Entries = {}
    for path in dict.fromkeys(path for entries in guards.tools.values() for path in entries):
        having = [guards.tools.get(t.name, {}).get(path, {}) for t in tools if path in t.paths]
        written, count = Counter(map(json.dumps, having)).most_common(1)[0]
        entry = json.loads(written)
        # A tool's own entry inherits the rule's other keys, if it has the same source.
        alike = [each for each in having if each.get("source") == entry.get("source")]
        fits = all(entry.keys() <= each.keys() for each in alike) and "bind" not in entry
        if entry and fits and count > 1 and 2 * count > len(having) and path not in guards.vague:
            common[path] = entry
    for entries in guards.tools.values():
        for path, entry in entries.items():
            if entry and entry == common.get(path):
                parents = guards.parents[entry["source"]]
                common = {p: {} for p in parents if p in entries and p not in common} | common
    return common


def _rule(tool: str, entries: Entries) -> list[str]:
    if not entries:
        return []
    key = scalar(tool).replace("$${", "${")  # keys have no variables
    short = {p: e["source"] if list(e) == ["source"] else e or None for p, e in entries.items()}
    line = f"  {key}: {_flow({'arguments': short})}"
    if len(line) <= _WIDTH:
        return [line]
    written = [f"      {scalar(path)}: {_flow(entry)}".rstrip() for path, entry in short.items()]
    return [f"  {key}:", "    arguments:", *written]


def _columns(value: Column) -> dict[str, Any]:
    """What the host takes beside the value must resolve, or a valid call would be refused."""
    others = [c for c in value.of.columns if c != value and not c.is_decimal]
    names = [c.path for c in others if c.kind in NAMES and value.kind not in NAMES]
    codes = [c.path for c in others if c.kind in CODES]
    taken = value.of.also_taken.get(value.path, [])
    if not names and not codes and value.kind not in NAMES and not value.is_human_text:
        names = [c.path for c in others if c.is_human_text and not c.is_reference]
    if not names and (value.kind in IDS or value.is_decimal):
        names = codes[:1] or [c.path for c in others if not c.kind and not c.is_reference]
    title = names[0] if names else None
    aliases = [path for path in dict.fromkeys([*codes, *taken]) if path != title]
    path = None if value.path == "value" else value.path
    return {"value": path, "title": title, "aliases": aliases}


def _flow(data: Any) -> str:
    if isinstance(data, dict):
        return mapping([f"{scalar(k)}: {_flow(v)}" for k, v in data.items() if v not in ({}, [])])
    if isinstance(data, list):
        return f"[{', '.join(map(_flow, data))}]"
    if isinstance(data, str):
        return f"'{data}'" if data in PATTERNS else scalar(data)
    return "" if data is None else json.dumps(data)
