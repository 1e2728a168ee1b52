"""Passes JSON-RPC lines between a client and a host, untouched but for those we intercept."""

import asyncio
import itertools
import json
import secrets
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from mcp import MCPError
from mcp_types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY, ErrorData

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.lookup import LOOKUP
from mcp_typeahead.server.wire import Json, names_rich_values, offers_rich_values

from .interceptor import Exchange, Interceptor, intercepted_methods

Send = Callable[[bytes], Awaitable[None]]


class Relay:
    def __init__(self, project: Project, caller: Caller, to_client: Send, to_host: Send) -> None:
        self._project = project
        self._caller = caller
        self._to_client = to_client
        self._to_host = to_host
        self._methods = intercepted_methods(project)
        self._own_prefix = f"typeahead-{secrets.token_hex(6)}-"
        self._own_numbers = itertools.count()
        self._awaited: dict[str | int, asyncio.Future[Json]] = {}
        self._client_takes_objects = False
        self.working: dict[str | int, asyncio.Task[None]] = {}

    async def from_client(self, line: bytes) -> None:
        message = _parsed(line)
        if isinstance(message, list) and any(map(self._is_intercepted, message)):
            for member in message:  # a batch
                await self.from_client(_line(member))
        elif self._is_intercepted(message):
            self.working[message["id"]] = asyncio.create_task(self._intercept(message))
            await asyncio.sleep(0)  # what it forwards at once keeps its place before later lines
        else:
            if isinstance(message, dict) and message.get("method") == "notifications/cancelled":
                self._cancel(message.get("params"))
            await self._to_host(line)

    async def from_host(self, line: bytes) -> None:
        is_ours = self._own_prefix.encode() in line
        message = _parsed(line) if self._awaited or is_ours else None
        if isinstance(message, dict) and "method" not in message and _is_id(message.get("id")):
            if awaited := self._awaited.pop(message["id"], None):
                return None if awaited.done() else awaited.set_result(message)
            if is_ours:
                return None  # for a request that was cancelled meanwhile
        return await self._to_client(line)

    def _is_intercepted(self, message: Any) -> bool:
        if not isinstance(message, dict) or not _is_id(message.get("id")):
            return False
        method, params = str(message.get("method")), message.get("params") or {}
        if method not in self._methods or not isinstance(params, dict):
            return False
        return method != "tools/call" or params.get("name") == LOOKUP

    def _cancel(self, params: Any) -> None:
        request_id: Any = params.get("requestId") if isinstance(params, dict) else None
        if _is_id(request_id) and request_id in self.working:
            self.working[request_id].cancel()

    async def _intercept(self, request: Json) -> None:
        params = request.get("params") or {}
        meta = params["_meta"] if isinstance(params.get("_meta"), dict) else {}
        if request["method"] == "initialize":
            self._client_takes_objects = offers_rich_values(params.get("capabilities"))
        asks_now = names_rich_values(meta) or offers_rich_values(
            meta.get(CLIENT_CAPABILITIES_META_KEY)
        )
        exchange = Exchange(
            request["method"],
            params,
            self._caller,
            is_modern=PROTOCOL_VERSION_META_KEY in meta,
            wants_inline_values=self._client_takes_objects or asks_now,
            forward=partial(self._request, request["id"], request["method"]),
            ask=lambda *asked: self._request(
                f"{self._own_prefix}{next(self._own_numbers)}", *asked
            ),
        )
        try:
            try:
                outcome = {"result": await Interceptor(self._project, exchange).result()}
            except MCPError as error:
                outcome = {"error": error.error.model_dump(exclude_none=True)}
            # Shielded, since half a line would spoil the next one.
            await asyncio.shield(
                self._to_client(_line({"jsonrpc": "2.0", "id": request["id"], **outcome}))
            )
        finally:
            self.working.pop(request["id"], None)

    async def _request(self, request_id: str | int, method: str, params: Json) -> Json:
        awaited = self._awaited[request_id] = asyncio.get_running_loop().create_future()
        try:
            request = {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}
            await self._to_host(_line(request))
            response: Json = await awaited
        finally:
            self._awaited.pop(request_id, None)
        if "error" in response:
            raise MCPError.from_error_data(ErrorData.model_validate(response["error"]))
        return dict(response.get("result") or {})


def _is_id(candidate: object) -> bool:
    return isinstance(candidate, str | int)


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _line(message: object) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"
