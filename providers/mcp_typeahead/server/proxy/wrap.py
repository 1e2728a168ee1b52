"""Runs a stdio server as a child behind the relay, and ends its processes when we end."""

import asyncio
import gc
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import AsyncIterable, AsyncIterator, Sequence
from contextlib import redirect_stdout, suppress
from pathlib import Path

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.observability.unexpected import log_unexpected
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server import event_loop
from mcp_typeahead.server.signals import stop_signal
from mcp_typeahead.server.stdio.pipes import Pipes
from mcp_typeahead.user_code.threads import in_daemon_thread

from .interceptor import Interceptor
from .relay import Relay, Send

LISTS_MAX_AGE = 30.0  # for a host that does not say when they change
LONGEST_LINE = 256 * 1024 * 1024
# Clients wait about two seconds for us before they send a signal of their own.
_SECONDS_TO_EXIT = 1.5


class _BlockingStreams:
    """In place of `Pipes`, where an event loop cannot wait on standard input."""

    def __init__(self) -> None:
        self._input, self._output = os.fdopen(os.dup(0), "rb"), sys.stdout.buffer

    async def lines(self, longest: int) -> AsyncIterator[bytes]:
        while line := await in_daemon_thread(lambda: self._input.readline(longest)):
            yield line

    async def send(self, line: bytes) -> None:
        self._output.write(line)
        self._output.flush()


def wrap(file: Path, command: Sequence[str], caller: Caller) -> int:
    """Returns the child's exit status."""
    client = Pipes.claim() or _BlockingStreams()
    gc.freeze()  # or a full collection of all that was imported would stall a request
    with redirect_stdout(sys.stderr):
        reloading = ReloadingProject(file, needs_content=False)
        return event_loop.run(_wrap(reloading, command, caller, client))


async def _wrap(
    reloading: ReloadingProject,
    command: Sequence[str],
    caller: Caller,
    client: Pipes | _BlockingStreams,
) -> int:
    stopped, pipe = stop_signal(), asyncio.subprocess.PIPE
    program = shutil.which(command[0])  # on Windows, `npx` is `npx.cmd`
    if program is None:
        raise FileNotFoundError(
            f'cannot run "{command[0]}"; check its path, and that it may be run'
        )
    child = await asyncio.create_subprocess_exec(
        program, *command[1:], stdin=pipe, stdout=pipe, limit=LONGEST_LINE, start_new_session=True
    )
    assert child.stdin and child.stdout
    child_input, child_output = child.stdin, child.stdout

    async def to_child(line: bytes) -> None:
        with suppress(ConnectionError):
            child_input.write(line)
            await child_input.drain()

    async def read_client() -> None:
        await _pass_on(client.lines(LONGEST_LINE), relay.from_client, "the client")
        await relay.finish(_SECONDS_TO_EXIT)

    async def read_host() -> None:
        await _pass_on(child_output, relay.from_host, "the host")
        relay.host_has_gone()
        await relay.finish(_SECONDS_TO_EXIT)

    async def child_exit() -> None:
        while child.returncode is None:  # wait() would also wait for grandchildren's pipes
            await asyncio.sleep(0.05)

    interceptor = Interceptor(reloading, LISTS_MAX_AGE)
    async with reloading.running(), asyncio.TaskGroup() as tasks:
        relay = Relay(interceptor, caller, client.send, to_child, tasks)
        asking = tasks.create_task(read_client())
        answering = tasks.create_task(read_host())
        exited = tasks.create_task(child_exit())
        await asyncio.wait([asking, answering, exited, stopped], return_when="FIRST_COMPLETED")
        child_input.close()
        await asyncio.wait(
            [exited, stopped], timeout=_SECONDS_TO_EXIT, return_when="FIRST_COMPLETED"
        )
        _signal_process_group(child.pid, stopped.result() if stopped.done() else signal.SIGTERM)
        await asyncio.wait([exited], timeout=_SECONDS_TO_EXIT)
        _signal_process_group(child.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        await asyncio.wait([exited, answering], timeout=_SECONDS_TO_EXIT)
        for task in (asking, answering, exited, *relay.running):
            task.cancel()
        await interceptor.lists.close()
    status = child.returncode or 0
    return status if status >= 0 else 128 - status


async def _pass_on(lines: AsyncIterable[bytes], send: Send, sender: str) -> None:
    with log_unexpected(f"reading from {sender}"):
        async for line in lines:
            with log_unexpected(f"relaying a message from {sender}"):
                await send(line)


def _signal_process_group(child: int, number: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(child)], capture_output=True)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child, number)
