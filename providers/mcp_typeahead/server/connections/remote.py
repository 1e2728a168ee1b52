"""The host of `wrap --url`: a Streamable HTTP server, reached through the SDK's transport."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp import MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.shared import inbound
from mcp.shared.message import ClientMessageMetadata, SessionMessage

from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.config.remote_model import HostSpec
from mcp_typeahead.server.hosts.lists import LISTINGS, LONGEST_LISTING, all_pages
from mcp_typeahead.server.hosts.proxied import stable_meta
from mcp_typeahead.server.stdio.messages import MalformedError, parse_message
from mcp_typeahead.server.stdio.pipes import LONGEST_LINE
from mcp_typeahead.server.wire import Json, json_line, object_at

from .host_client import HostClient
from .link import SECONDS_TO_EXIT, Link

log = logging.getLogger("mcp_typeahead")
_OWN_ID = "typeahead-listing"
_NAMED_BY = {
    **inbound.NAME_BEARING_METHODS,
    **dict.fromkeys(["tasks/get", "tasks/update", "tasks/cancel"], "taskId"),
}


@asynccontextmanager
async def remote_server(host: HostSpec, file: Path | None = None) -> AsyncIterator[Link]:
    async with http_transport(host, file) as (reading, writing):
        yield _Remote(reading, writing)


@asynccontextmanager
async def http_transport(host: HostSpec, file: Path | None = None) -> AsyncIterator[Any]:
    """The file is the one that names the host, for an error that says how to log in."""
    assert host.url
    url = host.url.get_secret_value()
    # Even under --debug, since these libraries log headers and whole URLs.
    for name in ("httpx2", "httpcore2", "mcp.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    async with (
        _http_client(host, file) as http,
        streamable_http_client(
            url, http_client=http, max_sse_event_size=LONGEST_LINE, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


def _http_client(host: HostSpec, file: Path | None) -> HostClient:
    if host.has_own_authorization:
        return HostClient(host.plain_headers)
    # Here, so that a host that is a command does not wait for the SDK's OAuth to load.
    from .login import Login
    from .login_client import LoginClient

    return LoginClient(host.plain_headers, Login(host, file))


class _Remote(Link):
    """Adds the headers that the SDK's session would, since the session here is our client's."""

    def __init__(self, reading: Any, writing: Any) -> None:
        self._reading = reading
        self._writing = writing
        self._received = asyncio.Queue[bytes | None](1)
        self._unanswered: dict[object, str] = {}  # each request's method, by its id
        self._agreed_revision: str | None = None
        # For each tool, the arguments that must be repeated in headers.
        self._header_maps: dict[str, dict[tuple[str, ...], str]] = {}
        self._own_pages = asyncio.Queue[Json]()
        self._listing = asyncio.Lock()
        # Each unanswered call that may be sent once more, with the headers that it had.
        self._calls: dict[object, tuple[types.JSONRPCRequest, dict[str, str]]] = {}
        self._retries = BackgroundTasks("the host")

    async def send(self, line: bytes) -> None:
        try:
            message = parse_message(line)
        except MalformedError as error:
            return await self._received.put(error.reply)
        if message is None:
            return None
        method, params = getattr(message, "method", ""), getattr(message, "params", None) or {}
        if isinstance(message, types.JSONRPCRequest):
            self._unanswered[message.id] = method
        elif method == "notifications/cancelled":
            with suppress(TypeError):
                self._unanswered.pop(params.get("requestId"), None)
                self._calls.pop(params.get("requestId"), None)
        is_modern = types.PROTOCOL_VERSION_META_KEY in object_at(params, "_meta")
        if isinstance(message, types.JSONRPCRequest) and method == "tools/call" and is_modern:
            # A client may call before it lists, but only the list tells what goes into headers.
            if str(params.get("name")) not in self._header_maps:
                await self._learn_tools(params)
            self._calls[message.id] = message, self._headers(method, params)
        await self._post(message, self._headers(method, params))
        return None

    async def lines(self) -> AsyncIterator[bytes]:
        while line := await self._received.get():
            yield line

    async def ended(self) -> None:
        async for received in self._reading:
            if isinstance(received, SessionMessage):
                message = received.message
                if self._may_need_other_headers(message):
                    self._retries.start(self._call_again(message))
                else:
                    await self._deliver(message)

    async def end(self, ended: asyncio.Future[None], stopped: asyncio.Future[Any]) -> int:
        with suppress(TimeoutError):
            async with asyncio.timeout(SECONDS_TO_EXIT):
                while set(self._unanswered.values()) - {"subscriptions/listen"}:
                    await asyncio.sleep(0.01)
        await self._retries.cancel()
        await self._received.put(None)
        return 1 if ended.done() else 0

    async def _post(self, message: types.JSONRPCMessage, headers: dict[str, str]) -> None:
        await self._writing.send(SessionMessage(message, ClientMessageMetadata(headers=headers)))

    async def _deliver(self, message: types.JSONRPCMessage) -> None:
        self._learn_from(message)
        if getattr(message, "id", None) == _OWN_ID:
            self._own_pages.put_nowait(getattr(message, "result", {}))
        else:
            text = message.model_dump_json(by_alias=True, exclude_unset=True)
            await self._received.put(text.encode() + b"\n")

    def _may_need_other_headers(self, message: Any) -> bool:
        is_error = isinstance(message, types.JSONRPCError)
        return (
            is_error and message.error.code == types.HEADER_MISMATCH and message.id in self._calls
        )

    async def _call_again(self, refusal: Any) -> None:
        """Only if the list now asks for other headers. Else the error may be the tool's own."""
        if not (sent := self._calls.pop(refusal.id, None)):
            return
        call, old_headers = sent
        await self._learn_tools(call.params or {})
        headers = self._headers(call.method, call.params or {})
        if headers == old_headers:
            await self._deliver(refusal)
        elif call.id in self._unanswered:  # it was not cancelled meanwhile
            await self._post(call, headers)

    async def _learn_tools(self, call: Json) -> None:
        ask = partial(self._own_page, stable_meta(call["_meta"]))
        with suppress(TimeoutError, MCPError):
            async with asyncio.timeout(LONGEST_LISTING), self._listing:
                await all_pages(LISTINGS["tools/list"], ask)
                self._header_maps.setdefault(str(call.get("name")), {})

    async def _own_page(self, meta: Json, params: Json) -> Json:
        self._own_pages = asyncio.Queue()
        request = {"id": _OWN_ID, "method": "tools/list", "params": {"_meta": meta, **params}}
        await self.send(json_line({"jsonrpc": "2.0", **request}))
        return await self._own_pages.get()

    def _learn_from(self, message: types.JSONRPCMessage) -> None:
        if not isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
            return
        method = self._unanswered.pop(message.id, None)
        self._calls.pop(message.id, None)
        if isinstance(message, types.JSONRPCError):
            if message.error.code == types.CONNECTION_CLOSED:
                log.error("cannot reach the host: %s", message.error.message)
        elif method == "initialize":
            self._agreed_revision = str(message.result.get("protocolVersion"))
        elif method == "tools/list":
            with suppress(TypeError, KeyError):  # the client will see that the list is malformed
                for tool in message.result["tools"]:
                    self._header_maps[tool["name"]] = inbound.x_mcp_header_map(tool["inputSchema"])

    def _headers(self, method: str, params: Json) -> dict[str, str]:
        revision = object_at(params, "_meta").get(types.PROTOCOL_VERSION_META_KEY)
        headers = {inbound.MCP_PROTOCOL_VERSION_HEADER: revision or self._agreed_revision}
        if revision:
            name = params.get(_NAMED_BY.get(method, ""))
            headers |= {inbound.MCP_METHOD_HEADER: method, inbound.MCP_NAME_HEADER: name}
        encoded = {key: inbound.encode_header_value(str(v)) for key, v in headers.items() if v}
        if revision and method == "tools/call" and isinstance(params.get("arguments"), dict):
            header_map = self._header_maps.get(str(params.get("name")), {})
            encoded |= inbound.mcp_param_headers(header_map, params["arguments"])
        return encoded
