"""Sessions for clients from before 2026, with no state, so that any replica can answer.

The SDK's stateless mode forgets their capabilities and cannot notify them. So we hand out a session
id that is stored nowhere. Its prefix says whether the client takes rich values and shows Apps.
"""

import asyncio
import json
import secrets
from collections.abc import AsyncIterator
from contextlib import suppress

from mcp.server.context import CallNext, HandlerResult
from sse_starlette import EventSourceResponse
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcp_typeahead.server.client import Client
from mcp_typeahead.server.context import CAPABILITIES, Context
from mcp_typeahead.server.dispatch.list_changes import ListChanges
from mcp_typeahead.server.wire import APPS, RICH_VALUES, Json, is_modern, list_changed, object_at

SESSION_HEADER = "mcp-session-id"
_NEW_SESSION = "typeahead.session"
_RICH, _APPS = "rich-", "apps."
MAX_LISTENERS = 1024


async def remember_capability(ctx: Context, call_next: CallNext) -> HandlerResult:
    """An SDK middleware."""
    request = ctx.request
    if is_modern(ctx.protocol_version) or not isinstance(request, Request):
        return await call_next(ctx)
    if ctx.method == "initialize":
        client = Client(capabilities=object_at(ctx.params, "capabilities"))
        prefix = _RICH if client.wants_inline_values else ""
        if client.shows_apps:
            prefix += _APPS
        request.scope[_NEW_SESSION] = prefix + secrets.token_urlsafe(16)
    session = request.headers.get(SESSION_HEADER, "")
    extensions: Json = {RICH_VALUES: {}} if session.startswith(_RICH) else {}
    if session.removeprefix(_RICH).startswith(_APPS):
        extensions[APPS] = {}
    request.scope[CAPABILITIES] = {"extensions": extensions}
    return await call_next(ctx)


class LegacySessions:
    """ASGI, around the SDK's endpoint: sends the session id, and streams list changes on GET."""

    def __init__(self, endpoint: ASGIApp, changes: ListChanges) -> None:
        self._endpoint = endpoint
        self._changes = changes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        listens = (
            scope["method"] == "GET"
            and SESSION_HEADER in Headers(scope=scope)
            and len(self._changes.clients) < MAX_LISTENERS
        )
        replaced = False

        async def amend(message: Message) -> None:
            nonlocal replaced
            if message["type"] == "http.response.start":
                # The SDK says 405 only once the request has passed its Host and Origin checks.
                replaced = listens and message["status"] == 405
                if _NEW_SESSION in scope:
                    MutableHeaders(scope=message)[SESSION_HEADER] = scope[_NEW_SESSION]
            if not replaced:
                await send(message)

        await self._endpoint(scope, receive, amend)
        if replaced:
            await EventSourceResponse(self._notifications())(scope, receive, send)

    async def _notifications(self) -> AsyncIterator[dict[str, str]]:
        changed = asyncio.Queue[str](maxsize=16)

        async def notify(list_name: str) -> None:
            with suppress(asyncio.QueueFull):  # a full queue already names every list
                changed.put_nowait(list_name)

        with self._changes.sending_to(notify):
            while True:
                yield {"event": "message", "data": json.dumps(list_changed(await changed.get()))}
