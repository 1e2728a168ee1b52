"""Adds completions to a server in this process, as one SDK middleware."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import anyio
from mcp.server import Server
from mcp.server.context import CallNext, HandlerResult
from pydantic import BaseModel

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.context import Context, caller_of, wants_inline_values
from mcp_typeahead.server.errors import is_modern
from mcp_typeahead.server.wire import Json

from .interceptor import Exchange, Interceptor, intercepted_methods


def attach(
    host: object,
    project: Callable[[], Project],
    close: Callable[[], Awaitable[None]],
    local_caller: Caller,
) -> None:
    server = _low_level_server(host)

    async def complete_for_host(ctx: Context, call_next: CallNext) -> HandlerResult:
        if ctx.request_id is None or ctx.method not in intercepted_methods(project()):
            return await call_next(ctx)

        async def forward(params: Json) -> Json:
            return _as_json(await call_next(replace(ctx, params=params)))

        async def ask(method: str, params: Json) -> Json:
            # Through the middleware before ours too, since that may be what hides a prompt.
            chain = call_next
            for earlier in reversed(
                server.middleware[: server.middleware.index(complete_for_host)]
            ):
                chain = partial(_through, earlier, chain)
            return _as_json(await chain(replace(ctx, method=method, params=params)))

        auth = project().config.server.auth
        exchange = Exchange(
            ctx.method,
            dict(ctx.params or {}),
            caller_of(ctx, local_caller, auth.claims if auth else {}),
            is_modern(ctx.protocol_version),
            wants_inline_values(ctx),
            forward,
            ask,
        )
        return await Interceptor(project(), exchange).result()

    hosts_lifespan, running = server.lifespan, 0

    @asynccontextmanager
    async def lifespan(app: Server[Any]) -> AsyncIterator[Any]:
        nonlocal running
        running += 1  # some hosts run it once for each connection
        try:
            async with hosts_lifespan(app) as state:
                project().start()
                yield state
        finally:
            running -= 1
            if not running:
                with anyio.CancelScope(shield=True):
                    await asyncio.shield(close())

    server.middleware.append(complete_for_host)
    server.lifespan = lifespan


def _low_level_server(host: object) -> Server[Any]:
    for server in (
        host,
        getattr(host, "_lowlevel_server", None),
        getattr(host, "_mcp_server", None),
    ):
        if isinstance(server, Server):
            return server
    raise TypeError(
        f"attach takes an MCPServer, a Server or a FastMCP, not a {type(host).__name__}"
    )


async def _through(middleware: Any, call_next: CallNext, ctx: Context) -> HandlerResult:
    result: HandlerResult = await middleware(ctx, call_next)
    return result


def _as_json(result: HandlerResult) -> Json:
    if isinstance(result, BaseModel):
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)
    return result or {}
