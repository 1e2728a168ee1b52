"""Asks the host, and puts the draft together."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcp_typeahead.authoring.drafting.writing import comment_lines
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.remote_model import HostSpec
from mcp_typeahead.errors import RequestError, remedy
from mcp_typeahead.server.connections.connecting import connected

from .guards import Guards
from .ready import ready_draft
from .sampling import Sampler
from .tools import Tool, described


@dataclass
class HostDraft:
    lines: list[str]  # all but `host`
    summary: str
    notes: list[str]  # they are in the lines too


async def draft_from_host(spec: HostSpec, named: Sequence[str]) -> HostDraft:
    """`named` are the tools that may be called, though they are not marked read-only."""
    async with connected(spec, Path.cwd()) as host:
        if not named and (ready := await ready_draft(host, spec)):
            return HostDraft(ready.lines, ready.summary, ready.notes)
        tools = described(list(host.lists["tools/list"].values()))
        readers = _readers(tools, named)
        sampler = Sampler(readers, Caller(host=host), spec.command or [])
        await sampler.sample()
    guards = Guards(tools, sampler.lists)
    notes = [f"Not guarded in {tool}: {', '.join(left)}" for tool, left in guards.unguarded.items()]
    notes += [f"No source from {tool}: {reason}" for tool, reason in sampler.failures.items()]
    unmarked = [t for t in tools if t.verbs & {"list", "search", "get"} and not t.writes]
    if names := ",".join(tool.name for tool in unmarked if tool not in readers):
        notes.append(f"Not marked read-only, so not called. If they only read, add --tools {names}")
    return HostDraft(
        [*guards.lines(), *(line for note in notes for line in comment_lines(note))],
        f"Sources: {len(guards.sources)}. Guarded tools: {len(guards.tools)}.",
        notes,
    )


def _readers(tools: Sequence[Tool], named: Sequence[str]) -> list[Tool]:
    by_name = {tool.name: tool for tool in tools}
    for name in named:
        if name not in by_name:
            raise RequestError(f'the host has no tool "{name}"; {remedy(name, by_name)}')
        if by_name[name].writes:
            raise RequestError(f'by its name, "{name}" may write; take it out of --tools')
    return [t for t in tools if (t.is_marked_read_only or t.name in named) and not t.writes]
