"""The MCP server of `serve`: the front end before the built-in host, on the SDK's `Server`."""

from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from importlib.metadata import version
from typing import Any, NoReturn

import mcp_types as types
from mcp import MCPError
from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult, ServerMiddleware
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.observability import telemetry
from mcp_typeahead.project.reloading import ReloadingProject

from .client import Client
from .context import Context, HttpScope, caller_in, caller_of, http_scope_of, request_of
from .dispatch.dispatcher import METHODS
from .dispatch.front_end import FrontEnd
from .hosts.builtin import BuiltinHost
from .hosts.lists import LISTINGS
from .middleware.rate_limit import RateLimit
from .middleware.replies import ensure_reply
from .middleware.tracing import trace_request
from .request import Request
from .sdk_errors import from_sdk, to_sdk
from .sdk_internals import is_initialized
from .shortcut import KEYSTROKE, Shortcut
from .wire import Json, is_modern, uncached, with_result_type


class TypeaheadServer(Server[Any]):
    def __init__(
        self,
        reloading: ReloadingProject,
        local_caller: Caller,
        default_rate: str,
        transport_middleware: Sequence[ServerMiddleware[Any]] = (),
    ) -> None:
        settings = reloading.settings
        self._reloading = reloading
        self._local_caller = local_caller
        self.front_end = FrontEnd(reloading)
        # Only holds the streams of modern clients open. The front end writes to them.
        self.listeners = ListenHandler(InMemorySubscriptionBus())
        super().__init__(
            settings.name,
            version=version("mcp-typeahead"),
            instructions=settings.instructions,
            on_subscriptions_listen=self._listen,
        )
        for method in LISTINGS:
            self.add_request_handler(method, types.PaginatedRequestParams, self._list)
        self._server_meta = {types.SERVER_INFO_META_KEY: self.server_info_stamp}
        rate = settings.rate_limit or default_rate
        self._rate_limit = None if rate == "off" else RateLimit(rate, settings)
        # This replaces the SDK's tracing: its spans quote errors, which can hold typed text.
        self._is_traced = telemetry.is_collected()
        tracing = [trace_request] if self._is_traced else []
        self.shortcut = Shortcut(self._answer_keystroke)
        self.middleware[:] = [*tracing, ensure_reply, *transport_middleware, self._answer]

    def get_capabilities(self, *arguments: Any, **options: Any) -> types.ServerCapabilities:
        capabilities = super().get_capabilities(*arguments, **options)
        if capabilities.resources:  # the SDK promises this for any server that can be listened to
            capabilities.resources.subscribe = False
        if not self.front_end.changes.offers_tools:
            capabilities.tools = None
        return capabilities

    def caller_of(self, ctx: Context) -> Caller:
        return caller_of(ctx, self._local_caller, self._reloading.settings)

    async def admit(self, ctx: Context, caller: Caller) -> None:
        """Raises `MCPError` for a request that is out of turn, or over the caller's limit."""
        with to_sdk():
            await self._count(http_scope_of(ctx), caller)
        if not is_initialized(ctx):
            problem = "Received request before initialization was complete"
            raise MCPError(types.INVALID_PARAMS, problem, "")
        if is_modern(ctx.protocol_version) and not _describes_its_client(ctx):
            raise MCPError(types.INVALID_PARAMS, "Invalid request parameters", "")

    async def _count(self, http: HttpScope, caller: Caller) -> None:
        if self._rate_limit:
            await self._rate_limit.count(http, caller)

    async def _answer(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        """A middleware, as under `attach`: the SDK refuses a handler's objects in `values`."""
        if ctx.request_id is None or ctx.method not in self.front_end.methods:
            return await call_next(ctx)
        if ctx.method.startswith("tools/") and "tools" not in self.front_end.changes.lists:
            raise MCPError(types.METHOD_NOT_FOUND, "Method not found")
        caller = self.caller_of(ctx)
        host = BuiltinHost(self._reloading.project, caller)
        request = request_of(ctx, call_next, caller)

        async def admit() -> None:
            with from_sdk():
                await self.admit(ctx, caller)

        with to_sdk():
            result = await self.front_end.answer(request, host, admit)
        if ctx.method == KEYSTROKE and not self._is_traced:
            self.shortcut.open_to(request.client, request.params, http_scope_of(ctx))
        elif ctx.method == "initialize" and not ctx.request:  # on HTTP it starts a new session
            self.shortcut.forget_clients()
        return self._finished(request, result) if ctx.method in METHODS else result

    async def _answer_keystroke(self, params: Json, client: Client, http: HttpScope) -> Json:
        caller = caller_in(http, self._local_caller, self._reloading.settings)
        host = BuiltinHost(self._reloading.project, caller)
        request = Request(
            KEYSTROKE, params, caller, client, _not_needed, _not_needed, AsyncExitStack()
        )
        with to_sdk():
            result = await self.front_end.answer(request, host, partial(self._count, http, caller))
        return self._finished(request, result)

    def _finished(self, request: Request, result: Json) -> Json:
        """Adds what the SDK would add to a handler's result."""
        if not request.client.is_modern:
            return result
        finish = uncached if request.method == "resources/read" else with_result_type
        return finish(result, True) | {"_meta": result.get("_meta", {}) | self._server_meta}

    async def _list(self, ctx: Context, _: object) -> Json:
        page = BuiltinHost(self._reloading.project, self.caller_of(ctx)).page(ctx.method)
        return uncached(page, is_modern(ctx.protocol_version))

    async def _listen(
        self, ctx: Context, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        """The SDK acknowledges all that is asked for, so take out what we never send."""
        params.notifications.resource_subscriptions = None
        if not self.front_end.changes.offers_tools:
            params.notifications.tools_list_changed = None
        return await self.listeners(ctx, params)


async def _not_needed(_: object) -> NoReturn:
    raise AssertionError("the built-in host answers a keystroke by itself")


def _describes_its_client(ctx: Context) -> bool:
    """Since 2026 each request must. The SDK leaves out of the session what is malformed."""
    if types.CLIENT_INFO_META_KEY in (ctx.meta or {}) and not ctx.session.client_params:
        return False
    return ctx.session.client_capabilities is not None
