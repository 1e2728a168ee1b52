"""What a form puts into the conversation: a rendered prompt, or the chosen values."""

import json
from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.errors import RequestError, SourceError
from mcp_typeahead.form.outcomes import Part
from mcp_typeahead.form.service import FormService
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.hosts.base import Host, Values
from mcp_typeahead.server.hosts.mismatches import misspelt_arguments
from mcp_typeahead.server.protocol import INVALID_PARAMS, ProtocolError
from mcp_typeahead.server.tools.arguments import as_json
from mcp_typeahead.server.tools.schemas import ToolSchema
from mcp_typeahead.server.wire import Json, object_at


async def conversation_forms(project: Project, host: Host, caller: Caller) -> FormService:
    refs = await host.listed(project.catalog.visible(caller))
    offered = [_with_its_schema(ref, await host.entry(ref)) for ref in refs]
    return FormService(project, caller, offered, partial(_message, project, host))


def _with_its_schema(ref: Ref, entry: Json) -> tuple[Ref, Json]:
    """A host's tool, with its arrays as lists, and its plain arguments listed as a prompt's are."""
    if ref.kind is not RefKind.TOOL or not entry:
        return ref, entry
    schema = ToolSchema(entry.get("inputSchema"))
    ours = dict(ref.arguments)
    listed = []
    properties = object_at(schema.root, "properties")
    for name in dict.fromkeys([*ours, *properties]):
        expected = schema.argument(name)
        if name in ours and "array" in expected.types:
            ours[name] = replace(ours[name], separator=ours[name].separator or ",")
        if name in ours or not expected.types & {"array", "object"}:
            description = object_at(properties, name).get("description")
            listed.append(
                {"name": name, "required": expected.is_required, "description": description}
            )
    return replace(ref, arguments=ours), {**entry, "arguments": listed}


async def _message(
    project: Project, host: Host, resolved: Resolved, hosts_own: Values
) -> list[Part]:
    """A form never runs a tool: the model does, with whatever approval the client asks for."""
    ref = resolved.ref
    host.check_guards(ref, resolved)
    for problem in misspelt_arguments(project, ref, await host.entry(ref)):
        raise RequestError(problem)
    if ref.kind is RefKind.PROMPT:
        return await _prompt(host, resolved, hosts_own)
    if ref.kind is RefKind.RESOURCE:
        uri = project.config.resources[ref.name].uri_of(hosts_own | resolved.texts)
        return [Part(None, f"Use the resource {uri}")]
    schema = ToolSchema((await host.entry(ref)).get("inputSchema"))
    others = {
        name: as_json(text, schema.argument(name).types, name, sent=text)
        for name, text in hosts_own.items()
    }
    arguments = json.dumps(resolved.values | others, ensure_ascii=False)
    return [Part(None, f"Call the tool {ref.name} with these arguments: {arguments}")]


async def _prompt(host: Host, resolved: Resolved, hosts_own: Values) -> list[Part]:
    from mcp_types import GetPromptResult, TextContent  # slow to import

    ref = resolved.ref
    try:
        messages = GetPromptResult.model_validate(
            await host.render_prompt(ref.name, resolved, hosts_own)
        ).messages
    except ProtocolError as error:
        if error.code == INVALID_PARAMS:
            raise RequestError(error.message) from None
        raise SourceError(error.message) from None
    except ValidationError:
        raise SourceError(f'the host gave no messages for "{ref.name}"') from None
    texts = [Part(m.role, m.content.text) for m in messages if isinstance(m.content, TextContent)]
    if len(texts) < len(messages):
        raise RequestError(f'"{ref.name}" holds more than text, which a form cannot send')
    return texts
