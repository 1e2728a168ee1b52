"""Copies that only widen the answers of an origin that can search. One for each scope in use.

No request needs them, so they are made when there is room, and nobody queues for one.
"""

import asyncio
import time
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from mcp_typeahead.completion.origin import Origin, Size
from mcp_typeahead.completion.scope import SECONDS_TO_VERIFY, Scope
from mcp_typeahead.concurrency.deadline import just_before, until
from mcp_typeahead.concurrency.threads import in_daemon_thread
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.observability.unexpected import log_unexpected
from mcp_typeahead.search.build.memory import index_of
from mcp_typeahead.search.storage.layout import Layout

from .copied_rows import CopiedRows
from .copy import Copy
from .readings import Readings

if TYPE_CHECKING:  # NumPy is loaded with the first index
    from mcp_typeahead.search.index import Index

_SECONDS_TO_KEEP = 55  # so that a new row is found loosely within a minute
# A copy in use is read again after a pause that keeps reading to about 1% of the time.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 5, 30
_PAUSE_FOR_A_SECOND_OF_READING = 100
_PAUSE_AFTER_A_TIMEOUT = 60  # for all scopes, since a database logs each cancelled statement
_BYTES_LEFT_FOR_REREADING = 32 * 1024 * 1024


class CopyTurn:
    """Shared by the sources of one database, of which only one may be copying."""

    def __init__(self) -> None:
        self.job: asyncio.Task[object] | None = None
        self.purpose: Hashable = None
        self.began_at = 0.0

    @property
    def is_taken(self) -> bool:
        return self.job is not None and not self.job.done()

    def take(self, job: asyncio.Task[object], purpose: Hashable) -> None:
        self.job, self.purpose, self.began_at = job, purpose, time.monotonic()

    async def wait(self, seconds: float | None = None) -> None:
        if self.job and self.is_taken:
            await asyncio.wait([self.job], timeout=seconds)


@dataclass
class _Copied:
    due_at: float  # when it is read again, if it is in use then
    index: "Index | None" = None  # None if the rows are too many, or there is no room for them
    rows_hash: int | None = None

    @property
    def size(self) -> int:
        return self.index.size if self.index else 2000


class BackgroundCopies(Copy):
    def __init__(self, origin: Origin, layout: Layout, turn: CopyTurn, timeout: float) -> None:
        self._origin = origin
        self._layout = layout
        self._turn = turn
        self._seconds_to_read = max(timeout, SECONDS_TO_VERIFY)
        self._copies = Readings[_Copied](_SECONDS_TO_KEEP)
        self._paused_until = 0.0

    async def kept(self, scope: Scope, patience: float = 0) -> CopiedRows | None:
        key = self._origin.key_of(scope)
        copied = self._copies.kept(key)
        is_due = copied is None or time.monotonic() > copied.due_at
        if is_due and not self._turn.is_taken and time.monotonic() > self._paused_until:
            if copied:  # even if reading fails
                copied.due_at = time.monotonic() + _LONGEST_PAUSE
            self._turn.take(
                self._copies.start(key, partial(self._copy, scope, copied)), (self, key)
            )
        if copied is None and self._turn.purpose == (self, key):
            give_up_at = min(self._turn.began_at + patience, just_before(scope.deadline))
            await self._turn.wait(max(0, give_up_at - time.monotonic()))
            copied = self._copies.kept(key)
        return CopiedRows(copied.index, scope) if copied and copied.index else None

    def is_coming(self, scope: Scope) -> bool:
        is_paused = time.monotonic() < self._paused_until
        return not is_paused and self._copies.kept(self._origin.key_of(scope)) is None

    async def wait(self) -> None:
        await self._turn.wait()

    async def close(self) -> None:
        await self._copies.close()

    async def _copy(self, scope: Scope, earlier: _Copied | None) -> _Copied:
        started = time.monotonic()
        scope = replace(scope, without=(), deadline=started + self._seconds_to_read)
        with log_unexpected("copying rows"):
            try:
                return await self._read_and_index(scope, earlier)
            except Timeout:
                self._paused_until = time.monotonic() + _PAUSE_AFTER_A_TIMEOUT
            except SourceFailure:
                pass  # if it matters, a keystroke meets the same failure and reports it
        return _Copied(time.monotonic() + _SHORTEST_PAUSE)

    async def _read_and_index(self, scope: Scope, earlier: _Copied | None) -> _Copied:
        started = time.monotonic()
        async with until(scope.deadline):
            size = await self._origin.size(scope)
            if size is None or not self._has_room_for(size, earlier):
                return _Copied(time.monotonic() + _SECONDS_TO_KEEP)
            rows, cut_by, _ = await self._origin.rows(scope)
        pause = _PAUSE_FOR_A_SECOND_OF_READING * (time.monotonic() - started)
        due_at = time.monotonic() + min(max(pause, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        if cut_by:
            return _Copied(due_at)
        rows_hash = sum(map(hash, rows))
        if earlier and earlier.rows_hash == rows_hash:  # indexing takes far longer than reading
            return _Copied(due_at, earlier.index, rows_hash)
        index = await in_daemon_thread(partial(index_of, rows, self._layout))
        return _Copied(due_at, index, rows_hash)

    def _has_room_for(self, size: Size, earlier: _Copied | None) -> bool:
        """Rows on their way to an index take several times as much memory as the index."""
        needed = 1000 * size.rows + 10 * size.characters
        if not (earlier and earlier.index):
            needed += min(needed, _BYTES_LEFT_FOR_REREADING)
        return needed <= self._copies.free_bytes
