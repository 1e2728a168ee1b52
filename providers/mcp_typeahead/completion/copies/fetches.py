"""What was fetched from a tool or a URL, and which requests it may serve."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.concurrency.deadline import just_before, until
from mcp_typeahead.concurrency.second_try import WithSecondTry
from mcp_typeahead.concurrency.shared_jobs import Work
from mcp_typeahead.errors import StillFetching, Timeout

from .doubts import Doubts
from .readings import Readings, Sized

T = TypeVar("T", bound=Sized)

SECONDS_FOR_A_RETRY = 30  # how long a result that came too late waits for the next request
# Fetches that go on although nobody waits for them any more.
_MOST_ABANDONED, _MOST_ABANDONED_BY_A_CALLER = 128, 16


@dataclass
class _Fetched(Generic[T]):
    result: T
    began_ns: int
    ended_ns: int
    first_used_ns: int | None = None
    confirmed_ns: dict[str, int] = field(default_factory=dict)  # values that were seen again

    @property
    def size(self) -> int:
        return self.result.size

    def is_for_retry(self, scope: Scope) -> bool:
        """It came too late for its own request, and this one would fare no better."""
        last_ns = self.first_used_ns or self.ended_ns + SECONDS_FOR_A_RETRY * 10**9
        seconds_left = just_before(scope.deadline) - time.monotonic()
        return scope.began_ns <= last_ns and (self.ended_ns - self.began_ns) / 1e9 > seconds_left


@dataclass
class _Fetch(Generic[T]):
    tries: WithSecondTry[_Fetched[T]]
    job: asyncio.Task[_Fetched[T]]
    caller: str
    waiters: int = 0
    is_late: bool = False  # a request has given up on it


class Fetches(Generic[T]):
    """A fetch outlives the request that began it, so that the next request has its result."""

    def __init__(
        self,
        seconds: float,
        seconds_until_hung: float = 0,
        still_has: Callable[[T, Sequence[str], Scope], Awaitable[bool]] | None = None,
    ) -> None:
        """`still_has` asks the origin about some values, at less cost than a whole fetch."""
        self._max_age_ns = 1e9 * seconds
        self._seconds_until_hung = seconds_until_hung
        self._still_has = still_has
        self._readings = Readings[_Fetched[T]](max(seconds, SECONDS_FOR_A_RETRY))
        self._under_way: dict[Hashable, _Fetch[T]] = {}
        self._written_ns = 0
        self._doubts = Doubts()

    async def result(self, key: Hashable, read: Work[T], scope: Scope) -> T:
        """One that was read during this request, or a kept one if the scope allows that."""
        fetched = self._readings.kept(key)
        try:
            while fetched is None or not await self._serves(fetched, scope):
                async with until(just_before(scope.deadline)):
                    fetched = await self._next(key, partial(_timed, read), scope)
        except Timeout:
            raise StillFetching("its list is still being fetched") from None
        fetched.first_used_ns = fetched.first_used_ns or time.time_ns()
        return fetched.result

    def forget(self, values: Collection[str]) -> None:
        self._written_ns = time.time_ns()
        self._doubts.add(values)

    async def wait(self) -> None:
        await self._readings.wait()

    async def close(self) -> None:
        await self._readings.close()

    # Which requests a result serves

    async def _serves(self, fetched: _Fetched[T], scope: Scope) -> bool:
        if fetched.began_ns >= scope.began_ns:
            return True
        is_recent = fetched.ended_ns >= scope.began_ns - self._max_age_ns
        if scope.passing and is_recent:
            return await self._vouches_for(fetched, scope.passing, scope)
        if fetched.began_ns <= self._written_ns:
            return False
        return (scope.may_be_old and is_recent) or fetched.is_for_retry(scope)

    async def _vouches_for(self, fetched: _Fetched[T], values: Sequence[str], scope: Scope) -> bool:
        def is_in_doubt(value: str) -> bool:
            seen_ns = fetched.confirmed_ns.get(value, fetched.began_ns)
            return seen_ns <= self._doubts.since_ns(value)

        doubted, asked_ns = list(filter(is_in_doubt, values)), time.time_ns()
        if not doubted:
            return True
        if not (self._still_has and await self._still_has(fetched.result, doubted, scope)):
            return False
        fetched.confirmed_ns.update(dict.fromkeys(doubted, asked_ns))
        return True

    # Fetches under way

    async def _next(self, key: Hashable, read: Work[_Fetched[T]], scope: Scope) -> _Fetched[T]:
        fetch = self._under_way.get(key)
        if fetch is None or fetch.job.done():
            fetch = self._start(key, read, scope)
        elif fetch.is_late and time.monotonic() - fetch.tries.active_at > self._seconds_until_hung:
            fetch.is_late = False
            fetch.tries.try_again(read)
        fetch.waiters += 1
        try:
            return await asyncio.shield(fetch.job)
        finally:
            fetch.waiters -= 1
            if not fetch.job.done():
                fetch.is_late = True
                self._limit_abandoned()

    def _start(self, key: Hashable, read: Work[_Fetched[T]], scope: Scope) -> _Fetch[T]:
        tries = WithSecondTry(read)
        job = self._readings.start(key, tries.result)
        fetch = self._under_way[key] = _Fetch(tries, job, scope.caller.key)

        def remove(_: object) -> None:
            if self._under_way.get(key) is fetch:
                del self._under_way[key]

        job.add_done_callback(remove)
        return fetch

    def _limit_abandoned(self) -> None:
        """The caller who has left the most behind loses their oldest."""
        abandoned = {key: each for key, each in self._under_way.items() if not each.waiters}
        for caller, count in Counter(each.caller for each in abandoned.values()).most_common(1):
            if count > _MOST_ABANDONED_BY_A_CALLER or len(abandoned) > _MOST_ABANDONED:
                key = next(key for key, each in abandoned.items() if each.caller == caller)
                del self._under_way[key]
                self._readings.cancel(key)


async def _timed(read: Work[T]) -> _Fetched[T]:
    began_ns = time.time_ns()
    return _Fetched(await read(), began_ns, time.time_ns())
