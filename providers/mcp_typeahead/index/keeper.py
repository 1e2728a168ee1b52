"""Keeps one source's index open and fresh: reuses a file, builds the next, and swaps it in."""

import asyncio
import logging
import sqlite3
import time

from mcp_typeahead.core.errors import Fault
from mcp_typeahead.core.outage import Outage

from .builder import Progress
from .reader import Index
from .shelf import Generation
from .worker import Job, run_in_worker

log = logging.getLogger("mcp_typeahead")

_LOOK_EVERY = 2.0  # for a file that another process has built
_LONGEST_PAUSE = 60.0


class IndexKeeper:
    def __init__(self, name: str, job: Job, refresh: float, count_timeout: float) -> None:
        self._name = name
        self._job = job
        self._refresh = refresh
        self._count_timeout = count_timeout
        self._outage = Outage(f'the index of source "{name}"')
        self._seen_ns = 0  # the newest generation that was opened or found damaged
        self._opening = asyncio.Lock()
        self._closing: set[asyncio.Task[None]] = set()
        self.index: Index | None = None
        self.generation: Generation | None = None
        self.failure: Fault | None = None
        self.has_tried = asyncio.Event()  # there is an index, or a failure that says why not

    async def open_newest(self) -> None:
        async with self._opening:
            # A build elsewhere may replace the file while we open it. Then we take the next.
            while (newest := self._job.shelf.newest()) and newest.born_ns > self._seen_ns:
                index = await asyncio.to_thread(self._open, newest)
                self._seen_ns = newest.born_ns
                if index:
                    self._swap(index, newest)
                    self.has_tried.set()
                    return
                if newest.file.exists():
                    self._report_damage()

    async def rebuild(self, progress: Progress) -> None:
        newest = self._job.shelf.newest()
        await run_in_worker(self._job, newest.born_ns if newest else 0, progress)
        await self.open_newest()

    async def keep_fresh(self) -> None:
        pause = 1.0
        while True:
            await self.open_newest()
            due_in = self._refresh - self.generation.age if self.generation else 0
            if due_in > 0:
                await asyncio.sleep(min(due_in, _LOOK_EVERY))
            elif await self._build():
                pause = 1.0
                await asyncio.sleep(min(self._refresh, _LOOK_EVERY))
            else:
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE)

    def discard(self, damaged: Index) -> None:
        if damaged is self.index:
            self._report_damage()
            self._swap(None, None)
            self.has_tried.clear()

    async def close(self) -> None:
        self._swap(None, None)
        await asyncio.gather(*self._closing)

    async def _build(self) -> bool:
        started = time.monotonic()
        try:
            await run_in_worker(self._job, self._seen_ns, lambda stage, rows: None)
        except Fault as fault:
            self.failure = fault
            self._outage.report(f"cannot be built: {fault}", fault.detail)
            self.has_tried.set()
            return False
        await self.open_newest()
        self.failure = None
        self._outage.clear()
        log.debug('built the index of "%s" in %.1f s', self._name, time.monotonic() - started)
        return True

    def _open(self, generation: Generation) -> Index | None:
        try:
            if generation.is_intact():
                return Index.from_file(generation.file, self._job.layout, self._count_timeout)
        except sqlite3.Error:
            pass
        return None

    def _report_damage(self) -> None:
        log.warning('the index of source "%s" is damaged, and is built anew', self._name)

    def _swap(self, index: Index | None, generation: Generation | None) -> None:
        if self.index:
            closing = asyncio.create_task(self.index.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        self.index, self.generation = index, generation
