"""Gives clients from before 2026 what a session would, while any replica can answer any request.

The SDK's stateless mode forgets their capabilities, cannot notify them, and never cancels their
requests. So they get a session id that is stored nowhere, and holds the one capability we need.
"""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress

import anyio
from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult
from mcp_types import INTERNAL_ERROR
from sse_starlette import EventSourceResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .context import Context
from .errors import is_modern
from .list_changes import ListChanges
from .wire import offers_rich_values, with_inline_values

_SESSION_HEADER = "mcp-session-id"
_NEW_SESSION = "typeahead.session"
_RICH = "rich-"
# Most requests are answered sooner, and are spared the task that watches their connection.
_WATCH_AFTER = 0.05
MAX_LISTENERS = 1024


class LegacyRequests:
    """An SDK middleware."""

    def __init__(self) -> None:
        self._running: dict[tuple[str, str], anyio.CancelScope] = {}

    async def __call__(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        request = ctx.request
        if is_modern(ctx.protocol_version) or not isinstance(request, Request):
            return await call_next(ctx)
        session, params = request.headers.get(_SESSION_HEADER, ""), ctx.params or {}
        if ctx.method == "initialize":
            prefix = _RICH if offers_rich_values(params.get("capabilities")) else ""
            request.scope[_NEW_SESSION] = prefix + secrets.token_urlsafe(16)
        elif ctx.method == "notifications/cancelled":
            if session and (running := self._running.get((session, str(params.get("requestId"))))):
                running.cancel()
        elif ctx.request_id is not None:
            result = await self._cancellable(ctx, call_next, request, session)
            if session.startswith(_RICH) and isinstance(result, dict):
                return with_inline_values(result)
            return result
        return await call_next(ctx)

    async def _cancellable(
        self, ctx: Context, call_next: CallNext, request: Request, session: str
    ) -> HandlerResult:
        key, watchers = (session, str(ctx.request_id)), []

        async def cancel_on_disconnect() -> None:
            if (await request.receive())["type"] == "http.disconnect":
                scope.cancel()

        timer = asyncio.get_running_loop().call_later(
            _WATCH_AFTER, lambda: watchers.append(asyncio.create_task(cancel_on_disconnect()))
        )
        with anyio.CancelScope() as scope:
            self._running[key] = scope
            try:
                return await call_next(ctx)
            finally:
                self._running.pop(key, None)
                timer.cancel()
                for watcher in watchers:
                    watcher.cancel()
        raise MCPError(INTERNAL_ERROR, "the request was cancelled")


class LegacySessions:
    """ASGI, around the SDK's endpoint: sends the session id, and streams list changes on GET."""

    def __init__(self, endpoint: ASGIApp, changes: ListChanges) -> None:
        self._endpoint = endpoint
        self._changes = changes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        listens = (
            scope["method"] == "GET"
            and _SESSION_HEADER in Headers(scope=scope)
            and len(self._changes.legacy_clients) < MAX_LISTENERS
        )
        replaced = False

        async def amend(message: Message) -> None:
            nonlocal replaced
            if message["type"] == "http.response.start":
                # The SDK says 405 only once the request has passed its Host and Origin checks.
                replaced = listens and message["status"] == 405
                if _NEW_SESSION in scope:
                    MutableHeaders(scope=message)[_SESSION_HEADER] = scope[_NEW_SESSION]
            if not replaced:
                await send(message)

        await self._endpoint(scope, receive, amend)
        if replaced:
            await EventSourceResponse(self._notifications())(scope, receive, send)

    async def _notifications(self) -> AsyncIterator[dict[str, str]]:
        methods = asyncio.Queue[str](maxsize=16)

        async def notify(method: str) -> None:
            with suppress(asyncio.QueueFull):  # those that wait already say the same
                methods.put_nowait(method)

        self._changes.legacy_clients.add(notify)
        try:
            while True:
                notification = {"jsonrpc": "2.0", "method": await methods.get()}
                yield {"event": "message", "data": json.dumps(notification)}
        finally:
            self._changes.legacy_clients.discard(notify)
