"""HTTP to a host, with what the SDK's transport lacks: new sessions, statuses and time limits."""

import asyncio
import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from uuid import uuid4

import httpx2
from mcp_types import CONNECTION_CLOSED, INTERNAL_ERROR

from mcp_typeahead.origins.remote.unreachable import making_client, why_unreachable
from mcp_typeahead.server.wire import Json, object_at

log = logging.getLogger("mcp_typeahead")
ANSWERED = "the host answered HTTP"
FAILED = "HTTP request failed"
_SESSION = "mcp-session-id"
_REVISION = "mcp-protocol-version"
_FOR_REQUESTS = httpx2.Timeout(30, read=None)  # a tool may take long, and its client can cancel it
_FOR_NOTIFICATIONS = httpx2.Timeout(3)  # all later messages wait for one
_FOR_LEAVING = httpx2.Timeout(1)
_NO_SESSION = (404, 400)  # as the protocol says, and as older SDKs answer
_SECONDS_TO_PING = 5
_SECONDS_TO_RENEW = 30
_SECONDS_BETWEEN_LISTENS = 2


class HostClient(httpx2.AsyncClient):
    def __init__(self, headers: Mapping[str, str]) -> None:
        with making_client():
            super().__init__(headers=dict(headers), timeout=_FOR_REQUESTS)
        self._handshake: httpx2.Request | None = None
        self._session = ""  # once it is renewed; the transport knows only the first
        self._renewal = asyncio.Condition()

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method == "GET" and "last-event-id" not in request.headers:
            return await self._listen(request, options)
        message = json.loads(await request.aread()) if request.method == "POST" else {}
        if not ("id" in message and "method" in message):
            limits = {"POST": _FOR_NOTIFICATIONS, "DELETE": _FOR_LEAVING}
            request.extensions["timeout"] = limits.get(request.method, _FOR_REQUESTS).as_dict()
            return await self._in_session(request, options)
        if message["method"] == "initialize":
            self._handshake, self._session = request, ""
        try:
            response = await self._in_session(request, options)
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            return _unreachable(request, message, error)
        if await self._was_turned_away(request, response) and await self._renew(request):
            response = await self._in_session(request, options)
        return await _with_status(response, message) if response.is_error else response

    async def _in_session(self, request: httpx2.Request, options: Json) -> httpx2.Response:
        if self._session and _SESSION in request.headers:
            request.headers[_SESSION] = self._session
        return await super().send(request, **options)

    async def _was_turned_away(self, request: httpx2.Request, response: httpx2.Response) -> bool:
        """Whether the host does not know the request's session, and so has not run it."""
        if _SESSION not in request.headers or response.status_code not in _NO_SESSION:
            return False
        error = await _error_in(response)
        if response.status_code == 404:
            return True
        # A 400 may also be about the request. It is about the session if a ping gets the same.
        names = ("accept", _SESSION, _REVISION)
        headers = {name: request.headers[name] for name in names if name in request.headers}
        ping = {"jsonrpc": "2.0", "id": f"typeahead-{uuid4().hex}", "method": "ping"}
        probe = self._post_like(request, headers, ping)
        with suppress(TimeoutError, httpx2.TransportError):
            async with asyncio.timeout(_SECONDS_TO_PING):
                reply = await super().send(probe)
            is_same = (await _error_in(reply)).get("message") == error.get("message")
            return reply.status_code == 400 and is_same
        return False

    async def _renew(self, failed: httpx2.Request) -> bool:
        """Repeats the client's handshake, once for all requests that lost the same session."""
        async with self._renewal:
            if self._session not in ("", failed.headers[_SESSION]):
                return True
            assert self._handshake
            with suppress(TimeoutError):
                async with asyncio.timeout(_SECONDS_TO_RENEW):
                    return await self._shake_hands(self._handshake, failed.headers.get(_REVISION))
            return False

    async def _shake_hands(self, handshake: httpx2.Request, revision: str | None) -> bool:
        response = await super().send(handshake)
        session = response.headers.get(_SESSION)
        if not session or response.is_error:
            return False
        headers = {"accept": handshake.headers["accept"], _SESSION: session}
        if revision:
            headers[_REVISION] = revision
        done = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        await super().send(self._post_like(handshake, headers, done))
        log.warning("the host has lost our session, so we began a new one")
        self._session = session
        self._renewal.notify_all()
        return True

    def _post_like(
        self, model: httpx2.Request, headers: Mapping[str, str], message: Json
    ) -> httpx2.Request:
        """The extensions tell a login which host this is for, also after a redirect."""
        return self.build_request(
            "POST", model.url, headers=headers, json=message, extensions=model.extensions
        )

    async def _listen(self, request: httpx2.Request, options: Json) -> httpx2.Response:
        """The stream of the host's notifications, which the SDK would give up during a restart."""
        while True:
            session = self._session
            try:
                response = await self._in_session(request, options)
            except httpx2.ConnectError:
                await asyncio.sleep(_SECONDS_BETWEEN_LISTENS)
                continue
            if response.status_code not in _NO_SESSION:
                return response
            await response.aclose()
            async with self._renewal:
                while self._session == session:
                    await self._renewal.wait()


async def _error_in(response: httpx2.Response) -> Json:
    with suppress(ValueError):
        return object_at(json.loads(await response.aread()), "error")
    return {}


def _unreachable(request: httpx2.Request, message: Json, cause: Exception) -> httpx2.Response:
    """The SDK would give only the name of the error's class."""
    error = {"code": CONNECTION_CLOSED, "message": f"{FAILED}: {why_unreachable(cause)}"}
    return error_response(request, message, 502, error)


def error_response(
    request: httpx2.Request, message: Json, status: int, error: Json
) -> httpx2.Response:
    reply = {"jsonrpc": "2.0", "id": message["id"], "error": error}
    return httpx2.Response(status, json=reply, request=request)


async def _with_status(response: httpx2.Response, request: Json) -> httpx2.Response:
    """The SDK would drop the status, and take a gateway's 404 for a method that the host lacks."""
    status, error = response.status_code, await _error_in(response)
    is_of_protocol = type(error.get("code")) is int and error["code"] < 0
    is_probe = request["method"] == "server/discover"  # which older hosts turn down
    if status in (400, 404) and is_of_protocol:
        return response
    problem = f"{ANSWERED} {status}"
    if status in (401, 403):
        problem += "; check --header, or `headers`"
    if not (is_probe and status in (400, 404, 405)):
        log.error("%s", problem)
    if is_of_protocol:
        error = {**error, "message": f"{problem}: {error.get('message')}"}
    else:
        error = {"code": INTERNAL_ERROR, "message": problem}
    return error_response(response.request, request, status, error)
