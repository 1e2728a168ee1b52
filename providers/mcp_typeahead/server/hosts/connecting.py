"""Our own session with a file's `host`, for commands and programs that have no client to borrow."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from mcp import Client, StdioServerParameters

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.config.remote_model import HostSpec
from mcp_typeahead.server.context import as_json
from mcp_typeahead.server.wire import Json
from mcp_typeahead.server.wrap.child import program_of
from mcp_typeahead.server.wrap.remote import http_transport

from .lists import LISTINGS, Entries, all_pages
from .tool_calls import call_for_source

SECONDS_TO_START = 60  # `npx` and `uvx` may have to install it first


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
                client = Client(_server(spec, folder), validate_tool_results=False, cache=None)
                host = ConnectedHost(client, await _lists(await stack.enter_async_context(client)))
        except Exception as error:
            raise _failure(spec, error) from error
        yield host
    finally:
        await stack.aclose()  # not told of an error, which the SDK would wrap in a group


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


def _failure(spec: HostSpec, error: BaseException) -> SourceFailure:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return SourceFailure(f"the host did not answer within {SECONDS_TO_START} s")
    if spec.url:  # the error may quote the URL, which may hold a secret
        return SourceFailure("cannot reach the host; check its URL and its headers")
    return SourceFailure("the host did not start", detail=str(error)[:200])
