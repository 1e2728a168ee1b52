"""A host that is a command: a process, whose own processes end when we do."""

import asyncio
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from mcp_typeahead.server.stdio.pipes import LONGEST_LINE

from .link import SECONDS_TO_EXIT, Link

_KILL = getattr(signal, "SIGKILL", signal.SIGTERM)  # Windows has no SIGKILL


def program_of(command: Sequence[str], env: Mapping[str, str], folder: Path) -> str:
    name = command[0] if Path(command[0]).name == command[0] else folder / command[0]
    program = shutil.which(name, path=env.get("PATH"))  # `npx` may be `npx.cmd`
    if program is None:
        raise FileNotFoundError(
            f'cannot run "{command[0]}"; check its path, and that it may be run'
        )
    return str(program)


@asynccontextmanager
async def child_process(
    command: Sequence[str], more_env: Mapping[str, str], folder: Path, log: IO[bytes] | None = None
) -> AsyncIterator[Link]:
    """Its stderr goes to `log`, or else to ours."""
    if not folder.is_dir():
        raise FileNotFoundError(f"there is no folder {folder}; check the host's `cwd`")
    env, pipe = {**os.environ, **more_env}, asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        program_of(command, env, folder),
        *command[1:],
        env=env,
        cwd=folder,
        stdin=pipe,
        stdout=pipe,
        stderr=log,
        limit=LONGEST_LINE,
        start_new_session=True,  # so that one signal reaches all that a launcher has started
    )
    child = _Child(process)
    try:
        with _watched(process.pid):
            yield child
    finally:
        if process.returncode is None:  # we are leaving on an error
            child.signal_its_group(_KILL)


@contextmanager
def _watched(group: int) -> Iterator[None]:
    """Ends the process group if we are killed meanwhile."""
    if sys.platform == "win32":
        yield
        return
    with subprocess.Popen(
        [sys.executable, "-I", "-S", Path(__file__).with_name("watchdog.py")],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of reach of a signal to our own group
    ) as watchdog:
        assert watchdog.stdin
        try:
            watchdog.stdin.write(str(group).encode())
            yield
        finally:
            watchdog.kill()


class _Child(Link):
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._input, self._output = process.stdin, process.stdout

    async def send(self, line: bytes) -> None:
        with suppress(ConnectionError, RuntimeError):  # uvloop raises the latter once it is closed
            self._input.write(line)
            await self._input.drain()

    def lines(self) -> AsyncIterable[bytes]:
        return self._output

    async def ended(self) -> None:
        while self._process.returncode is None:  # wait() would also wait for grandchildren's pipes
            await asyncio.sleep(0.05)

    async def end(self, ended: asyncio.Future[None], stopped: asyncio.Future[Any]) -> int:
        self._input.close()
        await asyncio.wait([ended, stopped], timeout=SECONDS_TO_EXIT, return_when="FIRST_COMPLETED")
        asking_signal = stopped.result() if stopped.done() else signal.SIGTERM
        for number in (asking_signal, _KILL):
            self.signal_its_group(number)
            await asyncio.wait([ended], timeout=SECONDS_TO_EXIT)
        status = self._process.returncode or 0
        return status if status >= 0 else 128 - status  # as a shell reports a signal

    def signal_its_group(self, number: int) -> None:
        pid = self._process.pid
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(pid)], capture_output=True)
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(pid, number)
