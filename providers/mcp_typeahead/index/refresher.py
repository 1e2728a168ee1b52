"""Owns one source's index: opens the newest, builds the next when it is due, and swaps it in."""

import asyncio
import logging
import time
from contextlib import suppress

from mcp_typeahead.completion.deadline import NEVER, until
from mcp_typeahead.completion.errors import SourceFailure, Timeout
from mcp_typeahead.observability import telemetry
from mcp_typeahead.observability.throttle import ErrorLogThrottle

from .blocks import Damaged
from .builder import Progress, no_progress
from .reader import Index
from .store import IndexStore

log = logging.getLogger("mcp_typeahead")


class IndexRefresher:
    def __init__(
        self, name: str, store: IndexStore, refresh: float = NEVER, *, builds: bool = True
    ) -> None:
        self._name = name
        self._refresh = refresh
        self._builds = builds
        self._seen_ns = 0  # when the newest index that was opened, or found damaged, was made
        self._lost_index = asyncio.Event()
        self.subject = f'the index of source "{name}"'
        self._error_log = ErrorLogThrottle(self.subject)
        self.store = store
        self.index: Index | None = None
        self.failure: SourceFailure | None = None
        self.has_tried = asyncio.Event()  # there is an index, or a failure that says why not

    @property
    def age(self) -> float | None:
        """Seconds since the rows were read."""
        return abs(time.time() - self._seen_ns / 1e9) if self.index else None

    @property
    def is_building(self) -> bool:
        return self._builds and self.failure is None

    async def run(self) -> None:
        """Until it is cancelled."""
        with telemetry.reporting_index_age(self._name, lambda: self.age):
            failures = 0
            while self._builds:
                age = self.age
                if age is not None and age < self._refresh:
                    await self._wait(self._refresh - age)
                elif await self._try_to_build():
                    failures = 0
                    await self._wait(self._refresh)
                else:
                    failures += 1
                    await asyncio.sleep(self.store.pause_after(failures))
                self.open_newest()

    def open_newest(self) -> None:
        # A build elsewhere may replace the file while we open it. Then we take the next.
        while (born_ns := self.store.newest_ns()) > self._seen_ns:
            try:
                self.index = self.store.open(born_ns)
                self.has_tried.set()
            except FileNotFoundError:
                continue
            except Damaged:
                self._report_damage()
            except OSError as error:  # such as too many open files, which a rebuild would not cure
                self.failure = SourceFailure(f"cannot be opened: {error.strerror}")
                self._error_log.report(str(self.failure))
                self.has_tried.set()
                return
            self._seen_ns = born_ns

    async def rebuild(self, progress: Progress = no_progress) -> None:
        await self.store.build(self._seen_ns, progress)
        self.open_newest()

    def discard(self, damaged: Index) -> None:
        if damaged is self.index:
            self._report_damage()
            self.index = None
            self.has_tried.clear()
            self._lost_index.set()

    async def _try_to_build(self) -> bool:
        started = time.monotonic()
        try:
            await self.rebuild()
            if self.index is None and self.failure:
                return False
        except Exception as error:  # noqa: BLE001 (queries that wait must hear of any failure)
            unexpected = SourceFailure(f"unexpected {type(error).__name__}", detail=repr(error))
            self.failure = failure = error if isinstance(error, SourceFailure) else unexpected
            self._error_log.report(f"cannot be built: {failure}", failure.detail)
            self.has_tried.set()
            return False
        self.failure = None
        self._error_log.clear()
        log.debug("built %s in %.1f s", self.subject, time.monotonic() - started)
        return True

    async def _wait(self, seconds: float) -> None:
        with suppress(Timeout):
            async with until(time.monotonic() + min(seconds, self.store.look_every)):
                await self._lost_index.wait()
        self._lost_index.clear()

    def _report_damage(self) -> None:
        log.warning("%s is damaged, and is built anew", self.subject)
