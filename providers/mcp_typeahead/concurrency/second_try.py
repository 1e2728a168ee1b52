"""Work that is either slow or hung. From outside the two look alike, so we prepare for both."""

import asyncio
import time
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

from .shared_jobs import Work

T = TypeVar("T")

_running: ContextVar["WithSecondTry[Any] | None"] = ContextVar("running", default=None)


def note_progress() -> None:
    """From inside the work: it is slow, not hung."""
    if running := _running.get():
        running.active_at = time.monotonic()


class WithSecondTry(Generic[T]):
    """The first try always goes on. A second may run beside it, and the quicker one wins."""

    def __init__(self, work: Work[T]) -> None:
        self.active_at = time.monotonic()
        self._work = work
        self._first: asyncio.Task[T] | None = None
        self._second: asyncio.Task[T] | None = None
        self._winner: asyncio.Future[asyncio.Task[T]] = asyncio.get_running_loop().create_future()

    async def result(self) -> T:
        self._first = self._start(self._work)
        try:
            return (await self._winner).result()
        finally:
            tries = [self._first, self._second] if self._second else [self._first]
            for each in tries:
                each.cancel()
            await asyncio.wait(tries)

    def try_again(self, work: Work[T]) -> None:
        """It takes the place of any earlier second try."""
        if self._winner.done():
            return
        if self._second:
            self._second.cancel()
        self.active_at = time.monotonic()
        self._second = self._start(work)

    def _start(self, work: Work[T]) -> asyncio.Task[T]:
        async def run() -> T:
            _running.set(self)
            return await work()

        task = asyncio.create_task(run())
        task.add_done_callback(self._finished)
        return task

    def _finished(self, task: asyncio.Task[T]) -> None:
        has_succeeded = not task.cancelled() and task.exception() is None
        # A second try may fail only because the first is still under way.
        if (has_succeeded or task is self._first) and not self._winner.done():
            self._winner.set_result(task)
