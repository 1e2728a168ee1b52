"""Asks the host, and puts the draft together."""

import tempfile
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from mcp_typeahead.authoring.drafting.writing import comment_lines
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.remote_model import HostSpec
from mcp_typeahead.errors import RequestError, SourceFailure, remedy
from mcp_typeahead.printing import complain
from mcp_typeahead.server.connections.connecting import ConnectedHost, connected

from .calls import MAX_CALLS, MAX_SECONDS, Calls
from .guards import Guards
from .ready import ready_draft
from .rules import lines_of
from .sampling import Evidence, Sampler
from .tools import Tool, described

_MOST_NOTES = 5  # of each kind, so that the output fits a screen
_MOST_NAMES = 3
_LINES_OF_LOG = 15


@dataclass
class HostDraft:
    lines: list[str]  # all but `host`
    summary: str
    notes: list[str]  # they are in the lines too

    @property
    def has_guards(self) -> bool:
        return "tools:" in self.lines


async def draft_from_host(
    spec: HostSpec, named: Sequence[str], samples: Mapping[str, str] | None = None
) -> HostDraft:
    """`named` are the tools that may be called, though they are not marked read-only.

    `samples` are values for arguments that no list gives.
    """
    async with _quietly_connected(spec) as host:
        if not named and (ready := await ready_draft(host, spec)):
            return HostDraft(ready.lines, ready.summary, ready.notes)
        tools = described(list(host.lists["tools/list"].values()))
        calls = Calls(_readers(tools, named), Caller(host=host))
        _check_samples(samples or {}, tools)
        evidence = await Sampler(calls, samples or {}, spec.command or []).explore()
    guards = Guards(tools, evidence)
    doubts = [f"Not guarded, as {why}: {_some(names)}" for why, names in guards.doubts.items()]
    entries = [(t, path, e) for t, each in guards.tools.items() for path, e in each.items() if e]
    strict = [tool for tool, _, entry in entries if entry.get("strict", True)]
    loose = [f"{tool}.{path}" for tool, path, entry in entries if not entry.get("strict", True)]
    notes = doubts[:_MOST_NOTES]
    if loose:
        notes.append(f"Not strict, so an unlisted value passes: {_some(loose)}")
    notes += _what_would_help(tools, calls.readers, evidence)
    return HostDraft(
        [*lines_of(guards, tools), *(line for note in notes for line in comment_lines(note))],
        f"Sources: {len(guards.sources)}. "
        f"Guarded arguments: {len(strict)}, in {len(set(strict))} tools. "
        f"It took {calls.count} of at most {MAX_CALLS} calls.",
        notes,
    )


@asynccontextmanager
async def _quietly_connected(spec: HostSpec) -> AsyncIterator[ConnectedHost]:
    """A host logs each invented value, so its log is shown only if it fails."""
    with tempfile.TemporaryFile() as log:
        try:
            async with connected(spec, Path.cwd(), log=log) as host:
                yield host
        except SourceFailure:
            log.seek(0)
            for line in log.read().decode(errors="replace").splitlines()[-_LINES_OF_LOG:]:
                complain(line)
            raise


def _what_would_help(tools: Sequence[Tool], readers: Sequence[Tool], found: Evidence) -> list[str]:
    notes = []
    by_reason: dict[str, list[str]] = {}
    for tool, failure in found.failures.items():
        by_reason.setdefault(failure.replace(f'the tool "{tool}"', "it"), []).append(tool)
    for reason, failed in list(by_reason.items())[:_MOST_NOTES]:
        notes.append(f"No source from {_some(failed)}: {reason[:100]}")
    listers = [tool for tool in readers if tool.says_list or not tool.verbs]
    lacking = Counter(name for tool in listers for name in found.lacking.get(tool.name, ()))
    if lacking:
        options = " ".join(f"--with {name}=VALUE" for name, _ in lacking.most_common(_MOST_NAMES))
        notes.append(f"Some tools that may list need a sample. Add {options}")
    unmarked = [tool for tool in tools if tool not in readers and not tool.writes]
    if names := [
        tool.name for tool in unmarked if tool.verbs & {"list", "search", "get", "describe"}
    ]:
        listed = ",".join(names[:8])
        notes.append(
            f"Not marked read-only, so not called. If they only read, add --tools {listed}"
        )
    elif not readers:
        notes.append("No tool is marked read-only. Name those that only read with --tools")
    if found.is_cut_short:
        notes.append(f"Not all was tried: a draft stops after {MAX_CALLS} calls or {MAX_SECONDS} s")
    return notes


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + (f" and {more} more" if more > 0 else "")


def _check_samples(samples: Mapping[str, str], tools: Sequence[Tool]) -> None:
    known = {path for tool in tools for path in tool.paths}
    for name in samples:
        if name not in known:
            raise RequestError(f'no tool has the argument "{name}"; {remedy(name, known)}')


def _readers(tools: Sequence[Tool], named: Sequence[str]) -> list[Tool]:
    by_name = {tool.name: tool for tool in tools}
    for name in named:
        if name not in by_name:
            raise RequestError(f'the host has no tool "{name}"; {remedy(name, by_name)}')
        if by_name[name].writes:
            raise RequestError(f'by its name, "{name}" may write; take it out of --tools')
        by_name[name].is_vouched_for = not by_name[name].only_reads
        by_name[name].only_reads = True
    return [tool for tool in tools if tool.only_reads and not tool.writes]
