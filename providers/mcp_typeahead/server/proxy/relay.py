"""Passes JSON-RPC lines between a client and a host, unchanged unless we intercept them."""

import asyncio
import itertools
import json
import secrets
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

import mcp_types as types
from mcp import MCPError

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.observability.unexpected import log_unexpected
from mcp_typeahead.server.wire import Json, list_changed, names_rich_values, offers_rich_values

from .host import ProxiedHost
from .interceptor import LISTEN, Interceptor

Send = Callable[[bytes], Awaitable[None]]


class Relay:
    def __init__(
        self,
        interceptor: Interceptor,
        caller: Caller,
        to_client: Send,
        to_host: Send,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self._interceptor = interceptor
        self._caller = caller
        self._to_client = to_client
        self._to_host = to_host
        self._tasks = tasks
        self._connection = AsyncExitStack()  # never closed: the process ends with its client
        self._own_prefix = f"typeahead-{secrets.token_hex(6)}-"
        self._own_numbers = itertools.count()
        self._awaited: dict[str | int, asyncio.Future[Json]] = {}
        self._client_takes_objects = False
        self.running: dict[asyncio.Task[None], Json] = {}  # each intercepted request, by its task

    async def from_client(self, line: bytes) -> None:
        message = _parsed(line)
        if isinstance(message, list) and any(map(self._is_intercepted, message)):
            for member in message:  # a batch
                await self.from_client(_line(member))
        elif self._is_intercepted(message):
            task = self._tasks.create_task(self._intercept(message))
            self.running[task] = message
            task.add_done_callback(self.running.pop)
            await asyncio.sleep(0)  # let it start, so that the host gets requests in order
        else:
            if isinstance(message, dict) and message.get("method") == "notifications/cancelled":
                self._cancel(message.get("params"))
            await self._to_host(line)

    async def from_host(self, line: bytes) -> None:
        if b"list_changed" in line:
            self._interceptor.lists.forget()
        is_ours = self._own_prefix.encode() in line
        message = _parsed(line) if self._awaited or is_ours else None
        if isinstance(message, dict) and "method" not in message and _is_id(message.get("id")):
            if awaited := self._awaited.pop(message["id"], None):
                return None if awaited.done() else awaited.set_result(message)
            if is_ours:
                return None  # for a request that was cancelled meanwhile
        return await self._to_client(line)

    def host_has_gone(self) -> None:
        for awaited in self._awaited.values():
            if not awaited.done():
                awaited.set_result({"error": {"message": "the host has ended"}})

    async def finish(self, timeout: float) -> None:
        """Wait for the intercepted requests, except subscriptions, which have no end."""
        if pending := [task for task, sent in self.running.items() if sent["method"] != LISTEN]:
            await asyncio.wait(pending, timeout=timeout)

    def _is_intercepted(self, message: Any) -> bool:
        if not isinstance(message, dict) or not _is_id(message.get("id")):
            return False
        method, params = str(message.get("method")), message.get("params") or {}
        return isinstance(params, dict) and self._interceptor.intercepts(method, params)

    def _cancel(self, params: Any) -> None:
        for task, request in self.running.items():
            if isinstance(params, dict) and request["id"] == params.get("requestId"):
                task.cancel()

    async def _intercept(self, request: Json) -> None:
        outcome: Json = {"error": {"code": types.INTERNAL_ERROR, "message": "Internal error"}}
        with log_unexpected(f"answering {request['method']}"):
            try:
                outcome = {"result": await self._interceptor.answer(self._host_for(request))}
            except MCPError as error:
                outcome = {"error": error.error.model_dump(exclude_none=True)}
        with log_unexpected("writing to the client"):
            reply = _line({"jsonrpc": "2.0", "id": request["id"], **outcome})
            await asyncio.shield(self._to_client(reply))  # half a line would spoil the next one

    def _host_for(self, request: Json) -> ProxiedHost:
        params = request.get("params") or {}
        meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
        if request["method"] == "initialize":
            self._client_takes_objects = offers_rich_values(params.get("capabilities"))
        asks_now = names_rich_values(meta) or offers_rich_values(
            meta.get(types.CLIENT_CAPABILITIES_META_KEY)
        )
        subscription = request["id"] if request["method"] == LISTEN else None
        return ProxiedHost(
            request["method"],
            params,
            self._caller,
            is_modern=types.PROTOCOL_VERSION_META_KEY in meta,
            wants_inline_values=self._client_takes_objects or asks_now,
            forward=partial(self._request, request["id"], request["method"]),
            ask=lambda *asked: self._request(
                f"{self._own_prefix}{next(self._own_numbers)}", *asked
            ),
            notify=lambda name: self._to_client(_line(list_changed(name, subscription))),
            connection=self._connection,
            lists=self._interceptor.lists,
        )

    async def _request(self, request_id: str | int, method: str, params: Json) -> Json:
        awaited = self._awaited[request_id] = asyncio.get_running_loop().create_future()
        try:
            request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
            await self._to_host(_line(request))
            response: Json = await awaited
        finally:
            self._awaited.pop(request_id, None)
        if response.get("error") is not None:
            raise _error_in(response["error"])
        if not isinstance(result := response.get("result") or {}, dict):
            raise MCPError(types.INTERNAL_ERROR, f"the host's result for {method} is no object")
        return result


def _error_in(sent: object) -> MCPError:
    fields = sent if isinstance(sent, dict) else {"message": sent}
    code, message = fields.get("code"), str(fields.get("message") or "the host failed")
    return MCPError(
        code if type(code) is int else types.INTERNAL_ERROR, message, fields.get("data")
    )


def _is_id(candidate: object) -> bool:
    return isinstance(candidate, str | int)


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _line(message: object) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"
