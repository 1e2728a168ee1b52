"""Drafts from a file in `config/hosts/`, for a server whose lists cannot be found by trial."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from mcp_typeahead.authoring.check.host_names import call_problems
from mcp_typeahead.authoring.drafting.writing import comment_lines, scalar
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import fits
from mcp_typeahead.config.remote_model import FetchSpec, HostSpec, PagesSpec
from mcp_typeahead.origins.remote.tool import ToolFetcher
from mcp_typeahead.server.connections.connecting import ConnectedHost
from mcp_typeahead.server.hosts.lists import Entries
from mcp_typeahead.server.tools.schemas import ToolSchema

# A wheel carries the files in here. A checkout has them at its top.
_PACKED = Path(__file__).with_name("packed")
READY_FILES = _PACKED if _PACKED.is_dir() else Path(__file__).parents[5] / "config/hosts"

Keys = dict[str, Any]  # a mapping as the YAML has it


@dataclass
class ReadyDraft:
    lines: list[str]  # all but `host`
    summary: str
    notes: list[str]  # they are in the lines too


async def ready_draft(host: ConnectedHost, spec: HostSpec) -> ReadyDraft | None:
    """None if no file is for this host, or if nothing in it fits this version."""
    for file in sorted(READY_FILES.glob("*.yaml")):
        ready = yaml.safe_load(file.read_text(encoding="utf-8"))
        has_the_tools = set(ready["for"]["tools"]) <= host.lists["tools/list"].keys()
        if ready["for"]["name"] == host.name and has_the_tools:
            return await _draft(file.name, ready, host, spec)
    return None


async def _draft(name: str, ready: Keys, host: ConnectedHost, spec: HostSpec) -> ReadyDraft | None:
    tools, sources = host.lists["tools/list"], Keys()
    for source, keys in ready["sources"].items():
        if "folder" not in keys:
            if _can_be_called(keys, tools):
                sources[source] = keys
        elif spec.command and (folder := await _folder(keys["folder"], host)):
            sources[source] = keys | {"folder": folder.replace("${", "$${")}
    rules = dict(_fitting_rules(ready["tools"], sources, tools))
    used = {_source_of(each) for rule in rules.values() for each in _arguments(rule).values()}
    sources = {source: keys for source, keys in sources.items() if source in used}
    if not sources:
        return None
    lines = [
        *comment_lines(f"From the ready file {name}."),
        *(line for note in ready["notes"] for line in comment_lines(note)),
        "sources:",
    ]
    for source, keys in sources.items():
        lines += [f"  {source}:", *(f"    {key}: {_flow(each)}" for key, each in keys.items())]
    lines += ["tools:", *(f"  {scalar(tool)}: {_flow(rule)}" for tool, rule in rules.items())]
    summary = f"It is from the ready file {name}. Sources: {len(sources)}."
    return ReadyDraft(lines, summary, ready["notes"])


def _can_be_called(source: Keys, tools: Entries) -> bool:
    """Without its `get`, a source would refuse what its list lacks. So both must fit."""
    calls = [call for call in (source, source.get("get", {})) if "tool" in call]
    for call in calls:
        spec = FetchSpec.model_validate({"tool": call["tool"], "with": call.get("with", {})})
        if any(call_problems(spec, PagesSpec(), tools)):
            return False
    return True


async def _folder(asking: Keys, host: ConnectedHost) -> str | None:
    """The first that the host names, unless it is not on this machine, as in a container."""
    spec = FetchSpec.model_validate({"tool": asking["tool"]})
    reply = await ToolFetcher(spec).fetch({}, {}, Caller(host=host), None)
    found = re.search(asking["pattern"], "\n".join(reply.texts), re.MULTILINE)
    return found["value"] if found and Path(found["value"]).is_dir() else None


def _fitting_rules(rules: Keys, sources: Keys, tools: Entries) -> Iterator[tuple[str, Keys]]:
    """Without the tools and arguments that this version lacks, and all that relies on them."""
    for pattern, rule in rules.items():
        schemas = [ToolSchema(t.get("inputSchema")) for n, t in tools.items() if fits(n, pattern)]
        arguments = {}
        for name, argument in _arguments(rule).items():
            if not _has(schemas, name):
                continue
            conditions = argument.get("unless", {}) if isinstance(argument, dict) else {}
            source = _source_of(argument)
            can_be_checked = (
                source and source in sources and _can_be_filled(sources[source], schemas)
            )
            if can_be_checked and all(_has(schemas, other) for other in conditions):
                arguments[name] = argument
            else:
                arguments[name] = None  # free text, whatever an earlier pattern says
        if arguments:
            yield pattern, rule | {"arguments": arguments}
        elif schemas and "arguments" not in rule:
            yield pattern, rule


def _can_be_filled(source: Keys, schemas: list[ToolSchema]) -> bool:
    parents = FetchSpec.model_validate({"with": source.get("with", {})}).placeholders
    optional = source.get("depends_on", {})
    return all(parent in optional or _has(schemas, parent) for parent in parents)


def _has(schemas: list[ToolSchema], argument: str) -> bool:
    return any(schema.declares(argument) for schema in schemas)


def _arguments(rule: Keys) -> Keys:
    return dict(rule.get("arguments", {}))


def _source_of(argument: Keys | str | None) -> str | None:
    return argument.get("source") if isinstance(argument, dict) else argument


def _flow(data: object) -> str:
    """On one line. The list around it keeps PyYAML from ending the document after a scalar."""
    text = yaml.safe_dump(
        [data], default_flow_style=True, sort_keys=False, allow_unicode=True, width=math.inf
    )
    return text.strip()[1:-1]
