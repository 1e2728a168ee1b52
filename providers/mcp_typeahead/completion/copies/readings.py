"""What was read from one origin, kept for a while and within a budget of memory."""

import asyncio
import time
from collections.abc import Hashable
from functools import partial
from typing import Generic, NamedTuple, Protocol, TypeVar

from cachetools import TTLCache

from mcp_typeahead.completion.scope import SECONDS_TO_VERIFY, Scope
from mcp_typeahead.concurrency.deadline import just_before, until
from mcp_typeahead.concurrency.shared_jobs import SharedJobs, Work
from mcp_typeahead.errors import StillFetching, Timeout

from .copy import MAX_BYTES


class Sized(Protocol):
    @property
    def size(self) -> int:
        """Roughly its bytes in memory."""


T = TypeVar("T", bound=Sized)


class _Reading(NamedTuple, Generic[T]):
    result: T
    began_ns: int
    ended_ns: int


class Readings(Generic[T]):
    """A read outlives the request that began it, so that the next request has its result."""

    def __init__(self, seconds: float) -> None:
        self._max_age_ns = 1e9 * seconds
        # Even if nothing is to be reused, a result lasts for the request that asked for it.
        self._kept: TTLCache[Hashable, _Reading[T]] = TTLCache(
            MAX_BYTES, max(seconds, SECONDS_TO_VERIFY), getsizeof=lambda each: each.result.size
        )
        self._jobs = SharedJobs[_Reading[T]]()
        self._expiring: asyncio.TimerHandle | None = None

    @property
    def free_bytes(self) -> float:
        return MAX_BYTES - self._kept.currsize

    def kept(self, key: Hashable) -> T | None:
        reading = self._kept.get(key)
        return reading.result if reading else None

    def start(self, key: Hashable, read: Work[T]) -> asyncio.Task[object]:
        return self._jobs.start(key, partial(self._read_and_keep, key, read))

    async def result(self, key: Hashable, read: Work[T], scope: Scope) -> T:
        """One that was read during this request, or a kept one if the scope allows that."""
        reading = self._kept.get(key)
        if reading and reading.ended_ns < scope.began_ns - self._max_age_ns:
            reading = None
        since_ns = 0 if scope.may_be_old else scope.began_ns
        while reading is None or reading.began_ns < since_ns:
            try:
                async with until(just_before(scope.deadline)):
                    reading = await self._jobs.run(key, partial(self._read_and_keep, key, read))
            except Timeout:
                raise StillFetching("its list is still being fetched") from None
        return reading.result

    async def wait(self) -> None:
        await self._jobs.wait()

    def forget(self) -> None:
        self._jobs.forget()
        self._kept.clear()

    async def close(self) -> None:
        await self._jobs.cancel()
        self.forget()

    async def _read_and_keep(self, key: Hashable, read: Work[T]) -> _Reading[T]:
        began_ns = time.time_ns()
        reading = _Reading(await read(), began_ns, time.time_ns())
        if self._jobs.is_wanted(key):
            self._kept[key] = reading
            self._expire_later()
        return reading

    def _expire_later(self) -> None:
        """The cache itself drops old results only when it is used."""
        if self._expiring:
            self._expiring.cancel()
        loop = asyncio.get_running_loop()
        self._expiring = loop.call_later(self._kept.ttl + 1, self._kept.expire)
