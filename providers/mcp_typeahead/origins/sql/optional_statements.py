"""Statements that an answer can do without: the count, and the search for words.

They may read a whole table, so they must neither crowd out the pages nor fill the database's log.
"""

import time
from collections.abc import Hashable
from contextlib import suppress
from functools import partial
from typing import TypeVar

from cachetools import LRUCache, TTLCache

from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.concurrency.shared_jobs import SharedJobs, Work
from mcp_typeahead.errors import SourceFailure, Timeout

T = TypeVar("T")

_SECONDS_TO_HOLD_BACK = 60
_SECONDS_UNTIL_SUSPECT = 0.1
_MOST_REMEMBERED = 4096
_MOST_AT_ONCE = 32  # they outlive their keystrokes, and wait in the same bounded queue as pages


class OptionalStatements:
    """For one source. Statements of one `kind` take about equally long."""

    def __init__(self) -> None:
        # An answer that stops waiting does not cancel them, since a database logs that.
        self._jobs = SharedJobs[object]()
        self._began_at: dict[Hashable, float] = {}
        self._seconds = LRUCache[Hashable, float](_MOST_REMEMBERED)  # that each kind last took
        self._slow: TTLCache[Hashable, bool] = TTLCache(_MOST_REMEMBERED, _SECONDS_TO_HOLD_BACK)
        self._held_until = 0.0

    def was_slow(self, kind: Hashable) -> bool:
        """Within the last minute."""
        return kind in self._slow

    def hold_back(self) -> None:
        """The database has had to cancel a statement."""
        self._held_until = time.monotonic() + _SECONDS_TO_HOLD_BACK

    async def result(
        self, kind: Hashable, text: Hashable, work: Work[T], *, slow_after: float, wait_until: float
    ) -> T | None:
        """None if it is not sent, fails, or is late. `work` has a deadline of its own."""
        key = (kind, text)
        if key not in self._jobs and not self._may_send(kind):
            return None
        with suppress(SourceFailure):
            async with until(wait_until):
                timed = partial(self._timed, kind, key, work, slow_after)
                return await self._jobs.run(key, timed)  # type: ignore[return-value]
        return None

    async def close(self) -> None:
        await self._jobs.cancel()

    def _may_send(self, kind: Hashable) -> bool:
        """While others are slow or have been cancelled, only what is known to be harmless."""
        if len(self._began_at) >= _MOST_AT_ONCE:
            return False
        now, seconds = time.monotonic(), self._seconds.get(kind)
        if any(now - began_at > _SECONDS_UNTIL_SUSPECT for began_at in self._began_at.values()):
            return seconds is not None and seconds < _SECONDS_UNTIL_SUSPECT
        return seconds is not None or now > self._held_until

    async def _timed(self, kind: Hashable, key: Hashable, work: Work[T], slow_after: float) -> T:
        began_at = self._began_at[key] = time.monotonic()
        try:
            result = await work()
            self._seconds[kind] = time.monotonic() - began_at
            return result
        except Timeout:
            self._seconds.pop(kind, None)
            self.hold_back()
            raise
        finally:
            del self._began_at[key]
            if time.monotonic() - began_at > slow_after:
                self._slow[kind] = True
