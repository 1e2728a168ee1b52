"""Polls the database for the changes to a source's newest index."""

import asyncio
import time
from collections.abc import Callable

from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.observability.throttle import ErrorLogThrottle
from mcp_typeahead.observability.unexpected import log_unexpected
from mcp_typeahead.search.index import Index
from mcp_typeahead.search.rows import ChangeReader
from mcp_typeahead.search.storage.blocks import Damaged

from .follower import Follower


class Polling:
    def __init__(self, subject: str, changes: ChangeReader, seconds: float) -> None:
        self._changes = changes
        self._seconds = seconds
        self._subject = f"the changes to {subject}"
        self._error_log = ErrorLogThrottle(self._subject)
        self._is_due = asyncio.Event()
        self._polled_at: float | None = None  # when the last poll that read all changes began
        self.follower: Follower | None = None
        self.has_tried = asyncio.Event()

    @property
    def lag(self) -> float | None:
        """Seconds for which changes may have gone unseen."""
        return time.monotonic() - self._polled_at if self._polled_at else None

    def follow(self, index: Index | None) -> None:
        self.follower = Follower(index, self._changes) if index else None
        self._is_due.set()

    async def run(self, on_poll: Callable[[Follower], None], on_damage: Callable[[], None]) -> None:
        """Until it is cancelled."""
        try:
            while True:
                self._is_due.clear()
                timer = asyncio.get_running_loop().call_later(self._seconds, self._is_due.set)
                if follower := self.follower:
                    with log_unexpected(f"reading {self._subject}"):
                        await self._poll(follower, on_poll, on_damage)
                    self.has_tried.set()
                await self._is_due.wait()
                timer.cancel()
        finally:
            await self._changes.close()

    async def _poll(
        self, follower: Follower, on_poll: Callable[[Follower], None], on_damage: Callable[[], None]
    ) -> None:
        started = time.monotonic()
        try:
            has_read_all = await follower.poll()
        except Damaged:
            if follower is self.follower:
                on_damage()
        except SourceFailure as failure:
            self._error_log.report(f"cannot be read: {failure}", failure.detail)
        else:
            self._error_log.clear()
            if has_read_all:
                self._polled_at = started
            if follower is self.follower:
                on_poll(follower)
