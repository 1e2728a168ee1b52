"""Work that outlives the request which started it."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from mcp_typeahead.observability.unexpected import log_unexpected


class BackgroundTasks:
    """A task group for an owner that is not used in an `async with` block.

    Unlike `asyncio.TaskGroup`, it logs a task that fails and lets the others go on.
    """

    def __init__(self, owner: str) -> None:
        self._owner = owner
        self._tasks: set[asyncio.Task[Any]] = set()

    def start(self, work: Coroutine[Any, Any, object]) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    async def wait(self) -> None:
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()
        await self.wait()

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.remove(task)
        if not task.cancelled():
            with log_unexpected(f"background work for {self._owner}"):
                task.result()
