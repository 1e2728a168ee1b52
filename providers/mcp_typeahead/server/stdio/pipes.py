"""Standard input and output on the event loop. The SDK's threads take over half of its time."""

import asyncio
import io
import os
import select
import stat
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import AsyncGenerator
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, suppress

from mcp_typeahead.user_code.threads import in_daemon_thread

LONGEST_LINE = 256 * 1024 * 1024
# While the client has this much left to read, we read nothing more from it.
MAX_UNSENT_LINES = 1024
MAX_UNSENT_BYTES = 16 * 1024 * 1024
# A client that has closed our input, and reads nothing for this long, has gone.
_SECONDS_UNREAD = 2.0
_CHUNK_BYTES = 256 * 1024


class Pipes(ABC):
    def __init__(self, reading: int, writing: int) -> None:
        self._reading = reading
        self._writing = writing
        self._unsent_lines = self._unsent_bytes = 0
        self._has_sent = asyncio.Event()
        self._is_abandoned = False

    @staticmethod
    def claim() -> "Pipes":
        """Take both streams for the protocol: from now on, a stray `print` goes to stderr."""
        modes = [os.fstat(stream).st_mode for stream in (0, 1)]
        can_wait = os.name == "posix" and all(stat.S_ISFIFO(m) or stat.S_ISSOCK(m) for m in modes)
        pipes = (_LoopPipes if can_wait else _ThreadPipes)(os.dup(0), os.dup(1))
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        os.dup2(2, 1)
        return pipes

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
        if self._is_abandoned or (written := self._write(line)) is None:
            return
        self._unsent_lines += 1
        self._unsent_bytes += (size := len(line))

        def count_as_sent(_: object) -> None:
            self._unsent_lines -= 1
            self._unsent_bytes -= size
            self._has_sent.set()

        written.add_done_callback(count_as_sent)
        await asyncio.shield(written)

    async def _wait_for_room(self) -> None:
        while self._unsent_lines >= MAX_UNSENT_LINES or self._unsent_bytes >= MAX_UNSENT_BYTES:
            self._has_sent.clear()
            await self._has_sent.wait()

    @abstractmethod
    def _chunks(self) -> AsyncGenerator[bytes]:
        """The input, as it arrives."""

    @abstractmethod
    def _write(self, line: bytes) -> asyncio.Future[None] | None:
        """None if the line went out at once."""


class _LoopPipes(Pipes):
    def __init__(self, reading: int, writing: int) -> None:
        super().__init__(reading, writing)
        os.set_blocking(writing, False)
        self._queue: deque[tuple[memoryview, asyncio.Future[None]]] = deque()
        self._input_has_ended = False
        self._timer: asyncio.TimerHandle | None = None

    async def _chunks(self) -> AsyncGenerator[bytes]:
        reader = asyncio.StreamReader(_CHUNK_BYTES)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(os.dup(self._reading), "rb", 0)
        )
        try:
            with suppress(ConnectionError):
                while chunk := await reader.read(_CHUNK_BYTES):
                    yield chunk
            self._input_has_ended = True
        finally:
            transport.close()

    def _write(self, line: bytes) -> asyncio.Future[None] | None:
        rest = memoryview(line)
        if not self._queue and not (rest := self._write_some(rest)):
            return None
        loop = asyncio.get_running_loop()
        if not self._queue:
            loop.add_writer(self._writing, self._write_queued)
            self._restart_timer()
        self._queue.append((rest, written := loop.create_future()))
        return written

    def _write_some(self, data: memoryview) -> memoryview:
        """Returns what is left."""
        try:
            return data[:0] if self._is_abandoned else data[os.write(self._writing, data) :]
        except BlockingIOError:
            return data
        except OSError:  # the client has gone; the end of its input follows
            return data[:0]

    def _write_queued(self) -> None:
        while self._queue:
            rest, written = self._queue.popleft()
            if rest := self._write_some(rest):
                self._queue.appendleft((rest, written))
                break
            written.set_result(None)
        else:
            asyncio.get_running_loop().remove_writer(self._writing)
        self._restart_timer()

    def _restart_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_SECONDS_UNREAD, self._check_client)

    def _check_client(self) -> None:
        """While we do not read, only `poll` shows that our input was closed."""
        if self._queue:
            closing = select.poll()
            closing.register(self._reading, select.POLLHUP | getattr(select, "POLLRDHUP", 0))
            self._is_abandoned = self._input_has_ended or bool(closing.poll(0))
            self._write_queued()


class _ThreadPipes(Pipes):
    """For Windows, a terminal or a file, none of which an event loop can wait on."""

    def __init__(self, reading: int, writing: int) -> None:
        super().__init__(reading, writing)
        self._writer = ThreadPoolExecutor(1)  # one thread keeps the lines in order

    async def _chunks(self) -> AsyncGenerator[bytes]:
        with suppress(OSError):
            while chunk := await in_daemon_thread(lambda: os.read(self._reading, _CHUNK_BYTES)):
                yield chunk

    def _write(self, line: bytes) -> asyncio.Future[None]:
        return asyncio.wrap_future(self._writer.submit(self._write_all, memoryview(line)))

    def _write_all(self, rest: memoryview) -> None:
        with suppress(OSError):  # the client has gone; the end of its input follows
            while rest:
                rest = rest[os.write(self._writing, rest) :]
