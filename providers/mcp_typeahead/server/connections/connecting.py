"""Our own session with a file's `host`, for commands and programs that run outside a server."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

from mcp import Client, MCPError
from mcp_types import (
    HEADER_MISMATCH,
    INVALID_PARAMS,
    METHOD_NOT_FOUND,
    UNSUPPORTED_PROTOCOL_VERSION,
)

from mcp_typeahead.config.remote_model import HostSpec
from mcp_typeahead.errors import LoginNeeded, SourceFailure
from mcp_typeahead.server.context import as_json
from mcp_typeahead.server.hosts.lists import (
    LISTINGS,
    LONGEST_LISTING,
    Entries,
    all_pages,
    in_time,
    seconds_fresh,
)
from mcp_typeahead.server.hosts.tool_calls import NEEDS_LOGIN, call_for_source
from mcp_typeahead.server.protocol import ProtocolError
from mcp_typeahead.server.sdk_errors import from_sdk
from mcp_typeahead.server.wire import Json

from .child_transport import child_transport
from .host_client import ANSWERED, FAILED
from .remote import http_transport

SECONDS_TO_START = 60  # `npx` and `uvx` may have to install it first
_ONLY_MODERN = (UNSUPPORTED_PROTOCOL_VERSION, METHOD_NOT_FOUND, INVALID_PARAMS)


@dataclass(eq=False)
class ConnectedHost:
    """A `HostTools`. It has the rights of whoever wrote the command or the headers."""

    _client: Client
    lists: dict[str, Entries] = field(default_factory=dict)  # by method, such as "tools/list"
    _tools_stale_at: float = math.inf

    @property
    def name(self) -> str | None:
        """What it calls itself."""
        info = self._client.server_info
        return info.name if info else None

    @property
    def whose_lists(self) -> "ConnectedHost":
        return self

    async def call(self, tool: str, arguments: Json) -> Json:
        return await call_for_source(tool, arguments, self._tool, self._call_tool)

    async def tool(self, name: str) -> Json | None:
        return self.lists["tools/list"].get(name)

    async def ask(self, method: str, params: Json) -> Json:
        """For a list, a prompt or a resource. Raises `ProtocolError`."""
        client = self._client
        with from_sdk():
            if method == "prompts/get":
                return as_json(await client.get_prompt(**params))
            if method == "resources/read":
                return as_json(await client.read_resource(**params))
            lister = self._listers()[method]
            return as_json(await lister(**params)) if lister else {}

    async def list_all(self) -> None:
        for method, lister in self._listers().items():
            self.lists[method] = await self._list(method, lister) if lister else {}

    def _listers(self) -> dict[str, Callable[..., Awaitable[Any]] | None]:
        client, offers = self._client, self._client.server_capabilities
        return {
            "tools/list": client.list_tools if offers.tools else None,
            "prompts/list": client.list_prompts if offers.prompts else None,
            "resources/list": client.list_resources if offers.resources else None,
            "resources/templates/list": client.list_resource_templates
            if offers.resources
            else None,
        }

    async def _list(self, method: str, lister: Callable[..., Awaitable[Any]]) -> Entries:
        pages: list[Json] = []

        async def ask(params: Json) -> Json:
            with from_sdk():
                page = await lister(**params)
            pages.append(page.model_dump(by_alias=True, include={"ttl_ms"}, exclude_unset=True))
            return as_json(page)

        entries = await all_pages(LISTINGS[method], ask)
        if method == "tools/list":
            self._tools_stale_at = time.monotonic() + seconds_fresh(pages)
        return entries

    async def _list_tools_again(self) -> None:
        listing = self._list("tools/list", self._client.list_tools)
        self.lists["tools/list"] = await in_time(listing, LONGEST_LISTING, "tools/list")

    async def _tool(self, name: str) -> Json | None:
        if time.monotonic() >= self._tools_stale_at:
            await self._list_tools_again()
        return self.lists["tools/list"].get(name)

    async def _call_tool(self, _: str, params: Json) -> Json:
        async def call() -> Json:
            with from_sdk():
                return as_json(
                    await self._client.session.call_tool(**params, allow_input_required=True)
                )

        known = self.lists["tools/list"].get(params["name"])
        try:
            return await call()
        except ProtocolError as error:
            if error.code != HEADER_MISMATCH:
                raise
            await self._list_tools_again()  # which tells the SDK what now goes into headers
            if self.lists["tools/list"].get(params["name"]) == known:
                raise
        return await call()


@asynccontextmanager
async def connected(
    spec: HostSpec, folder: Path, file: Path | None = None, log: IO[bytes] | None = None
) -> AsyncIterator[ConnectedHost]:
    """The folder is that of the file, if one names the host. Raises `SourceFailure`."""
    stack = AsyncExitStack()
    try:
        try:
            async with asyncio.timeout(SECONDS_TO_START):
                client = await _client(spec, folder, file, log, stack)
                host = ConnectedHost(client)
                await host.list_all()
        except Exception as error:
            raise _failure(spec, error) from error
        yield host
    finally:
        await stack.aclose()  # not told of an error, which the SDK would wrap in a group


async def _client(
    spec: HostSpec, folder: Path, file: Path | None, log: IO[bytes] | None, stack: AsyncExitStack
) -> Client:
    """A command gets the older handshake first, since old servers print errors at the newer."""
    client = partial(Client, validate_tool_results=False, cache=None)
    if spec.command:
        try:
            return await stack.enter_async_context(
                client(_server(spec, folder, file, log), mode="legacy")
            )
        except Exception as error:
            if getattr(_first_error(error), "code", None) not in _ONLY_MODERN:
                raise
    return await stack.enter_async_context(client(_server(spec, folder, file, log)))


def _server(spec: HostSpec, folder: Path, file: Path | None, log: IO[bytes] | None) -> Any:
    if spec.url:
        return http_transport(spec, file)
    assert spec.command
    return child_transport(spec.command, spec.plain_env, spec.folder_from(folder), log)


def _first_error(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _failure(spec: HostSpec, error: BaseException) -> SourceFailure:
    error = _first_error(error)
    if isinstance(error, MCPError | ProtocolError) and error.data == NEEDS_LOGIN:
        return LoginNeeded(error.message)
    if isinstance(error, MCPError | ProtocolError) and error.message.startswith(ANSWERED):
        problem, _, detail = error.message.partition(": ")
        return SourceFailure(problem, detail=detail[:200])
    if isinstance(error, SourceFailure):
        return error
    if isinstance(error, MCPError | ProtocolError) and error.message.startswith(FAILED):
        return SourceFailure(f"cannot reach the host: {error.message}")
    if isinstance(error, TimeoutError):
        return SourceFailure(f"the host did not answer within {SECONDS_TO_START} s")
    if spec.url:  # the error may quote the URL, which may hold a secret
        return SourceFailure("cannot reach the host; check its URL and its headers")
    return SourceFailure("the host did not start", detail=str(error)[:200])
