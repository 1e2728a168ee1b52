"""Lets a keystroke skip the SDK, whose layers cost more than finding its answer.

A client wraps each keystroke in the same envelope: its `_meta`, and on HTTP its headers. The first
goes through the SDK, which checks that envelope. Later ones in an equal envelope need no such check,
so the transport hands them straight to the front end. Tokens and rate limits are checked for each.
"""

import hashlib
from collections.abc import Awaitable, Callable

import mcp_types as types
from cachetools import FIFOCache
from mcp import MCPError
from pydantic import ValidationError
from pydantic_core import to_json

from .client import Client
from .context import HttpScope
from .middleware.replies import faults_as_internal_errors
from .wire import Json

KEYSTROKE = "completion/complete"
Answerer = Callable[[Json, Client, HttpScope], Awaitable[Json]]

_MOST_ENVELOPES = 1024
_LONGEST_ENVELOPE = 4096
# The starts of the names of the headers that the SDK reads.
_CHECKED_HEADERS = (b"host", b"origin", b"accept", b"content-type", b"mcp-")


class Shortcut:
    def __init__(self, answer: Answerer) -> None:
        self._answer = answer
        self._clients = FIFOCache[bytes, Client](_MOST_ENVELOPES)

    def open_to(self, client: Client, params: Json, http: HttpScope) -> None:
        """Call with a keystroke that the SDK has let in."""
        envelope = _envelope_of(params, http)
        if len(envelope) <= _LONGEST_ENVELOPE:
            known = Client(client.revision, client.capabilities, client.meta)
            self._clients[hashlib.sha256(envelope).digest()] = known

    def forget_clients(self) -> None:
        self._clients.clear()

    def client_of(self, request: types.JSONRPCRequest, http: HttpScope) -> Client | None:
        """None if the request has to go through the SDK."""
        if request.method != KEYSTROKE or not request.params:
            return None
        return self._clients.get(hashlib.sha256(_envelope_of(request.params, http)).digest())

    async def reply(self, request: types.JSONRPCRequest, client: Client, http: HttpScope) -> bytes:
        try:
            with faults_as_internal_errors():
                result = await self._answer(request.params or {}, client, http)
                return to_json({"jsonrpc": "2.0", "id": request.id, "result": result})
        except MCPError as refusal:
            return error_reply(request, refusal.error)
        except ValidationError:
            invalid = types.ErrorData(
                code=types.INVALID_PARAMS, message="Invalid request parameters"
            )
            return error_reply(request, invalid)


def error_reply(request: types.JSONRPCRequest, error: types.ErrorData) -> bytes:
    reply = types.JSONRPCError(jsonrpc="2.0", id=request.id, error=error)
    return reply.model_dump_json(exclude_none=True).encode()


def _envelope_of(params: Json, http: HttpScope) -> bytes:
    headers = [pair for pair in http.get("headers", ()) if pair[0].startswith(_CHECKED_HEADERS)]
    return repr(headers).encode() + to_json(params.get("_meta", {}))
