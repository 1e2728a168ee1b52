"""Our own session with a file's `host`, for commands and programs that run outside a server."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from mcp import Client, MCPError, StdioServerParameters
from mcp_types import INVALID_PARAMS, METHOD_NOT_FOUND, UNSUPPORTED_PROTOCOL_VERSION

from mcp_typeahead.config.remote_model import HostSpec
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.server.context import as_json
from mcp_typeahead.server.hosts.lists import LISTINGS, Entries, all_pages
from mcp_typeahead.server.hosts.tool_calls import call_for_source
from mcp_typeahead.server.wire import Json

from .child import program_of
from .host_client import ANSWERED
from .remote import http_transport

SECONDS_TO_START = 60  # `npx` and `uvx` may have to install it first
_ONLY_MODERN = (UNSUPPORTED_PROTOCOL_VERSION, METHOD_NOT_FOUND, INVALID_PARAMS)


@dataclass(eq=False)
class ConnectedHost:
    """A `HostTools`. It has the rights of whoever wrote the command or the headers."""

    _client: Client
    lists: dict[str, Entries] = field(default_factory=dict)  # by method, such as "tools/list"

    @property
    def whose_lists(self) -> "ConnectedHost":
        return self

    async def call(self, tool: str, arguments: Json) -> Json:
        return await call_for_source(tool, arguments, self._tool, self._ask)

    async def _tool(self, name: str) -> Json | None:
        return self.lists["tools/list"].get(name)

    async def _ask(self, _: str, params: Json) -> Json:
        return as_json(await self._client.session.call_tool(**params, allow_input_required=True))


@asynccontextmanager
async def connected(spec: HostSpec, folder: Path) -> AsyncIterator[ConnectedHost]:
    """A command runs in the folder. Raises `SourceFailure`."""
    stack = AsyncExitStack()
    try:
        try:
            async with asyncio.timeout(SECONDS_TO_START):
                client = await _client(spec, folder, stack)
                host = ConnectedHost(client, await _lists(client))
        except Exception as error:
            raise _failure(spec, error) from error
        yield host
    finally:
        await stack.aclose()  # not told of an error, which the SDK would wrap in a group


async def _client(spec: HostSpec, folder: Path, stack: AsyncExitStack) -> Client:
    """A command gets the older handshake first, since old servers print errors at the newer."""
    client = partial(Client, validate_tool_results=False, cache=None)
    if spec.command:
        try:
            return await stack.enter_async_context(client(_server(spec, folder), mode="legacy"))
        except Exception as error:
            if getattr(_first_error(error), "code", None) not in _ONLY_MODERN:
                raise
    return await stack.enter_async_context(client(_server(spec, folder)))


def _server(spec: HostSpec, folder: Path) -> Any:
    if spec.url:
        return http_transport(spec.url.get_secret_value(), spec.plain_headers)
    assert spec.command
    env = dict(os.environ) | spec.plain_env
    program = program_of(spec.command, env, folder)
    return StdioServerParameters(command=program, args=spec.command[1:], env=env, cwd=folder)


async def _lists(client: Client) -> dict[str, Entries]:
    async def page(lister: Callable[..., Awaitable[Any]], params: Json) -> Json:
        return as_json(await lister(**params))

    offers = client.server_capabilities
    listers = {
        "tools/list": offers.tools and client.list_tools,
        "prompts/list": offers.prompts and client.list_prompts,
        "resources/list": offers.resources and client.list_resources,
        "resources/templates/list": offers.resources and client.list_resource_templates,
    }
    return {
        method: await all_pages(LISTINGS[method], partial(page, lister)) if lister else {}
        for method, lister in listers.items()
    }


def _first_error(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _failure(spec: HostSpec, error: BaseException) -> SourceFailure:
    error = _first_error(error)
    if isinstance(error, MCPError) and error.message.startswith(ANSWERED):
        problem, _, detail = error.message.partition(": ")
        return SourceFailure(problem, detail=detail[:200])
    if isinstance(error, TimeoutError):
        return SourceFailure(f"the host did not answer within {SECONDS_TO_START} s")
    if spec.url:  # the error may quote the URL, which may hold a secret
        return SourceFailure("cannot reach the host; check its URL and its headers")
    return SourceFailure("the host did not start", detail=str(error)[:200])
