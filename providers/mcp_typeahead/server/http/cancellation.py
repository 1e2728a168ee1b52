"""Stops a request's work when its HTTP client cancels it or goes away.

The SDK's stateless mode does that only for clients of 2026, and by a task for every request, which
costs a third of the throughput.
"""

import asyncio
from collections.abc import Awaitable
from typing import TypeVar

import anyio
from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult
from mcp_types import INTERNAL_ERROR
from starlette.requests import Request
from starlette.types import Receive, Scope

from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.server.context import Context

from .legacy_sessions import SESSION_HEADER

# Most requests finish sooner than this, and so need no task to watch their connection.
_WATCH_AFTER = 0.05
T = TypeVar("T")


class CancelAbandoned:
    """An SDK middleware."""

    def __init__(self) -> None:
        self._running: dict[tuple[bytes, str], anyio.CancelScope] = {}
        self._watching = BackgroundTasks("a request's connection")

    async def __call__(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        request = ctx.request
        # The SDK already ends a listen stream when its client leaves.
        if not isinstance(request, Request) or ctx.method == "subscriptions/listen":
            return await call_next(ctx)
        if ctx.request_id is not None:
            return await self.run(call_next(ctx), ctx.request_id, request.scope, request.receive)
        if ctx.method == "notifications/cancelled" and (session := _session_of(request.scope)):
            key = (session, str((ctx.params or {}).get("requestId")))
            if running := self._running.get(key):
                running.cancel()
        return await call_next(ctx)

    async def run(self, work: Awaitable[T], request_id: object, http: Scope, receive: Receive) -> T:
        """Raises `MCPError` if the work was cancelled."""
        key = (_session_of(http), str(request_id))
        watcher: asyncio.Task[None] | None = None

        async def cancel_on_disconnect() -> None:
            if (await receive())["type"] == "http.disconnect":
                scope.cancel()

        def start_watching() -> None:
            nonlocal watcher
            watcher = self._watching.start(cancel_on_disconnect())

        with anyio.CancelScope() as scope:
            self._running[key] = scope
            timer = asyncio.get_running_loop().call_later(_WATCH_AFTER, start_watching)
            try:
                return await work
            finally:
                self._running.pop(key, None)
                timer.cancel()
                if watcher:
                    watcher.cancel()
        raise MCPError(INTERNAL_ERROR, "the request was cancelled")


def _session_of(http: Scope) -> bytes:
    headers: dict[bytes, bytes] = dict(http["headers"])
    return headers.get(SESSION_HEADER.encode(), b"")
