"""Lets requests that need the same work wait for one run of it."""

import asyncio
from collections import Counter
from collections.abc import Callable, Coroutine, Hashable
from functools import partial
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Work = Callable[[], Coroutine[Any, Any, T]]


class SharedJobs(Generic[T]):
    """At most one running job for each key. Its result or its error goes to all who wait."""

    def __init__(self, *, outlive_waiters: bool = True) -> None:
        """Unless jobs `outlive_waiters`, one that nobody waits for any more is cancelled."""
        self._outlive_waiters = outlive_waiters
        self._joinable: dict[Hashable, asyncio.Task[T]] = {}
        self._running: set[asyncio.Task[T]] = set()
        self._waiters = Counter[asyncio.Task[T]]()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._joinable and not self._joinable[key].done()

    def __len__(self) -> int:
        return sum(not job.done() for job in self._running)

    def start(self, key: Hashable, work: Work[T]) -> asyncio.Task[T]:
        """Begins the work, unless a job with this key is under way."""
        if key not in self:
            job = self._joinable[key] = asyncio.create_task(work())
            self._running.add(job)
            job.add_done_callback(partial(self._finished, key))
        return self._joinable[key]

    async def run(self, key: Hashable, work: Work[T]) -> T:
        job = self.start(key, work)
        self._waiters[job] += 1
        try:
            return await asyncio.shield(job)
        finally:
            self._waiters[job] -= 1
            if not self._waiters[job]:
                del self._waiters[job]
                if not self._outlive_waiters:
                    self._stop_sharing(key, job)
                    job.cancel()

    def drop(self, key: Hashable) -> None:
        """Cancels a job that nobody waits for."""
        if job := self._joinable.pop(key, None):
            job.cancel()

    def is_wanted(self, key: Hashable) -> bool:
        """Inside a job: false once it has been forgotten, so that its result must not be kept."""
        return self._joinable.get(key) is asyncio.current_task()

    def forget(self) -> None:
        """Later requests start new jobs. Those who already wait still get their results."""
        self._joinable.clear()

    async def wait(self) -> None:
        """For the jobs that are under way now."""
        if self._running:
            await asyncio.wait(self._running)

    async def cancel(self) -> None:
        for job in self._running:
            job.cancel()
        await self.wait()

    def _stop_sharing(self, key: Hashable, job: asyncio.Task[T]) -> None:
        if self._joinable.get(key) is job:
            del self._joinable[key]

    def _finished(self, key: Hashable, job: asyncio.Task[T]) -> None:
        self._running.remove(job)
        self._stop_sharing(key, job)
        if not job.cancelled():
            job.exception()  # or asyncio would log an error that came after its last waiter left
