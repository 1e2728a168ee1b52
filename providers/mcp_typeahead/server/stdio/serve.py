"""Serves one client on standard input and output."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.context import Context
from mcp_typeahead.server.signals import stop_signal
from mcp_typeahead.server.standalone import TypeaheadServer

from .pipes import Pipes

MAX_MESSAGE_BYTES = 4 * 1024 * 1024


class _TextStreams:
    """As much of a text file as the SDK's transport uses."""

    def __init__(self, pipes: Pipes) -> None:
        self._pipes = pipes

    async def __aiter__(self) -> AsyncIterator[str]:
        async for line in self._pipes.lines(MAX_MESSAGE_BYTES):
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        await self._pipes.send(text.encode())

    async def flush(self) -> None:
        pass


async def run_on_stdio(server: Server[Any], pipes: Pipes | None) -> None:
    streams: Any = pipes and _TextStreams(pipes)
    async with stdio_server(streams, streams) as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def serve_stdio(file: Path, caller: Caller) -> None:
    pipes = Pipes.claim()
    with redirect_stdout(sys.stderr):  # a handler's module may print as it is imported
        reloading = ReloadingProject(file)
    asyncio.run(_serve(reloading, caller, pipes))


async def _serve(reloading: ReloadingProject, caller: Caller, pipes: Pipes | None) -> None:
    server = TypeaheadServer(reloading, caller, default_rate="off")

    async def remember(ctx: Context, _: object) -> None:
        async def notify(method: str) -> None:
            notification = types.server_notification_adapter.validate_python({"method": method})
            await ctx.session.send_notification(notification)

        server.list_changes.legacy_clients = {notify}

    server.add_notification_handler("notifications/initialized", types.NotificationParams, remember)
    stopped = stop_signal()
    serving = asyncio.create_task(run_on_stdio(server, pipes))
    async with reloading.running():
        await asyncio.wait([serving, stopped], return_when=asyncio.FIRST_COMPLETED)
        serving.cancel()
    if not (await asyncio.wait([serving], timeout=1))[0]:
        os._exit(0)  # the SDK's own streams wait for a thread that is blocked in read()
    if not serving.cancelled():
        serving.result()
