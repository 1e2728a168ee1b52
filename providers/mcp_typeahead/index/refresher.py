"""Keeps one source's index open and fresh: reuses a file, builds the next, and swaps it in."""

import asyncio
import logging
import sqlite3
import time

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.observability.throttle import ErrorLogThrottle

from .builder import Progress
from .reader import Index
from .store import IndexFile
from .worker import Job, run_in_worker

log = logging.getLogger("mcp_typeahead")

_LOOK_EVERY = 2.0  # for a file that another process has built
_LONGEST_PAUSE = 60.0


class IndexRefresher:
    def __init__(self, name: str, job: Job, refresh: float, count_timeout: float) -> None:
        self._name = name
        self._job = job
        self._refresh = refresh
        self._count_timeout = count_timeout
        self._error_log = ErrorLogThrottle(f'the index of source "{name}"')
        self._seen_ns = 0  # the newest generation that was opened or found damaged
        self._opening = asyncio.Lock()
        self._closing: set[asyncio.Task[None]] = set()
        self.index: Index | None = None
        self.index_file: IndexFile | None = None
        self.failure: SourceFailure | None = None
        self.has_tried = asyncio.Event()  # there is an index, or a failure that says why not

    async def open_newest(self) -> None:
        async with self._opening:
            # A build elsewhere may replace the file while we open it. Then we take the next.
            while (newest := self._job.store.newest()) and newest.born_ns > self._seen_ns:
                index = await asyncio.to_thread(self._open, newest)
                self._seen_ns = newest.born_ns
                if index:
                    self._swap(index, newest)
                    self.has_tried.set()
                    return
                if newest.file.exists():
                    self._report_damage()

    async def rebuild(self, progress: Progress) -> None:
        newest = self._job.store.newest()
        await run_in_worker(self._job, newest.born_ns if newest else 0, progress)
        await self.open_newest()

    async def keep_fresh(self) -> None:
        pause = 1.0
        while True:
            await self.open_newest()
            due_in = self._refresh - self.index_file.age if self.index_file else 0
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
        except SourceFailure as failure:
            self.failure = failure
            self._error_log.report(f"cannot be built: {failure}", failure.detail)
            self.has_tried.set()
            return False
        await self.open_newest()
        self.failure = None
        self._error_log.clear()
        log.debug('built the index of "%s" in %.1f s', self._name, time.monotonic() - started)
        return True

    def _open(self, index_file: IndexFile) -> Index | None:
        try:
            if index_file.is_intact():
                return Index.from_file(index_file.file, self._job.layout, self._count_timeout)
        except sqlite3.Error:
            pass
        return None

    def _report_damage(self) -> None:
        log.warning('the index of source "%s" is damaged, and is built anew', self._name)

    def _swap(self, index: Index | None, index_file: IndexFile | None) -> None:
        if self.index:
            closing = asyncio.create_task(self.index.close())
            self._closing.add(closing)
            closing.add_done_callback(self._closing.discard)
        self.index, self.index_file = index, index_file
