"""The `form` tool: the page as an MCP App, or the same in text for a client without Apps."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.completion.refusal import shortened
from mcp_typeahead.completion.resolved import Typed
from mcp_typeahead.errors import RequestError, SourceError, remedy
from mcp_typeahead.form.fields import Field, Form
from mcp_typeahead.form.page import page
from mcp_typeahead.form.requests import PageRequest, answer
from mcp_typeahead.form.service import Choice, FormService, still_to_choose
from mcp_typeahead.printing import how_many
from mcp_typeahead.search.answer import Answer, Item, shown_form
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.wire import APP_MIME_TYPE, READ_ONLY, Json, tool_error, uncached

FORM = "form"
FORM_PAGE = "form_page"  # only the page calls it; the client hides it from the model
FORM_URI = "ui://typeahead/form.html"
_SUGGESTIONS_IN_TEXT = 10
_TEXTS: TypeAdapter[Typed] = TypeAdapter(
    dict[str, str | tuple[str, ...]], config=ConfigDict(coerce_numbers_to_str=True)
)


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    ref: str
    arguments: dict[str, Any] | None = None


def form_tools(refs: Sequence[Ref], client: Client) -> list[Json]:
    purpose = (
        "Show the user a form with drop-downs, to choose the arguments of a prompt, resource or tool. "
        "Use it when the user should pick the values. The refs, and their arguments:"
    )
    labels = list(dict.fromkeys(ref.label for ref in refs))
    properties = {
        "ref": {"type": "string", **({"enum": labels} if labels else {})},
        "arguments": {"type": "object", "description": "Values or names that are known already."},
    }
    form = {
        "name": FORM,
        "description": "\n".join(
            [purpose, *(f"- {r.label}: {', '.join(r.arguments)}" for r in refs)]
        ),
        "inputSchema": {"type": "object", "properties": properties, "required": ["ref"]},
        "annotations": READ_ONLY,
        "_meta": {"ui": {"resourceUri": FORM_URI}},
    }
    for_the_page = {
        "name": FORM_PAGE,
        "description": "Answers the keystrokes of the form. Not for models.",
        "inputSchema": {"type": "object", "properties": {"action": {"type": "string"}}},
        "annotations": READ_ONLY,
        "_meta": {"ui": {"visibility": ["app"]}},
    }
    return [form, for_the_page] if client.shows_apps or client.is_forgotten else [form]


def page_resource(client: Client) -> Json:
    ui = {"csp": {"connectDomains": [], "resourceDomains": []}, "prefersBorder": True}
    content = {"uri": FORM_URI, "mimeType": APP_MIME_TYPE, "text": page("app").html}
    return uncached({"contents": [{**content, "_meta": {"ui": ui}}]}, client.is_modern)


async def call_from_page(service: FormService, sent: Any) -> Json:
    try:
        found = await answer(service, PageRequest.model_validate(sent))
    except ValidationError as error:
        return tool_error(error)
    return {"content": [], "structuredContent": found}


async def call_form(service: FormService, sent: Any, client: Client) -> Json:
    try:
        asked = _Arguments.model_validate(sent or {})
        [form] = service.describe(asked.ref)
        values = _known_values(form, asked)
        choices = await service.check(form.ref, values)
    except (ValidationError, RequestError) as error:
        return tool_error(error)
    others = ", ".join(name[:80] for name in (asked.arguments or {}) if name not in values)
    left = ""
    if others and form.kind is RefKind.TOOL:
        left = f" The form does not hold these, so add them when you call the tool: {others}."
    if client.shows_apps:
        text = f"The user now sees the form. Wait for the message that they send from it.{left}"
    else:
        fields = await _in_text(service, form, values, choices) + left
        if not client.is_forgotten:
            text = f"This client cannot show a form. Its fields:\n{fields}"
            return {"content": [{"type": "text", "text": text}]}
        text = f"If the user sees the form, wait for their message. If not, its fields:\n{fields}"
    opened = {"ref": form.ref, "arguments": values, "status": text}
    return {"content": [{"type": "text", "text": text}], "structuredContent": opened}


def _known_values(form: Form, asked: _Arguments) -> Typed:
    given, names = asked.arguments or {}, [field.name for field in form.fields]
    unknown = given.keys() - names
    if unknown and form.kind is not RefKind.TOOL:  # a tool's arrays and objects have no field
        name = unknown.pop()[:80]
        raise RequestError(f'"{form.ref}" has no argument "{name}"; {remedy(name, names)}')
    known = {name: sent for name, sent in given.items() if name in names and sent not in (None, "")}
    return _TEXTS.validate_python(
        {name: json.dumps(sent) if isinstance(sent, bool) else sent for name, sent in known.items()}
    )


async def _in_text(
    service: FormService, form: Form, values: Typed, choices: dict[str, list[Choice]]
) -> str:
    lines = []
    for field in form.fields:
        notes = [
            field.description,
            "required" if field.required else "",
            "a list" if field.multiple else "",
        ]
        about = f" ({'; '.join(filter(None, notes))})" if any(notes) else ""
        state = await _state_of(service, form, field, values, choices.get(field.name, []))
        lines.append(f"- {field.name}{about}: {state}")
    if faults := still_to_choose(form, values, choices):
        lines.append(f"Ask the user for {', '.join(faults)}, and call form again with all values.")
    else:
        try:
            parts = await service.preview(form.ref, values)
            lines += ["Nothing more is required. The form gives:", *(part.text for part in parts)]
        except (RequestError, SourceError) as error:
            lines.append(f"It is not ready: {error}")
    return "\n".join(lines)


async def _state_of(
    service: FormService, form: Form, field: Field, values: Typed, choices: list[Choice]
) -> str:
    if not field.has_source:
        given = values.get(field.name)
        return "any text" if given is None else json.dumps(given, ensure_ascii=False)
    if unset := field.waits_for(values):
        return f"choose {' and '.join(unset)} first"
    open_texts = [choice.value for choice in choices if choice.state != "known"]
    if choices and not open_texts:
        return f"set to {_quoted([Item(choice.value, choice.title) for choice in choices])}"
    text = open_texts[0] if open_texts else ""
    try:
        found, _ = await service.complete(form.ref, field.name, text, values)
    except (RequestError, SourceError) as error:
        return str(error)
    first = Answer(found.items[:_SUGGESTIONS_IN_TEXT], found.total)
    lead = "its matches are" if text else "choose from"
    offer = f"{lead} {_quoted(first.items)} ({how_many(first)})" if found.items else "no match"
    return f"{json.dumps(text, ensure_ascii=False)} is not one value; {offer}" if text else offer


def _quoted(items: Iterable[Item]) -> str:
    return ", ".join(f'"{shown_form(item.value, shortened(item.title or ""))}"' for item in items)
