"""Takes keystrokes in a known envelope past the SDK's endpoint. See `server/shortcut.py`."""

import mcp_types as types
from mcp import MCPError
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcp_typeahead.server.client import Client
from mcp_typeahead.server.shortcut import KEYSTROKE, Shortcut, error_reply

from .cancellation import CancelAbandoned

_LONGEST_BODY = 16 * 1024
_METHOD = KEYSTROKE.encode()


class KeystrokesFirst:
    """ASGI, behind the check of the token."""

    def __init__(self, endpoint: ASGIApp, shortcut: Shortcut, abandoned: CancelAbandoned) -> None:
        self._endpoint = endpoint
        self._shortcut = shortcut
        self._abandoned = abandoned

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST" or not _is_short(scope):
            return await self._endpoint(scope, receive, send)
        unread = [await receive()]
        request = _request_in(unread[0])
        if request and (client := self._shortcut.client_of(request, scope)):
            return await _send_json(await self._reply(request, client, scope, receive), send)

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self._endpoint(scope, receive_again, send)

    async def _reply(
        self, request: types.JSONRPCRequest, client: Client, scope: Scope, receive: Receive
    ) -> bytes:
        try:
            work = self._shortcut.reply(request, client, scope)
            return await self._abandoned.run(work, request.id, scope, receive)
        except MCPError as cancelled:
            return error_reply(request, cancelled.error)


def _is_short(scope: Scope) -> bool:
    length: bytes = dict(scope["headers"]).get(b"content-length", b"")
    return length.isdigit() and float(length) <= _LONGEST_BODY


def _request_in(message: Message) -> types.JSONRPCRequest | None:
    body = message.get("body", b"")
    if message.get("more_body") or _METHOD not in body:
        return None
    try:
        return types.JSONRPCRequest.model_validate_json(body)
    except ValueError:
        return None


async def _send_json(body: bytes, send: Send) -> None:
    headers = [(b"content-length", b"%d" % len(body)), (b"content-type", b"application/json")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": body})
