"""Serves one client on standard input and output."""

from pathlib import Path

import anyio

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.signals import force_exit_soon, stop_signal
from mcp_typeahead.server.standalone import TypeaheadServer

from .pipes import Pipes
from .transport import run_on_stdio


async def serve_stdio(file: Path, caller: Caller, pipes: Pipes) -> None:
    reloading = ReloadingProject(file)
    server = TypeaheadServer(reloading, caller, default_rate="off")
    stopped = stop_signal()
    async with reloading.running():
        # A scope cancels all of the SDK's tasks at once, so none finds another's stream closed.
        with anyio.CancelScope() as serving:
            stopped.add_done_callback(lambda _: serving.cancel())
            await run_on_stdio(server, pipes)
    force_exit_soon()
