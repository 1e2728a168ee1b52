"""Serves one client on standard input and output."""

import asyncio
import gc
import os
import sys
from collections.abc import AsyncIterator
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.context import Context, notify
from mcp_typeahead.server.sdk_internals import connection_stack
from mcp_typeahead.server.signals import stop_signal
from mcp_typeahead.server.standalone import TypeaheadServer

from .pipes import Pipes

MAX_MESSAGE_BYTES = 4 * 1024 * 1024
_INITIALIZED = "notifications/initialized"


class _TextStreams:
    """Our pipes, with the methods of a text file that the SDK's transport calls."""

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
    gc.freeze()  # or a full collection of all that was imported would stall a keystroke
    with redirect_stdout(sys.stderr):  # a handler's module may print as it is imported
        reloading = ReloadingProject(file)
    asyncio.run(_serve(reloading, caller, pipes))


async def _serve(reloading: ReloadingProject, caller: Caller, pipes: Pipes | None) -> None:
    server = TypeaheadServer(reloading, caller, default_rate="off")

    async def subscribe(ctx: Context, _: object) -> None:
        connection_stack(ctx).enter_context(server.list_changes.sending_to(partial(notify, ctx)))

    server.add_notification_handler(_INITIALIZED, types.NotificationParams, subscribe)
    stopped = stop_signal()
    async with asyncio.TaskGroup() as tasks:
        async with reloading.running():
            serving = tasks.create_task(run_on_stdio(server, pipes))
            await asyncio.wait([serving, stopped], return_when=asyncio.FIRST_COMPLETED)
            serving.cancel()
        if not (await asyncio.wait([serving], timeout=1))[0]:
            os._exit(0)  # the SDK's own streams wait for a thread that is blocked in read()
