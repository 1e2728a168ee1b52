"""Answers complete, get, read and call, in the same way for `serve`, `attach` and `wrap`."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, assert_never

from pydantic import BaseModel, ValidationError

from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.errors import UnknownRefError
from mcp_typeahead.form.service import FormService
from mcp_typeahead.search.answer import NOTHING
from mcp_typeahead.server.hosts.patterns import meet_tools
from mcp_typeahead.server.protocol import INVALID_PARAMS, ProtocolError
from mcp_typeahead.server.tools.form_tool import (
    FORM,
    FORM_PAGE,
    FORM_URI,
    call_form,
    call_from_page,
    page_resource,
)
from mcp_typeahead.server.tools.lookup import LOOKUP, call_lookup
from mcp_typeahead.server.wire import (
    Json,
    completion_result,
    with_result_type,
)

from .form_targets import form_targets
from .guard import Guard
from .params import Completion, PromptRequest, ResourceRequest, ToolCall
from .resource_guard import ResourceGuard
from .tool_guard import ToolGuard

_LEGACY_RESOURCE_NOT_FOUND = -32002


@dataclass
class Dispatcher(Guard):
    """Handles one request."""

    added_tools: Collection[str] = ()  # the names of those that the `server` keys ask for

    async def complete(self, params: Completion) -> Json:
        match params.ref.type:
            case "ref/prompt":
                kind, name = RefKind.PROMPT, params.ref.name
            case "ref/resource":
                kind, name = RefKind.RESOURCE, params.ref.uri
            case _:
                assert_never(params.ref)
        catalog, asked = self.project.catalog, params.argument
        from_host = await self.host.complete(catalog.refs.get((kind, name)), asked.name)
        if from_host is not None:
            return from_host
        answer = NOTHING
        unknown_ref = self.project.config.server.unknown_ref
        if ref := catalog.find_to_complete(name, self.caller, unknown_ref, kind):
            typed = (params.context and params.context.arguments) or {}
            answer = await catalog.complete(ref, asked.name, asked.value, typed, self.caller)
        result = completion_result(answer, inline=self.client.wants_inline_values)
        return with_result_type(result, self.client.is_modern)

    async def get_prompt(self, params: PromptRequest) -> Json:
        ref, typed = (
            self.project.catalog.refs.get((RefKind.PROMPT, params.name)),
            params.arguments or {},
        )
        resolved = None
        if ref is None:
            await self.refuse_namesake(RefKind.PROMPT, params.name)
        else:
            await self.watch(ref, typed)
        if ref and not self.only_watches(ref):
            if ref.exists_for(self.caller):
                self.refuse_misspelt(self.enforced(ref), await self.host.entry(ref))
            resolved = await self.resolve(ref, typed)
        self.record.has_reached_host = True
        return await self.host.render_prompt(params.name, resolved, {})

    async def read_resource(self, params: ResourceRequest) -> Json:
        uri = params.uri
        if uri == FORM_URI and FORM in self.added_tools:
            return page_resource(self.client)
        try:
            checked_uri, match = await ResourceGuard(self).checked_uri(uri)
            self.record.has_reached_host = True
            return await self.host.read_resource(checked_uri, match)
        except UnknownRefError as error:
            code = INVALID_PARAMS if self.client.is_modern else _LEGACY_RESOURCE_NOT_FOUND
            raise ProtocolError(code, str(error), {"uri": uri}) from None

    async def call_tool(self, params: ToolCall) -> Json:
        name = params.name
        is_added = (
            name in self.added_tools and (RefKind.TOOL, name) not in self.project.catalog.refs
        )
        if is_added and not await self.host.tool(name):
            result = await self._call_added(name, params.arguments)
            return with_result_type(result, self.client.is_modern)
        return await ToolGuard(self, params, LOOKUP in self.added_tools).result()

    async def _call_added(self, name: str, sent: Any) -> Json:
        if name == LOOKUP:
            meet_tools(self.project, await self.host.entries("tools/list"))
            refs = await self.host.listed(self.project.catalog.visible(self.caller))
            return await call_lookup(self.project, refs, sent, self.caller)
        guard = Guard(self.project, self.host, self.caller, self.client)  # kept out of the journal
        targets = await form_targets(guard, in_conversation=True)
        service = FormService(self.project, self.caller, targets)
        if name == FORM_PAGE:
            return await call_from_page(service, sent)
        return await call_form(service, sent, self.client)


class Method(NamedTuple):
    params: type[BaseModel]
    handler: Callable[[Dispatcher, Any], Awaitable[Json]]

    def parse(self, params: Json) -> BaseModel | None:
        try:
            return self.params.model_validate(params, by_name=False)
        except ValidationError:
            return None


SUBSCRIBING = {"resources/subscribe", "resources/unsubscribe"}  # only another server has these
METHODS = {
    **dict.fromkeys(SUBSCRIBING, Method(ResourceRequest, Dispatcher.read_resource)),
    "completion/complete": Method(Completion, Dispatcher.complete),
    "prompts/get": Method(PromptRequest, Dispatcher.get_prompt),
    "resources/read": Method(ResourceRequest, Dispatcher.read_resource),
    "tools/call": Method(ToolCall, Dispatcher.call_tool),
}
