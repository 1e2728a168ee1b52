"""Compares the file's names with those that its `host` lists."""

from collections.abc import Iterator
from typing import Any

from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.config.mistakes import Mistake
from mcp_typeahead.config.remote_model import FetchSpec, PagesSpec
from mcp_typeahead.errors import SourceFailure, remedy
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.hosts.lists import LISTINGS, Entries
from mcp_typeahead.server.hosts.mismatches import declared_instead, mismatches
from mcp_typeahead.server.tools.hints import is_read_only
from mcp_typeahead.server.tools.schemas import ToolSchema
from mcp_typeahead.server.wire import object_at


def ref_errors(project: Project, lists: dict[str, Entries]) -> Iterator[Mistake]:
    for method in LISTINGS:
        yield from mismatches(project, method, lists[method])


def call_errors(source: SourceDefinition, tools: Entries) -> Iterator[Mistake]:
    for keys, spec, pages in _calls_of(source):
        for at, problem in call_problems(spec, pages, tools):
            yield source.mistake_for(SourceFailure(problem, key=(*keys, *at)))


def hint_warnings(source: SourceDefinition, tools: Entries) -> Iterator[Mistake]:
    for keys, spec, _ in _calls_of(source):
        if spec.tool in tools and not is_read_only(tools[spec.tool]):
            problem = (
                f'the host does not mark "{spec.tool}" as read-only; '
                "make sure that it changes nothing, since typing calls it"
            )
            yield source.mistake_for(SourceFailure(problem, key=(*keys, "tool")))


def _calls_of(source: SourceDefinition) -> Iterator[tuple[tuple[str, ...], FetchSpec, PagesSpec]]:
    spec = source.spec
    if spec.tool:
        yield (), spec, spec.pages or PagesSpec()
    if spec.get and spec.get.tool:
        yield ("get",), spec.get, PagesSpec()


def call_problems(
    spec: FetchSpec, pages: PagesSpec, tools: Entries
) -> Iterator[tuple[tuple[str, ...], str]]:
    tool = spec.tool or ""
    if tool not in tools:
        yield ("tool",), f'the host does not list the tool "{tool}"; {remedy(tool, tools)}'
        return
    schema = ToolSchema(tools[tool].get("inputSchema"))
    takes_none = schema.root.get("properties") == {} and not schema.root.get("additionalProperties")
    named = {("with", *path): ".".join(path) for path in _paths_in(spec.with_)}
    if paging_argument := pages.cursor or pages.page or pages.offset:
        named["pages",] = paging_argument
    for at, name in named.items():
        is_declared = name in object_at(schema.root, "properties")
        if not is_declared and ((others := declared_instead(schema, name)) or takes_none):
            yield at, f'the tool "{tool}" has no argument "{name}"; {remedy(name, others)}'
    counter = pages.page or pages.offset or ""
    for name in schema.root.get("required") or ():
        if name not in (*spec.with_, counter, counter.partition(".")[0]):
            yield ("with",), f'the tool "{tool}" needs the argument "{name}"; add it to `with`'


def _paths_in(data: Any, above: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    for item in data if isinstance(data, list) else [data]:
        for key, member in item.items() if isinstance(item, dict) else ():
            yield from list(_paths_in(member, (*above, key))) or [(*above, key)]
