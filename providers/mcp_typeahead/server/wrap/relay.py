"""Passes JSON-RPC lines between a client and a host, unchanged unless we intercept them."""

import asyncio
import itertools
import json
import secrets
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from typing import Any

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.observability.unexpected import log_unexpected
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.dispatch.front_end import LISTEN
from mcp_typeahead.server.dispatch.proxy import Proxy
from mcp_typeahead.server.hosts.proxied import ProxiedHost
from mcp_typeahead.server.protocol import (
    CAPABILITIES_KEY,
    INTERNAL_ERROR,
    VERSION_KEY,
    ProtocolError,
)
from mcp_typeahead.server.request import Request
from mcp_typeahead.server.stdio.malformed import parse_error
from mcp_typeahead.server.wire import Json, json_line, list_changed, object_at

_LINE = "\0line"  # beside a reply's own keys: the bytes that it came in
Send = Callable[[bytes], Awaitable[None]]


class Relay:
    def __init__(
        self,
        proxy: Proxy,
        caller: Caller,
        to_client: Send,
        to_host: Send,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._proxy = proxy
        self._caller = caller
        self._to_client = to_client
        self._to_host = to_host
        self._tasks = tasks
        self._connection = AsyncExitStack()  # never closed: the process ends with its client
        self._own_prefix = f"typeahead-{secrets.token_hex(6)}-"
        self._own_ids = (f"{self._own_prefix}{number}" for number in itertools.count())
        self._awaited: dict[object, asyncio.Future[Json]] = {}  # the host's replies, by id
        self._handshake: Json = {}  # of a client from before 2026
        self._asked: dict[object, asyncio.Future[Json]] = {}  # our own questions to the client
        self.running: dict[asyncio.Task[None], Json] = {}  # each intercepted request, by its task

    async def from_client(self, line: bytes) -> None:
        message = _parsed(line)
        if message is None and line.lstrip().startswith((b"{", b"[")):
            # The host's parser may take what ours does not, and so skip the guards.
            await self._to_client(
                json_line(parse_error(line, "invalid JSON, or nested too deeply"))
            )
        elif self._is_own_reply(message):
            asked = self._asked.get(message["id"])
            if asked and not asked.done():
                asked.set_result(message)
        elif isinstance(message, list) and any(map(self._is_intercepted, message)):
            for member in message:  # a batch
                await self.from_client(json_line(member))
        elif self._is_intercepted(message):
            if not _is_id(message.get("id")):
                return  # it can get no reply, and must not reach the host unchecked
            task = self._tasks.create_task(self._intercept(message, line))
            self.running[task] = message
            task.add_done_callback(self.running.pop)
            await asyncio.sleep(0)  # let it start, so that the host gets requests in order
        else:
            if isinstance(message, dict) and message.get("method") == "notifications/cancelled":
                self._cancel(message.get("params"))
            await self._to_host(line)

    async def from_host(self, line: bytes) -> None:
        if b"list_changed" in line:
            self._proxy.lists.forget()
        is_ours = self._own_prefix.encode() in line
        message = _parsed(line) if self._awaited or is_ours else None
        if isinstance(message, dict) and "method" not in message and _is_id(message.get("id")):
            if awaited := self._awaited.pop(message["id"], None):
                if not awaited.done():
                    awaited.set_result({**message, _LINE: line})
                return
            if is_ours:
                return  # a reply to a request that was cancelled meanwhile
        await self._to_client(line)

    def host_has_gone(self) -> None:
        for awaited in self._awaited.values():
            if not awaited.done():
                awaited.set_result({"error": {"message": "the host has ended"}})

    async def finish(self, timeout: float) -> None:
        """Wait for the intercepted requests, except subscriptions, which have no end."""
        if pending := [task for task, sent in self.running.items() if sent["method"] != LISTEN]:
            await asyncio.wait(pending, timeout=timeout)

    def _is_intercepted(self, message: Any) -> bool:
        if not isinstance(message, dict):
            return False
        method, params = str(message.get("method")), message.get("params") or {}
        return isinstance(params, dict) and self._proxy.intercepts(method, params)

    def _is_own_reply(self, message: Any) -> bool:
        is_reply = isinstance(message, dict) and "method" not in message
        return is_reply and str(message.get("id")).startswith(self._own_prefix)

    def _cancel(self, params: Any) -> None:
        for task, request in self.running.items():
            if isinstance(params, dict) and request["id"] == params.get("requestId"):
                task.cancel()

    async def _intercept(self, request: Json, line: bytes) -> None:
        """What we leave unchanged goes on in its own bytes, so that no number is rounded."""
        response: Json = {}
        as_sent = request.get("params") or {}

        async def forward(params: Json) -> Json:
            nonlocal response
            sent = line if params is as_sent else json_line(request | {"params": params})
            response = await _reply_to(request["id"], sent, self._to_host, self._awaited)
            return self._result_in(response, request["method"])

        outcome: Json = {"error": {"code": INTERNAL_ERROR, "message": "Internal error"}}
        with log_unexpected(f"answering {request['method']}"):
            try:
                host = ProxiedHost(
                    self._request_of(request, as_sent, forward), self._ask, self._proxy.lists
                )
                outcome = {"result": await self._proxy.answer_for(host)}
            except ProtocolError as error:
                outcome = {"error": error.as_json()}
        with log_unexpected("writing to the client"):
            [(key, ours)] = outcome.items()
            is_unchanged = ours is response.get(key) or (
                key == "error" and ours == response.get(key)
            )
            if is_unchanged and _LINE in response:
                reply = response[_LINE]
            else:
                reply = json_line({"jsonrpc": "2.0", "id": request["id"], **outcome})
            await self._to_client(reply)

    def _request_of(
        self, request: Json, params: Json, forward: Callable[[Json], Awaitable[Json]]
    ) -> Request:
        if request["method"] == "initialize":
            self._handshake = dict(params)
        subscription = request["id"] if request["method"] == LISTEN else None
        return Request(
            request["method"],
            params,
            self._caller,
            self._client_of(object_at(params, "_meta")),
            forward=forward,
            notify=lambda name: self._to_client(json_line(list_changed(name, subscription))),
            connection=self._connection,
        )

    def _client_of(self, meta: Json) -> Client:
        """Since 2026 each request describes its client. Before, the handshake did."""
        agreed = self._handshake.get("protocolVersion")
        revision = meta.get(VERSION_KEY) or agreed
        declared = object_at(self._handshake, "capabilities")
        if CAPABILITIES_KEY in meta:
            declared = object_at(meta, CAPABILITIES_KEY)
        return Client(str(revision or ""), declared, meta, self._elicit)

    async def _ask(self, method: str, params: Json) -> Json:
        request = {"jsonrpc": "2.0", "id": next(self._own_ids), "method": method, "params": params}
        response = await _reply_to(request["id"], json_line(request), self._to_host, self._awaited)
        return self._result_in(response, method)

    async def _elicit(self, params: Json) -> Json | None:
        question = {"id": next(self._own_ids), "method": "elicitation/create", "params": params}
        try:
            line = json_line({"jsonrpc": "2.0", **question})
            return (await _reply_to(question["id"], line, self._to_client, self._asked)).get(
                "result"
            )
        except asyncio.CancelledError:
            closing = {"method": "notifications/cancelled", "params": {"requestId": question["id"]}}
            with suppress(OSError):  # the client may have left
                await asyncio.shield(self._to_client(json_line({"jsonrpc": "2.0", **closing})))
            raise

    def _result_in(self, response: Json, method: str) -> Json:
        if response.get("error") is not None:
            raise _error_in(response["error"])
        result = response.get("result") or {}
        if not isinstance(result, dict):
            raise ProtocolError(INTERNAL_ERROR, f"the host's result for {method} is no object")
        if method == "initialize":  # the host has the last word on the revision
            self._handshake["protocolVersion"] = result.get("protocolVersion")
        return result


async def _reply_to(
    request_id: object, line: bytes, send: Send, awaited: dict[object, asyncio.Future[Json]]
) -> Json:
    reply = asyncio.Future[Json]()
    awaited[request_id] = reply
    try:
        await send(line)
        return await reply
    finally:
        awaited.pop(request_id, None)


def _error_in(sent: object) -> ProtocolError:
    fields = sent if isinstance(sent, dict) else {"message": sent}
    code, message = fields.get("code"), str(fields.get("message") or "the host failed")
    return ProtocolError(code if type(code) is int else INTERNAL_ERROR, message, fields.get("data"))


def _is_id(candidate: object) -> bool:
    return isinstance(candidate, str | int | float)  # to JavaScript, 1.0 is 1


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
