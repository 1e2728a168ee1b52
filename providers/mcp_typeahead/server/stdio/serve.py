"""Serves one client on standard input and output."""

import gc
import sys
from contextlib import redirect_stdout
from pathlib import Path

import anyio

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server import event_loop
from mcp_typeahead.server.signals import force_exit_soon, stop_signal
from mcp_typeahead.server.standalone import TypeaheadServer

from .pipes import Pipes
from .transport import run_on_stdio


def serve_stdio(file: Path, caller: Caller) -> None:
    pipes = Pipes.claim()
    gc.freeze()  # or a full collection of all that was imported would stall a keystroke
    with redirect_stdout(sys.stderr):  # a handler's module may print as it is imported
        event_loop.run(_serve(ReloadingProject(file), caller, pipes))


async def _serve(reloading: ReloadingProject, caller: Caller, pipes: Pipes) -> None:
    server = TypeaheadServer(reloading, caller, default_rate="off")
    stopped = stop_signal()
    async with reloading.running():
        # A scope cancels all of the SDK's tasks at once, so none finds another's stream closed.
        with anyio.CancelScope() as serving:
            stopped.add_done_callback(lambda _: serving.cancel())
            await run_on_stdio(server, pipes)
    force_exit_soon()
