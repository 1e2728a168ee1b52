"""The guards once more, inside a FastMCP.

A server that mounts it, and transforms such as `PromptsAsTools`, reach its components
without passing the SDK's middleware. They do pass FastMCP's own.
"""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from fastmcp.exceptions import ToolError, ValidationError
from fastmcp.server.middleware import CallNext, Middleware, MiddlewareContext
from fastmcp.server.providers import Provider
from fastmcp.tools.base import InputRequiredToolResult, ToolResult
from mcp_types import CallToolResult, InputRequiredResult

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.context import Context, as_json, client_of
from mcp_typeahead.server.dispatch.proxy import Proxy
from mcp_typeahead.server.hosts.lists import LISTINGS, LONGEST_LISTING, HostLists
from mcp_typeahead.server.hosts.proxied import ProxiedHost, stable_meta
from mcp_typeahead.server.request import Request
from mcp_typeahead.server.sdk_errors import from_sdk, to_sdk
from mcp_typeahead.server.sdk_internals import fastmcp_params_changed
from mcp_typeahead.server.wire import Json, tool_error

from .identity import identity_of
from .passed import has_passed, passing

log = logging.getLogger("mcp_typeahead")

Call = MiddlewareContext[Any]
Next = CallNext[Any, Any]
Forward = Callable[[Json], Awaitable[Json]]
_OBJECT = "fastmcp"  # the key under which FastMCP's own result travels through the dispatch
_RESUMING = ("requestState", "inputResponses")
# For each list, the server's method, and a component's method that gives its entry.
_LISTS = {
    "prompts/list": ("list_prompts", "to_mcp_prompt"),
    "resources/list": ("list_resources", "to_mcp_resource"),
    "resources/templates/list": ("list_resource_templates", "to_mcp_template"),
    "tools/list": ("list_tools", "to_mcp_tool"),
}


class Lifespan(Provider):
    """Provides nothing. FastMCP runs a provider's lifespan also when the server is mounted."""

    def __init__(self, reloading: ReloadingProject) -> None:
        super().__init__()
        self._reloading = reloading

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        async with self._reloading.running():
            yield


@dataclass(eq=False)
class Guards(Middleware):
    _server: Any
    _proxy: Proxy
    _caller_of: Callable[[Context | None], Caller]

    async def _guard(self, context: Call, call_next: Next) -> Any:
        method = context.method or ""
        params = context.message.model_dump(by_alias=True, exclude_none=True, exclude={"meta"})
        if has_passed(self._proxy, method, params):
            return await call_next(context)

        async def forward(resolved: Json) -> Json:
            changed = {key: resolved[key] for key in ("arguments", "uri") if key in resolved}
            message = context.message.model_copy(update=changed)
            return {_OBJECT: await call_next(context.copy(message=message))}

        return (await self._answer(context, params, forward))[_OBJECT]

    async def _answer(self, context: Call, params: Json, forward: Forward) -> Json:
        async def to_host(resolved: Json) -> Json:
            with from_sdk():
                return await forward(resolved)

        with to_sdk():
            return await self._proxy.answer_for(self._host(context, params, to_host))

    async def on_call_tool(self, context: Call, call_next: Next) -> Any:
        params = {"name": context.message.name, "arguments": context.message.arguments}
        if has_passed(self._proxy, "tools/call", params):
            return await call_next(context)
        if not self._proxy.checks_tool(context.message.name):
            host = self._host(context, params, None)
            async with self._proxy.running_tool(host, context.message.arguments):
                return await call_next(context)
        outer = context.fastmcp_context
        if outer and _request_of(context):
            answers = (outer.input_responses or {}).items()
            params["requestState"] = outer.request_state
            params["inputResponses"] = {key: as_json(answer) for key, answer in answers}

        async def forward(resolved: Json) -> Json:
            message = context.message.model_copy(update={"arguments": resolved.get("arguments")})
            with fastmcp_params_changed({key: resolved.get(key) for key in _RESUMING}):
                result = await call_next(context.copy(message=message))
            is_asking = isinstance(result, InputRequiredToolResult)
            return as_json(result.input_required) if is_asking else {_OBJECT: result}

        result = await self._answer(context, params, forward)
        if result.get("resultType") == "input_required":
            return InputRequiredToolResult(InputRequiredResult.model_validate(result))
        return result.get(_OBJECT) or ToolResult.from_mcp_result(
            CallToolResult.model_validate(result)
        )

    async def _list(self, context: Call, call_next: Next) -> Any:
        method, components = context.method or "", await call_next(context)
        if has_passed(self._proxy, method, {}):
            return components
        listing, entries = LISTINGS[method], self._entries(method, components)
        by_name = listing.entries_in({listing.entries: entries})
        self._proxy.warn_of_mismatches(method, by_name)
        hidden = self._proxy.hidden_in(method, by_name, self._caller_of(_request_of(context)))
        pairs = zip(components, entries, strict=True)
        shown = [component for component, entry in pairs if entry[listing.name] not in hidden]
        return [await self._amended(tool) for tool in shown] if method == "tools/list" else shown

    async def _amended(self, tool: Any) -> Any:
        [entry] = self._entries("tools/list", [tool])
        entry = await self._proxy.amended_tool(entry | {"inputSchema": tool.parameters})
        return tool.model_copy(update={"parameters": entry["inputSchema"]})

    on_get_prompt = on_read_resource = _guard
    on_list_tools = on_list_prompts = on_list_resources = on_list_resource_templates = _list

    async def _call_past_guards(self, params: Json) -> Json:
        afresh = fastmcp_params_changed(dict.fromkeys(_RESUMING))
        try:
            with passing(self._proxy, "tools/call", params), afresh, from_sdk():
                result = await self._server.call_tool(params["name"], params["arguments"])
        except (ToolError, ValidationError) as error:
            return tool_error(str(error))
        if isinstance(result, InputRequiredToolResult):
            return as_json(result.input_required)
        return {
            "content": list(map(as_json, result.content)),
            "structuredContent": result.structured_content,
            "isError": result.is_error,
        }

    def _host(self, context: Call, params: Json, forward: Any) -> ProxiedHost:
        async def ask(method: str, asked: Json) -> Json:
            if method == "tools/call":
                return await self._call_past_guards(asked)
            with passing(self._proxy, method, {}), from_sdk():
                components = await getattr(self._server, _LISTS[method][0])()
            return {LISTINGS[method].entries: self._entries(method, components)}

        async def notify(_: str) -> None:
            """Only handshakes notify, and none comes this way."""

        ctx, method = _request_of(context), context.method or ""
        if ctx and not self._proxy.has_seen_requests:
            _warn_of_mounting(self._server.name)
        caller, client = self._caller_of(ctx), client_of(ctx) if ctx else Client()
        request = Request(method, params, caller, client, forward, notify, AsyncExitStack())
        # A list in this process is cheap, so it is kept for this request only.
        lists = HostLists(LONGEST_LISTING, self._proxy.warn_of_mismatches)
        # Python code that calls the server itself may act for anyone, so it shares nothing.
        identity = (self, identity_of(ctx), repr(stable_meta(ctx.meta))) if ctx else object()
        return ProxiedHost(request, ask, lists, identity)

    def _entries(self, method: str, components: Sequence[Any]) -> list[Json]:
        return [as_json(getattr(component, _LISTS[method][1])()) for component in components]


def _request_of(context: Call) -> Any:
    """None when Python code calls the server itself."""
    return context.fastmcp_context and context.fastmcp_context.request_context


@cache
def _warn_of_mounting(name: str) -> None:
    log.warning(
        '"%s" is mounted, so it is guarded but gives no completions; attach to the outer server',
        name,
    )
