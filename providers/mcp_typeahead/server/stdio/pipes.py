"""Standard input and output on the event loop. The SDK's threads take over half of its time."""

import asyncio
import os
import stat
from collections.abc import AsyncIterator
from typing import Self

import anyio

_TOO_LONG = b'{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"too long"}}\n'


class Pipes:
    def __init__(self, reading: int, writing: int) -> None:
        self._reading = reading
        self._writing = writing
        self._write_lock = asyncio.Lock()

    @classmethod
    def claim(cls) -> Self | None:
        """Take both streams for the protocol: from now on, a stray `print` goes to stderr.

        None on Windows, a terminal or a file, none of which an event loop can wait on.
        """
        modes = [os.fstat(stream).st_mode for stream in (0, 1)]
        if os.name != "posix" or not all(stat.S_ISFIFO(m) or stat.S_ISSOCK(m) for m in modes):
            return None
        pipes = cls(os.dup(0), os.dup(1))
        os.set_blocking(pipes._writing, False)
        nothing = os.open(os.devnull, os.O_RDONLY)
        os.dup2(nothing, 0)
        os.close(nothing)
        os.dup2(2, 1)
        return pipes

    async def lines(self, longest: int) -> AsyncIterator[bytes]:
        """A longer line is dropped, and answered with a parse error."""
        reader = asyncio.StreamReader(longest)
        transport, _ = await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(self._reading, "rb", 0)
        )
        try:
            is_cut = False
            while True:
                try:
                    line = await reader.readuntil()
                except asyncio.LimitOverrunError as overrun:
                    await reader.readexactly(overrun.consumed)
                    is_cut = True
                except asyncio.IncompleteReadError as end:
                    if end.partial:
                        yield end.partial
                    return
                else:
                    if is_cut:
                        await self.send(_TOO_LONG)
                    else:
                        yield line
                    is_cut = False
        finally:
            transport.close()

    async def send(self, line: bytes) -> None:
        rest = memoryview(line)
        async with self._write_lock:
            while rest:
                try:
                    rest = rest[os.write(self._writing, rest) :]
                except BlockingIOError:
                    await anyio.wait_writable(self._writing)
                except (BrokenPipeError, ConnectionResetError):
                    return  # the client has gone; the end of its input follows
