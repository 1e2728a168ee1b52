"""What was read from one origin, kept for a while and within a budget of memory."""

import asyncio
from collections.abc import Hashable
from functools import partial
from typing import Generic, Protocol, TypeVar

from cachetools import TTLCache

from mcp_typeahead.concurrency.shared_jobs import SharedJobs, Work

from .copy import MAX_BYTES


class Sized(Protocol):
    @property
    def size(self) -> int:
        """Roughly its bytes in memory."""


T = TypeVar("T", bound=Sized)


class Readings(Generic[T]):
    def __init__(self, seconds: float) -> None:
        self._kept: TTLCache[Hashable, T] = TTLCache(
            MAX_BYTES, seconds, getsizeof=lambda each: each.size
        )
        self._jobs = SharedJobs[T]()
        self._expiring: asyncio.TimerHandle | None = None

    @property
    def free_bytes(self) -> float:
        return MAX_BYTES - self._kept.currsize

    def kept(self, key: Hashable) -> T | None:
        return self._kept.get(key)

    def start(self, key: Hashable, read: Work[T]) -> asyncio.Task[T]:
        return self._jobs.start(key, partial(self._read_and_keep, key, read))

    def cancel(self, key: Hashable) -> None:
        self._jobs.drop(key)

    async def wait(self) -> None:
        await self._jobs.wait()

    async def close(self) -> None:
        await self._jobs.cancel()
        self._kept.clear()

    async def _read_and_keep(self, key: Hashable, read: Work[T]) -> T:
        result = self._kept[key] = await read()
        self._expire_later()
        return result

    def _expire_later(self) -> None:
        """The cache itself drops old results only when it is used."""
        if self._expiring:
            self._expiring.cancel()
        loop = asyncio.get_running_loop()
        self._expiring = loop.call_later(self._kept.ttl + 1, self._kept.expire)
