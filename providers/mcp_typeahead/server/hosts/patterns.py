"""Fits the file's patterns to the tools that a host lists."""

from collections.abc import Iterator
from dataclasses import replace

from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.config.definitions import ToolRule
from mcp_typeahead.config.mistakes import Mistake
from mcp_typeahead.config.tool_rules import FittedTool
from mcp_typeahead.errors import remedy
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.tools.schemas import ToolSchema, schema_of
from mcp_typeahead.server.wire import Json, object_at

from .lists import Entries


def fitted_to(project: Project, entry: Json) -> FittedTool | None:
    return project.tool_rules.fitted_to(entry["name"], schema_of(entry).declares)


def meet_tool(project: Project, entry: Json) -> Ref | None:
    """Puts its ref into the catalog, for the arguments that it has now. None if it has no rules."""
    refs, key = project.catalog.refs, (RefKind.TOOL, entry["name"])
    if (fitted := fitted_to(project, entry)) is None:
        return refs.get(key)
    ref = _with_registered_handlers(fitted.definition.ref, refs.get(key), project)
    if ref.by_pattern and not (ref.reaching_sources or ref.scopes or fitted.mistakes):
        refs.pop(key, None)
        return None
    refs[key] = ref
    return ref


def meet_tools(project: Project, entries: Entries) -> None:
    for entry in entries.values() if project.tool_rules.patterns else ():
        meet_tool(project, entry)


def _with_registered_handlers(ref: Ref, earlier: Ref | None, project: Project) -> Ref:
    if earlier is None:
        return ref
    handled = {
        name: argument
        for name, argument in earlier.arguments.items()
        if argument.source and argument.source.name not in project.config.sources
    }
    if not handled:
        return ref
    return replace(
        ref, arguments={**earlier.arguments, **ref.arguments, **handled}, by_pattern=False
    )


def unfit_patterns(project: Project, entries: Entries) -> Iterator[Mistake]:
    """Those that fit no tool, and their arguments that none of their tools has."""
    for rule in project.tool_rules.patterns:
        tools = [entries[name] for name in entries if rule in project.tool_rules.patterns_for(name)]
        # A package may be written for other versions of its host too.
        if not (tools or rule.package):
            yield rule.location.mistake(f'"{rule.name}" fits no tool that the host lists')
        elif not rule.package:
            yield from _unfit_arguments(
                rule, [ToolSchema(each.get("inputSchema")) for each in tools]
            )


def _unfit_arguments(rule: ToolRule, schemas: list[ToolSchema]) -> Iterator[Mistake]:
    known = dict.fromkeys(name for each in schemas for name in object_at(each.root, "properties"))
    for name, argument in rule.spec.arguments.items():
        for each in (name, *argument.unless):
            if not any(schema.declares(each) for schema in schemas):
                problem = f'no tool that "{rule.name}" fits has the argument "{each}"'
                yield rule.location.at("arguments", name).mistake(
                    f"{problem}; {remedy(each, known)}"
                )
