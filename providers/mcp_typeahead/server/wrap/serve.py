"""Serves a client on stdio, with the relay between it and a host."""

import asyncio
from collections.abc import AsyncIterable, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from pathlib import Path

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.definitions import Config
from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.observability.unexpected import log_unexpected
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.connections.child import child_process
from mcp_typeahead.server.connections.link import SECONDS_TO_EXIT, Link
from mcp_typeahead.server.signals import stop_signal
from mcp_typeahead.server.stdio.pipes import Pipes

LISTS_MAX_AGE = 30.0  # for a host that does not say when they change
Connecting = AbstractAsyncContextManager[Link]


async def wrap(file: Path, connecting: Connecting | None, caller: Caller, client: Pipes) -> int:
    """Returns the exit status. Without `connecting`, the file names the host."""

    async def read_client() -> None:
        await _pass_on(client.lines(), relay.from_client, "the client")
        await relay.finish(SECONDS_TO_EXIT)

    async def read_host() -> None:
        await _pass_on(host.lines(), relay.from_host, "the host")
        relay.host_has_gone()
        await relay.finish(SECONDS_TO_EXIT)

    reloading = ReloadingProject(file, needs_content=False)
    stopped = stop_signal()
    connecting = connecting or _host_in(reloading.project.config)
    async with connecting as host, AsyncExitStack() as stack:
        # These are loaded while the host is starting.
        from mcp_typeahead.server.dispatch.proxy import Proxy

        from .relay import Relay

        proxy = Proxy(reloading, LISTS_MAX_AGE)
        proxy.lists.heeds_ttl = True
        await stack.enter_async_context(reloading.running())
        tasks = await stack.enter_async_context(asyncio.TaskGroup())
        relay = Relay(proxy, caller, client.send, host.send, tasks)
        asking = tasks.create_task(read_client())
        answering = tasks.create_task(read_host())
        ended = tasks.create_task(host.ended())
        await asyncio.wait([asking, answering, ended, stopped], return_when="FIRST_COMPLETED")
        status = await host.end(ended, stopped)
        await asyncio.wait([answering], timeout=SECONDS_TO_EXIT)
        for task in (asking, answering, ended, *relay.running):
            task.cancel()
        await proxy.lists.close()
    return status


def _host_in(config: Config) -> Connecting:
    if (host := config.host) is None:
        problem = "there is no server to wrap; add `host`, or give `-- COMMAND...` or --url"
        raise ConfigError([config.location.mistake(problem)])
    if host.url:
        from mcp_typeahead.server.connections.remote import remote_server  # slow to import

        return remote_server(host, config.location.file)
    return child_process(
        host.command or [], host.plain_env, host.folder_from(config.location.folder)
    )


async def _pass_on(
    lines: AsyncIterable[bytes], send: Callable[[bytes], Awaitable[None]], sender: str
) -> None:
    with log_unexpected(f"reading from {sender}"):
        async for line in lines:
            with log_unexpected(f"relaying a message from {sender}"):
                await send(line)
