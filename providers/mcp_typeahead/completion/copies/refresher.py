"""Owns one source's index: opens the newest, builds the next when it is due, and swaps it in."""

import asyncio
import logging
import time
from contextlib import suppress

from mcp_typeahead.concurrency.deadline import NEVER, until
from mcp_typeahead.concurrency.shared_jobs import SharedJobs
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.observability import telemetry
from mcp_typeahead.observability.throttle import ErrorLogThrottle
from mcp_typeahead.search import stamps
from mcp_typeahead.search.build.builder import Progress, no_progress
from mcp_typeahead.search.changes.follower import Follower
from mcp_typeahead.search.changes.polling import Polling
from mcp_typeahead.search.index import Index
from mcp_typeahead.search.storage.blocks import Damaged

from .store import IndexStore

log = logging.getLogger("mcp_typeahead")

_NS_BETWEEN_TRIES = 5 * 10**9


class IndexRefresher:
    def __init__(
        self,
        name: str,
        store: IndexStore,
        refresh: float = NEVER,
        poll: float = NEVER,
        *,
        builds: bool = True,
    ) -> None:
        self._name = name
        self._refresh = refresh
        self._builds = builds
        self._seen_ns = 0  # when the newest index that was opened, or found damaged, was made
        self._lost_index = asyncio.Event()
        self.subject = f'the index of source "{name}"'
        self._error_log = ErrorLogThrottle(self.subject)
        self._has_reread = self._found_damage = False
        self._builds_under_way = SharedJobs[None]()
        self._last_try: tuple[int, str | None] = 0, None  # when it began, and the rows' version
        self.store = store
        changes = store.origin.changes()
        self.polling = Polling(f'source "{name}"', changes, poll) if changes else None
        self.index: Index | None = None
        self.failure: SourceFailure | None = None
        self.has_tried = asyncio.Event()  # there is an index, or a failure that says why not

    @property
    def age(self) -> float | None:
        """Seconds since the rows were read."""
        return abs(time.time() - self._seen_ns / 1e9) if self.index else None

    @property
    def awaits_first_poll(self) -> bool:
        return bool(self.polling and self.index and not self.polling.has_tried.is_set())

    @property
    def is_current(self) -> bool:
        """Whether the index provably has the rows as they are now."""
        version = self.index.version if self.index else None
        return version is not None and self.store.origin.is_unchanged(version, self._seen_ns)

    @property
    def has_expired(self) -> bool:
        return (self.age or 0) > self._refresh

    async def run(self) -> None:
        """Until it is cancelled."""
        try:
            with telemetry.reporting("typeahead.index.age", self._name, lambda: self.age):
                async with asyncio.TaskGroup() as tasks:
                    if self.polling:
                        tasks.create_task(self._poll(self.polling))
                    await self._build_when_due()
                    await asyncio.Event().wait()  # a request may still start a build
        finally:
            await self._builds_under_way.cancel()

    async def read_again(self, after_ns: int) -> None:
        """Return once the rows have been read after that time, or raise why they cannot be."""
        while self._seen_ns <= after_ns:
            tried_ns, version = self._last_try
            # A file that failed would fail again, unless the cause lay elsewhere.
            is_same = version is not None and version == self.store.origin.version()
            is_recent = tried_ns > after_ns - (_NS_BETWEEN_TRIES if is_same else 0)
            if self.failure and is_recent and not self._builds_under_way:
                raise self.failure.with_traceback(None)
            if await self._try_to_build() and self.is_current:
                return

    async def _poll(self, polling: Polling) -> None:
        def on_poll(follower: Follower) -> None:
            self.index = follower.index
            if self._builds and not follower.has_overflowed:
                self.store.note_poll()

        with telemetry.reporting(
            "typeahead.index.lag", self._name, lambda: polling.lag or self.age
        ):
            await polling.run(on_poll, lambda: self.discard(self.index))

    async def _build_when_due(self) -> None:
        pause = self.store.first_pause
        if not self._builds:
            self.has_tried.set()
        while self._builds:
            age = self.age
            if age is not None and age < self._refresh and not self._needs_early_rebuild(age):
                await self._wait(self._refresh - age)
            elif await self._try_to_build():
                pause = self.store.first_pause
                await self._wait(self._refresh)
            else:
                await asyncio.sleep(min(pause, self.store.longest_pause))
                pause *= 2
            self.open_newest()

    def _needs_early_rebuild(self, age: float) -> bool:
        if not (follower := self.polling and self.polling.follower):
            return False
        if follower.wants_rebuild:
            self._has_reread = False
            return True
        # Once, for transactions that committed late among more rows than are watched.
        if follower.start.may_be_open and age > stamps.LONGEST_TRANSACTION and not self._has_reread:
            self._has_reread = True
            return True
        return False

    def open_newest(self) -> None:
        # A build elsewhere may replace the file while we open it. Then we take the next.
        while (born_ns := self.store.newest_ns()) > self._seen_ns:
            try:
                self._swap_in(self.store.open(born_ns))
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

    def _swap_in(self, index: Index) -> None:
        for warning in index.warnings:
            if self.index is None or warning not in self.index.warnings:
                log.warning('source "%s": %s', self._name, warning)
        if self.polling:
            self.polling.follow(index)
            if self.index and self._builds:
                return  # it takes over once a poll has given it the changes
            self.polling.has_tried.clear()
        self.index = index

    async def rebuild(
        self, progress: Progress = no_progress, *, keep_if_unchanged: bool = False
    ) -> None:
        await self.store.build(self._seen_ns, keep_if_unchanged, progress)
        self.open_newest()

    def discard_if_damaged(self) -> None:
        if self.index and self.index.stored.blocks.is_damaged:
            self.discard(self.index)

    def discard(self, damaged: Index | None) -> None:
        if damaged is self.index:
            if self.polling:
                self.polling.follow(None)
            self._report_damage()
            self.index = None
            self.has_tried.clear()
            self._lost_index.set()

    async def _try_to_build(self) -> bool:
        """One build at a time. It outlives a request that gives up waiting for it."""
        await self._builds_under_way.run(None, self._build)
        return self.failure is None

    async def _build(self) -> None:
        started = time.monotonic()
        self._last_try = time.time_ns(), self.store.origin.version()
        try:
            await self.rebuild(keep_if_unchanged=self.index is not None and not self._found_damage)
        except Exception as error:  # noqa: BLE001 (requests that wait must hear of any failure)
            unexpected = SourceFailure(f"unexpected {type(error).__name__}", detail=repr(error))
            self.failure = failure = error if isinstance(error, SourceFailure) else unexpected
            self._error_log.report(f"cannot be built: {failure}", failure.detail)
            self.has_tried.set()
        else:
            if self.index or not self.failure:  # else it could not be opened
                self.failure, self._found_damage = None, False
                self._error_log.clear()
                log.debug("built %s in %.1f s", self.subject, time.monotonic() - started)

    async def _wait(self, seconds: float) -> None:
        with suppress(Timeout):
            async with until(time.monotonic() + min(seconds, self.store.look_every)):
                await self._lost_index.wait()
        self._lost_index.clear()

    def _report_damage(self) -> None:
        self._found_damage = True
        log.warning("%s is damaged, and is built anew", self.subject)
