"""Stops a request's work when its HTTP client cancels it or goes away.

The SDK's stateless mode does that only for clients of 2026, and by a task for every request, which
costs a third of the throughput.
"""

import asyncio
from contextlib import ExitStack

import anyio
from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult
from mcp_types import INTERNAL_ERROR
from starlette.requests import Request

from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.server.context import Context

from .legacy_sessions import SESSION_HEADER

# Most requests finish sooner than this, and so need no task to watch their connection.
_WATCH_AFTER = 0.05


class CancelAbandoned:
    """An SDK middleware."""

    def __init__(self) -> None:
        self._running: dict[tuple[str, str], anyio.CancelScope] = {}
        self._watching = BackgroundTasks("a request's connection")

    async def __call__(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        request = ctx.request
        # The SDK already ends a listen stream when its client leaves.
        if not isinstance(request, Request) or ctx.method == "subscriptions/listen":
            return await call_next(ctx)
        session = request.headers.get(SESSION_HEADER, "")
        if ctx.request_id is not None:
            return await self._cancellable(ctx, call_next, request, session)
        if ctx.method == "notifications/cancelled" and session:
            key = (session, str((ctx.params or {}).get("requestId")))
            if running := self._running.get(key):
                running.cancel()
        return await call_next(ctx)

    async def _cancellable(
        self, ctx: Context, call_next: CallNext, request: Request, session: str
    ) -> HandlerResult:
        key = (session, str(ctx.request_id))

        async def cancel_on_disconnect() -> None:
            if (await request.receive())["type"] == "http.disconnect":
                scope.cancel()

        def start_watching() -> None:
            cleanup.callback(self._watching.start(cancel_on_disconnect()).cancel)

        with anyio.CancelScope() as scope, ExitStack() as cleanup:
            self._running[key] = scope
            cleanup.callback(self._running.pop, key, None)
            timer = asyncio.get_running_loop().call_later(_WATCH_AFTER, start_watching)
            cleanup.callback(timer.cancel)
            return await call_next(ctx)
        raise MCPError(INTERNAL_ERROR, "the request was cancelled")
