"""A bounded queue in front of something scarce."""

import asyncio

from .errors import Overloaded

MAX_WAITING = 256


class Limiter:
    """Lets `width` tasks through at a time. Past `MAX_WAITING`, it refuses at once."""

    def __init__(self, width: int) -> None:
        self._places = asyncio.Semaphore(width)
        self._width = width
        self._waiting = 0

    async def __aenter__(self) -> None:
        await self.enter()

    async def __aexit__(self, *_: object) -> None:
        self.leave()

    async def enter(self) -> None:
        if self._waiting >= MAX_WAITING:
            raise Overloaded(f"more than {MAX_WAITING} requests are waiting their turn")
        self._waiting += 1
        try:
            await self._places.acquire()
        finally:
            self._waiting -= 1

    def leave(self) -> None:
        self._places.release()

    async def shut(self) -> None:
        """Wait until all who are inside or in the queue have left, and let nobody in again."""
        for _ in range(self._width):
            await self._places.acquire()
