"""Polls for the index that is in use, and brings a newer one up to date before it takes over."""

import asyncio
import time
from collections.abc import Callable

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.index.storage.blocks import Damaged
from mcp_typeahead.observability.throttle import ErrorLogThrottle
from mcp_typeahead.observability.unexpected import log_unexpected
from mcp_typeahead.rows.row import ChangeReader

from ..reader import Index
from .follower import Follower


class Polling:
    def __init__(self, subject: str, changes: ChangeReader, seconds: float) -> None:
        self._changes = changes
        self._seconds = seconds
        self._subject = f"the changes to {subject}"
        self._error_log = ErrorLogThrottle(self._subject)
        self._is_due = asyncio.Event()
        self.follower: Follower | None = None
        self.has_tried = asyncio.Event()  # for this follower

    @property
    def lag(self) -> float | None:
        """Seconds for which changes may have gone unseen."""
        polled_at = self.follower and self.follower.polled_at
        return time.monotonic() - polled_at if polled_at else None

    def follow(self, index: Index | None) -> None:
        self.follower = Follower(index, self._changes) if index else None
        self.has_tried.clear()
        self._is_due.set()

    async def catch_up(self, index: Index) -> None:
        """Then follow it. Meanwhile the earlier index is still polled for."""
        follower = Follower(index, self._changes)
        while not await self._poll(follower):
            await asyncio.sleep(self._seconds)
        self.follower = follower

    async def run(self, on_poll: Callable[[], None], on_damage: Callable[[Index], None]) -> None:
        """Until it is cancelled."""
        try:
            while True:
                self._is_due.clear()
                timer = asyncio.get_running_loop().call_later(self._seconds, self._is_due.set)
                if follower := self.follower:
                    try:
                        if await self._poll(follower) and not follower.has_overflowed:
                            on_poll()
                    except Damaged:
                        on_damage(follower.index)
                    self.has_tried.set()
                await self._is_due.wait()
                timer.cancel()
        finally:
            await self._changes.close()

    async def _poll(self, follower: Follower) -> bool:
        damage = None
        with log_unexpected(f"reading {self._subject}"):
            try:
                await follower.poll()
                self._error_log.clear()
                return True
            except Damaged as error:
                damage = error
            except SourceFailure as failure:
                self._error_log.report(f"cannot be read: {failure}", failure.detail)
        if damage:
            raise damage
        return False
