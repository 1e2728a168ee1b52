"""One query for identical questions that are in flight together."""

import asyncio
from dataclasses import dataclass

from mcp_typeahead.core.answer import Answer
from mcp_typeahead.core.deadline import until
from mcp_typeahead.core.source import Question, Source


@dataclass
class _Flight:
    task: asyncio.Task[Answer]
    waiters: int = 0


class SharedSource:
    def __init__(self, inner: Source) -> None:
        self._inner = inner
        self._flights: dict[object, _Flight] = {}

    async def answer(self, question: Question) -> Answer:
        key = question.key
        if key not in self._flights or self._flights[key].task.done():
            self._flights[key] = _Flight(asyncio.create_task(self._inner.answer(question)))
        flight = self._flights[key]
        flight.waiters += 1
        try:
            async with until(question.deadline):
                return await asyncio.shield(flight.task)
        finally:
            flight.waiters -= 1
            if not flight.waiters:
                if self._flights.get(key) is flight:
                    del self._flights[key]
                flight.task.cancel()
                # Look at a late failure, or asyncio logs it as forgotten.
                flight.task.add_done_callback(lambda task: task.cancelled() or task.exception())
