"""What `tools/list` tells the model about the checked arguments."""

import time
from contextlib import suppress

from mcp_typeahead.completion.graph import Argument, Ref, Rewrite
from mcp_typeahead.completion.refusal import quoted
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.config.definitions import ToolDefinition
from mcp_typeahead.errors import RequestError
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.wire import READ_ONLY, Json

from .arguments import as_json
from .hints import may_destroy
from .schemas import ArgumentSchema, ToolSchema

MAX_ENUM = 25
_ROWS = {"type": "array", "items": {"type": "object"}}


def own_entry(tool: ToolDefinition) -> Json:
    """Of a tool that we run ourselves, before `amended`."""
    properties: Json = {}
    for name, spec in tool.spec.arguments.items():
        text = {"type": spec.type}
        properties[name] = {"type": "array", "items": text} if spec.multiple else text
        if spec.description:
            properties[name]["description"] = spec.description
    required = [name for name, spec in tool.spec.arguments.items() if spec.required]
    schema = {"type": "object", "properties": properties}
    return {
        "name": tool.name,
        **tool.spec.model_dump(include={"title", "description"}, exclude_none=True),
        "inputSchema": schema | ({"required": required} if required else {}),
        "outputSchema": {"type": "object", "properties": {"rows": _ROWS}, "required": ["rows"]},
        "annotations": READ_ONLY,
    }


async def amended(project: Project, ref: Ref, entry: Json) -> Json:
    """The input schema of a tool's entry."""
    schema = ToolSchema(entry.get("inputSchema"))
    for argument in ref.arguments.values():
        if argument.source and (expected := schema.argument(argument.name)).is_declared:
            enum = await _enum(project, argument, expected)
            note = _note(
                argument, _takes_names(argument, ref.rewrite_of(argument, may_destroy(entry)))
            )
            schema = schema.accepting_names(expected, "" if enum else note, enum)
    return schema.root


def _takes_names(argument: Argument, rewrite: Rewrite) -> bool:
    assert argument.source
    if rewrite is Rewrite.NAMES:
        return argument.source.has_names or argument.source.is_handler
    return rewrite is Rewrite.ALL


def _note(argument: Argument, takes_names: bool) -> str:
    note = "A name will do: it is looked up"
    if not takes_names:
        note = "Send an exact value: it is looked up"
    if parents := argument.parent_arguments.values():
        note += f" under {' and '.join(parents)}"
    note += ", and an unknown one is refused." if argument.strict else "."
    if argument.allow:
        note += f" Also taken as they are: {', '.join(map(quoted, argument.allow))}."
    return note


async def _enum(project: Project, argument: Argument, expected: ArgumentSchema) -> list[str] | None:
    """All values of a short, plain list."""
    assert argument.source
    source, is_array = project.config.sources.get(argument.source.name), "array" in expected.types
    if not (source and source.spec.values and argument.strict) or source.outline.parents:
        return None
    if source.spec.levels or source.spec.names:
        return None
    if argument.allow or (argument.separator and not is_array):
        return None
    scope = Scope({}, time.monotonic() + source.outline.longest_wait)
    items = (await project.catalog.sources[source.name].suggest("", scope)).items
    if len(items) > MAX_ENUM or any(item.title for item in items):
        return None
    types = expected.item_types if is_array else expected.types
    with suppress(RequestError):
        typed = {i.value: as_json(i.value, types, argument.name, i.value) for i in items}
        return [
            text for text, value in typed.items() if not expected.enum or value in expected.enum
        ]
    return None
