"""One query for identical questions that are in flight together."""

import asyncio
import time
from dataclasses import dataclass

from mcp_typeahead.completion.answer import Answer
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.completion.query import Query, Source

from .wrapper import Wrapper

# A query that waits for a lock gives up a little before its deadline.
_NEAR_THE_DEADLINE = 0.1


@dataclass
class _RunningQuery:
    task: asyncio.Task[Answer]
    deadline: float
    waiters: int = 0


class SharedSource(Wrapper):
    def __init__(self, inner: Source) -> None:
        super().__init__(inner)
        self._running: dict[object, _RunningQuery] = {}

    async def answer(self, query: Query) -> Answer:
        while True:
            running = self._join(query)
            try:
                await asyncio.wait([running.task])  # which our cancellation leaves running
                return running.task.result()
            except SourceFailure:
                ran_out = time.monotonic() > running.deadline - _NEAR_THE_DEADLINE
                if not ran_out or query.deadline < running.deadline + _NEAR_THE_DEADLINE:
                    raise
                # It had another request's deadline, and this one has time to ask again.
            finally:
                self._leave(query, running)

    def _join(self, query: Query) -> _RunningQuery:
        running = self._running.get(query.key)
        if running is None or running.task.done():
            task = asyncio.create_task(self._inner.answer(query))
            # Look at a failure that nobody waits for, or asyncio logs it as forgotten.
            task.add_done_callback(lambda task: task.cancelled() or task.exception())
            running = self._running[query.key] = _RunningQuery(task, query.deadline)
        running.waiters += 1
        return running

    def _leave(self, query: Query, running: _RunningQuery) -> None:
        running.waiters -= 1
        if not running.waiters:
            if self._running.get(query.key) is running:
                del self._running[query.key]
            running.task.cancel()
