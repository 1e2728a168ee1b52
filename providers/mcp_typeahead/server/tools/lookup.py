"""The `lookup` tool: the same answers, for a model, which cannot ask for completions."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import Argument, Ref
from mcp_typeahead.completion.keystroke import Keystroke
from mcp_typeahead.errors import (
    RequestError,
    SourceError,
    UnknownRefError,
    failing_to,
    remedy,
)
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.answer import Answer
from mcp_typeahead.server.wire import READ_ONLY, Json, completion_object, tool_error

LOOKUP = "lookup"
_TEXT = {"type": "string"}
_OUTPUT = {
    "type": "object",
    "properties": {
        "values": {
            "type": "array",
            "items": {
                "type": "object",
                "properties": {"value": _TEXT, "title": _TEXT, "description": _TEXT},
                "required": ["value"],
            },
        },
        "total": {"type": "integer"},
        "hasMore": {"type": "boolean"},
        "isNarrow": {
            "type": "boolean",
            "description": "An index is still being built. Ask again soon, as more may match.",
        },
        "unresolved": {
            "type": "array",
            "items": _TEXT,
            "description": "Parents that are no value.",
        },
    },
    "required": ["values", "hasMore"],
}


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    ref: str
    argument: str
    text: str | None = None
    context: dict[str, str | tuple[str, ...] | None] | None = None


def lookup_tool(visible: Sequence[Ref]) -> Json:
    refs = [ref for ref in visible if _completable(ref)]
    lines = [f"- {ref.label}: {'; '.join(map(_outline, _completable(ref)))}" for ref in refs]
    purpose = (
        "Find valid values for an argument of a tool or prompt, or a variable of a resource template. "
        "Gives the best 100 that match the text. The refs, and their arguments:"
    )
    arguments = [argument.name for ref in refs for argument in _completable(ref)]
    properties = {
        "ref": _one_of(
            [ref.label for ref in refs], "A prompt's name, a URI template, or tool:NAME."
        ),
        "argument": _one_of(arguments, "The argument to find values for."),
        "text": {**_TEXT, "description": "The start of a value or its name. Empty lists the best."},
        "context": {
            "type": "object",
            "additionalProperties": _TEXT,
            "description": "Values of the arguments that narrow this one.",
        },
    }
    return {
        "name": LOOKUP,
        "description": "\n".join([purpose, *lines]),
        "inputSchema": {
            "type": "object",
            "properties": properties,
            "required": ["ref", "argument"],
        },
        "outputSchema": _OUTPUT,
        "annotations": READ_ONLY,
    }


async def call_lookup(project: Project, visible: Sequence[Ref], sent: Any, caller: Caller) -> Json:
    """A failure is a result too, so that the model can read it and try again."""

    async def press() -> tuple[Keystroke, Answer]:
        text = asked.text or ""
        keystroke = await project.catalog.keystroke(ref, asked.argument, text, context, caller)
        assert keystroke
        return keystroke, keystroke.as_offered(await keystroke.matches())

    try:
        asked = _Arguments.model_validate(sent or {})
        ref = _find(visible, asked.ref, asked.argument)
        for name in (asked.context or {}).keys() - ref.arguments.keys():
            raise RequestError(f"context has an unknown name; {remedy(name[:200], ref.arguments)}")
        context = {name: text for name, text in (asked.context or {}).items() if text}
        with failing_to("complete", asked.argument, ref.name):
            keystroke, answer = await project.when_fetched(press)
    except (ValidationError, RequestError, SourceError) as error:
        return tool_error(error)
    values = [{key: text for key, text in item._asdict().items() if text} for item in answer.items]
    found = {**completion_object(answer), "values": values}
    if answer.is_narrow:
        found["isNarrow"] = True
    if unresolved := list(filter(keystroke.above.unresolved, keystroke.above.meanings)):
        found["unresolved"] = unresolved
    text = json.dumps(found, ensure_ascii=False)
    return {"content": [{"type": "text", "text": text}], "structuredContent": found}


def _find(visible: Sequence[Ref], name: str, argument: str) -> Ref:
    named = [ref for ref in visible if ref.label == name]
    if not named:
        raise UnknownRefError(f"unknown ref; {remedy(name[:200], [ref.label for ref in visible])}")
    known = {each.name: ref for ref in reversed(named) for each in _completable(ref)}
    if argument not in known:
        raise RequestError(
            f'"{name}" has no values for that argument; {remedy(argument[:200], known)}'
        )
    return known[argument]


def _completable(ref: Ref) -> list[Argument]:
    return [argument for argument in ref.arguments.values() if argument.source]


def _outline(argument: Argument) -> str:
    parents = argument.source.parents if argument.source else ()
    named = [
        f"{'narrowed by' if parent.optional else 'needs'} {argument.parent_arguments[parent.name]}"
        for parent in parents
        if parent.name in argument.parent_arguments
    ]
    return f"{argument.name} ({', '.join(named)})" if named else argument.name


def _one_of(names: list[str], description: str) -> Json:
    choices = {"enum": list(dict.fromkeys(names))} if names else {}
    return {**_TEXT, **choices, "description": description}
