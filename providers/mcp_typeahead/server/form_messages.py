"""What a form puts into the conversation: a rendered prompt, or the chosen values."""

import json
from functools import partial

from mcp import MCPError
from mcp_types import INVALID_PARAMS, GetPromptResult, TextContent
from pydantic import ValidationError

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.errors import RequestError, SourceError
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.completion.item_lists import with_lists
from mcp_typeahead.form.outcomes import Part
from mcp_typeahead.form.service import FormService
from mcp_typeahead.project.project import Project

from .host import Host, Values


async def conversation_forms(project: Project, host: Host, caller: Caller) -> FormService:
    refs = await host.listed(project.catalog.visible(caller))
    offered = [(ref, await host.entry(ref)) for ref in refs]
    return FormService(project, caller, offered, partial(_message, project, host))


async def _message(project: Project, host: Host, ref: Ref, values: Values) -> list[Part]:
    """A form never runs a tool: the model does, with whatever approval the client asks for."""
    host.check_guards(ref, {name: values[name] for name in values.keys() & ref.arguments.keys()})
    if ref.kind is RefKind.PROMPT:
        return await _prompt(host, ref, values)
    if ref.kind is RefKind.RESOURCE:
        uri = project.config.resources[ref.name].uri.expand(values)
        return [Part(None, f"Use the resource {uri}")]
    arguments = json.dumps(with_lists(ref, values), ensure_ascii=False)
    return [Part(None, f"Call the tool {ref.name} with these arguments: {arguments}")]


async def _prompt(host: Host, ref: Ref, values: Values) -> list[Part]:
    try:
        messages = GetPromptResult.model_validate(
            await host.render_prompt(ref.name, values)
        ).messages
    except MCPError as error:
        raise (RequestError if error.code == INVALID_PARAMS else SourceError)(
            error.message
        ) from None
    except ValidationError:
        raise SourceError(f'the host gave no messages for "{ref.name}"') from None
    texts = [Part(m.role, m.content.text) for m in messages if isinstance(m.content, TextContent)]
    if len(texts) < len(messages):
        raise RequestError(f'"{ref.name}" holds more than text, which a form cannot send')
    return texts
