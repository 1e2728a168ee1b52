"""Adds completions to a server in this process, as one SDK middleware."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any, cast

from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult
from mcp.shared.inbound import mcp_param_headers, x_mcp_header_map
from starlette.datastructures import MutableHeaders
from starlette.requests import Request

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.context import Context, as_json, caller_of, request_of
from mcp_typeahead.server.dispatch.proxy import Proxy
from mcp_typeahead.server.hosts.proxied import ProxiedHost, stable_meta
from mcp_typeahead.server.sdk_errors import from_sdk, to_sdk
from mcp_typeahead.server.sdk_internals import is_fastmcp, low_level_server
from mcp_typeahead.server.wire import Json, is_modern, object_at

from .identity import identity_of
from .passed import passing

LISTS_MAX_AGE = 3.0  # short, since a middleware does not see the host announce a change


def attach(host: Any, reloading: ReloadingProject, local_caller: Caller) -> None:
    server, proxy = low_level_server(host), Proxy(reloading, LISTS_MAX_AGE)
    hosts_lifespan = server.lifespan
    caller = partial(caller_of, local_caller=local_caller, settings=reloading.settings)

    async def intercept(ctx: Context, call_next: CallNext) -> HandlerResult:
        if ctx.request_id is None or not proxy.intercepts(ctx.method, ctx.params or {}):
            return await call_next(ctx)

        async def to_host(checked: Context) -> HandlerResult:
            if checked.method == "tools/call" and checked.params != ctx.params:
                checked = await _with_mirrored_arguments(checked, proxied)
            with passing(proxy, checked.method, dict(checked.params or {})):
                return await call_next(checked)

        async def ask(method: str, params: Json) -> Json:
            # Run the middleware before ours too, since it may be what hides a prompt.
            chain = call_next
            for earlier in reversed(server.middleware[: server.middleware.index(intercept)]):
                chain = partial(_through, earlier, chain)
            meta = cast(Any, ctx.meta and stable_meta(ctx.meta))
            with passing(proxy, method, params), from_sdk():
                return as_json(await chain(replace(ctx, method=method, params=params, meta=meta)))

        request = request_of(ctx, to_host, caller(ctx))
        identity = proxy, identity_of(ctx)  # one completer may be attached to several servers
        proxied = ProxiedHost(request, ask, proxy.lists, identity)
        with to_sdk():
            return await proxy.answer_for(proxied)

    @asynccontextmanager
    async def lifespan(app: Server[Any]) -> AsyncIterator[Any]:
        async with hosts_lifespan(app) as state, reloading.running():
            try:
                yield state
            finally:
                await proxy.lists.close()

    server.middleware.append(intercept)
    server.lifespan = lifespan
    if is_fastmcp(host):
        from .fastmcp import Guards, Lifespan  # an extra

        host.add_middleware(Guards(host, proxy, caller))
        host.add_provider(Lifespan(reloading))


async def _with_mirrored_arguments(ctx: Context, host: ProxiedHost) -> Context:
    """`Mcp-Param-*` headers repeat arguments, so they must follow those that we rewrote."""
    if not (isinstance(ctx.request, Request) and is_modern(ctx.protocol_version)):
        return ctx
    schema = object_at(await host.tool(host.request.params["name"]), "inputSchema")
    headers = mcp_param_headers(x_mcp_header_map(schema), object_at(ctx.params, "arguments"))
    MutableHeaders(scope=ctx.request.scope).update(headers)
    return replace(ctx, request=Request(ctx.request.scope, ctx.request.receive))


async def _through(middleware: Any, call_next: CallNext, ctx: Context) -> HandlerResult:
    result: HandlerResult = await middleware(ctx, call_next)
    return result
