"""Standard input and output on the event loop. The SDK's threads take over half of its time."""

import asyncio
import io
import os
import select
import stat
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, closing, redirect_stdout, suppress
from typing import TypeVar

import anyio

from mcp_typeahead.concurrency.threads import in_daemon_thread

LONGEST_LINE = 256 * 1024 * 1024
# While the client has this much left to read, we read nothing more from it.
MAX_UNSENT_LINES = 1024
MAX_UNSENT_BYTES = 16 * 1024 * 1024
# A client that has closed our input, and reads nothing for this long, has gone.
_SECONDS_UNREAD = 2.0
_CHUNK_BYTES = 256 * 1024
T = TypeVar("T")


def _is_pipe_or_socket(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


class Pipes:
    """Takes both streams for the protocol: from now on, a stray `print` goes to stderr."""

    def __init__(self) -> None:
        self._reading, self._writing = os.dup(0), os.dup(1)
        # An event loop cannot wait on Windows' pipes, a terminal or a file. There, threads do.
        self._can_wait = os.name == "posix" and _is_pipe_or_socket(0) and _is_pipe_or_socket(1)
        if self._can_wait:
            os.set_blocking(self._writing, False)
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        os.dup2(2, 1)
        self._writer = ThreadPoolExecutor(1)  # one thread keeps the lines in order
        self._unsent_lines = self._unsent_bytes = 0
        self._has_sent = asyncio.Event()
        self._expects_input = True
        self._is_abandoned = False

    async def lines(self) -> AsyncGenerator[bytes]:
        """Each ends in a newline. One over `LONGEST_LINE` is cut short, and so is no longer JSON."""
        line = bytearray()
        async with aclosing(self._chunks()) as chunks:
            async for chunk in chunks:
                for piece in io.BytesIO(chunk):
                    line += piece[: LONGEST_LINE - len(line)]
                    if piece.endswith(b"\n"):
                        await self._wait_for_room()
                        if self._is_abandoned:
                            return
                        yield bytes(line.removesuffix(b"\n")) + b"\n"
                        line.clear()
        if line:
            yield bytes(line) + b"\n"

    async def send(self, line: bytes) -> None:
        """Returns when the line is written. If this is cancelled, the line still goes out whole."""
        rest = memoryview(line)
        if self._can_wait and not self._unsent_lines:
            rest = self._write_some(rest)  # as a rule all of it, so no thread is needed
        if self._is_abandoned or not rest:
            return
        written = asyncio.wrap_future(self._writer.submit(self._write_all, rest))
        self._unsent_lines += 1
        self._unsent_bytes += (size := len(line))

        def count_as_sent(_: object) -> None:
            self._unsent_lines -= 1
            self._unsent_bytes -= size
            self._has_sent.set()

        written.add_done_callback(count_as_sent)
        await asyncio.shield(written)

    def close(self) -> None:
        """Python waits for the writing thread, which must not wait for ever for the client."""
        self._expects_input = False

    async def _wait_for_room(self) -> None:
        while self._unsent_lines >= MAX_UNSENT_LINES or self._unsent_bytes >= MAX_UNSENT_BYTES:
            self._has_sent.clear()
            await self._has_sent.wait()

    async def _chunks(self) -> AsyncGenerator[bytes]:
        with suppress(OSError):
            if self._can_wait:
                reader = asyncio.StreamReader(_CHUNK_BYTES)
                transport, _ = await asyncio.get_running_loop().connect_read_pipe(
                    lambda: asyncio.StreamReaderProtocol(reader),
                    os.fdopen(os.dup(self._reading), "rb", 0),
                )
                with closing(transport):
                    while chunk := await reader.read(_CHUNK_BYTES):
                        yield chunk
            else:
                while chunk := await in_daemon_thread(lambda: os.read(self._reading, _CHUNK_BYTES)):
                    yield chunk
        self._expects_input = False

    def _write_some(self, data: memoryview) -> memoryview:
        """Returns what is left."""
        try:
            return data[:0] if self._is_abandoned else data[os.write(self._writing, data) :]
        except BlockingIOError:
            return data
        except OSError:  # the client has gone; the end of its input follows
            return data[:0]

    def _write_all(self, rest: memoryview) -> None:
        while rest := self._write_some(rest):
            if self._can_wait and not select.select([], [self._writing], [], _SECONDS_UNREAD)[1]:
                # While we do not read, only `poll` shows that our input was closed.
                hang_up = select.poll()
                hang_up.register(self._reading, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
                self._is_abandoned = not self._expects_input or bool(hang_up.poll(0))


def run_with_client(main: Callable[[Pipes], Awaitable[T]]) -> T:
    """Gives this process over to the client on its standard input and output."""
    with closing(Pipes()) as pipes, redirect_stdout(sys.stderr):  # a user's module may print
        return anyio.run(main, pipes, backend_options={"use_uvloop": sys.platform != "win32"})
