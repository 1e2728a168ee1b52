"""One query for identical questions that are in flight together."""

import asyncio
from dataclasses import dataclass

from mcp_typeahead.completion.answer import Answer
from mcp_typeahead.completion.query import Query, Source


@dataclass
class _RunningQuery:
    task: asyncio.Task[Answer]
    waiters: int = 0


class SharedSource(Source):
    def __init__(self, inner: Source) -> None:
        self._inner = inner
        self._running: dict[object, _RunningQuery] = {}

    async def answer(self, query: Query) -> Answer:
        key = query.key
        if key not in self._running or self._running[key].task.done():
            self._running[key] = _RunningQuery(asyncio.create_task(self._inner.answer(query)))
        running = self._running[key]
        running.waiters += 1
        try:
            return await asyncio.shield(running.task)
        finally:
            running.waiters -= 1
            if not running.waiters:
                if self._running.get(key) is running:
                    del self._running[key]
                running.task.cancel()
                # Look at a late failure, or asyncio logs it as forgotten.
                running.task.add_done_callback(lambda task: task.cancelled() or task.exception())
