"""A TCP proxy on loopback that makes a server distant."""

import asyncio
import threading
from contextlib import suppress


class Distance:
    """`round_trips` has what a client sent between one reply and the next."""

    def __init__(self, port, seconds):
        self._target = port
        self._one_way = seconds / 2
        self.round_trips = []
        self.connections = 0

    def __enter__(self):
        listening = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve(listening)))
        self._thread.start()
        listening.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def awaited(self):
        """A request does not wait for the ROLLBACK that follows it."""
        return [sent for sent in self.round_trips if not sent.endswith(b"ROLLBACK\0")]

    async def _serve(self, listening):
        self._loop, self._stop = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        self.port = server.sockets[0].getsockname()[1]
        listening.set()
        await self._stop.wait()
        server.close()

    async def _relay(self, from_client, to_client):
        self.connections += 1
        sent = bytearray()

        async def carry(reader, writer):
            nonlocal sent
            with suppress(OSError):
                while data := await reader.read(1 << 16):
                    if reader is not from_client:
                        sent = bytearray()
                    else:
                        self.round_trips += [] if sent else [sent]
                        sent += data
                    self._loop.call_later(self._one_way, write, writer, data)
            await asyncio.sleep(self._one_way + 0.001)
            writer.close()

        def write(writer, data):
            if not writer.is_closing():
                writer.write(data)

        writers = [to_client]
        with suppress(asyncio.CancelledError, OSError):
            await asyncio.sleep(2 * self._one_way)  # TCP's own handshake
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._target)
            writers.append(to_server)
            await asyncio.gather(carry(from_client, to_server), carry(from_server, to_client))
        for writer in writers:
            writer.close()
