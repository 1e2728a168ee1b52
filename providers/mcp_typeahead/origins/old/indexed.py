"""Sources that answer from an index: lists, files, loaders, and SQL with `index`."""

import time
from contextlib import suppress
from typing import TypeVar

from mcp_typeahead.completion.copies.refresher import IndexRefresher
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.completion.source import Goal, Job, Relay, Source
from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.concurrency.deadline import halfway_to, has_passed, until
from mcp_typeahead.errors import IndexBuilding, Timeout
from mcp_typeahead.search.storage.blocks import Damaged

T = TypeVar("T")

_SECONDS_TO_CATCH_UP = 30.0


class IndexedSource(Relay):
    """Until there is an index, `live` answers. Without `live`, a request waits for the index."""

    def __init__(
        self, refresher: IndexRefresher, live: Source | None = None, *, waits_for_build: bool = True
    ) -> None:
        self._waits_for_build = waits_for_build
        self._refresher = refresher
        self._live = live
        self._live_is_too_slow = False
        self._tasks: BackgroundTasks | None = None

    def start(self) -> None:
        if self._tasks is None:
            self._refresher.open_newest()
            self._tasks = BackgroundTasks(self._refresher.subject)
            self._tasks.start(self._refresher.run())

    async def ready(self) -> None:
        await self._opened()
        if self._refresher.polling and self._refresher.index:
            with suppress(Timeout):
                async with until(time.monotonic() + _SECONDS_TO_CATCH_UP):
                    await self._refresher.polling.has_tried.wait()

    async def close(self) -> None:
        tasks, self._tasks = self._tasks, None
        if tasks:
            await tasks.cancel()
        if self._live:
            await self._live.close()

    async def relay(self, goal: Goal, job: Job[T], scope: Scope) -> T:
        if self._refresher.index is None:
            await self._wait_for_index(scope)
        if self._refresher.awaits_first_poll:
            with suppress(Timeout):
                async with until(halfway_to(scope.deadline)):
                    await self.ready()
        if index := self._refresher.index:
            self._live_is_too_slow = False
            try:
                return await job(index.view)
            except Damaged:
                self._refresher.discard(index)
                return await self.relay(goal, job, scope)
        if self._live is None or (self._live_is_too_slow and self._refresher.is_building):
            raise IndexBuilding("too slow to answer live; waiting for its index to be built")
        try:
            return await job(self._live)
        finally:
            self._live_is_too_slow |= has_passed(scope.deadline)

    async def _opened(self) -> None:
        self.start()
        if self._live is None and self._refresher.index is None:
            await self._refresher.has_tried.wait()
            if self._refresher.index is None and self._refresher.failure:
                raise self._refresher.failure.with_traceback(None)

    async def _wait_for_index(self, scope: Scope) -> None:
        # Ends just before the deadline, so that the error can name the cause.
        patience = scope.deadline - 0.01 if self._waits_for_build else time.monotonic() + 0.1
        try:
            async with until(patience):
                await self._opened()
        except Timeout:
            raise IndexBuilding("waiting for its index to be built") from None
