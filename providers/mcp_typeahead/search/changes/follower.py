"""Keeps one open index up to date, by reading the rows above the floor that `stamps.py` explains.

On an idle table a poll reads about 100 rows. For a minute after a change or a build, up to 50,000
may lie above the floor. A poll then only counts them, and reads them again now and then: 500 a
second on average, unless they change. Each process starts from the floor in the index file, so a
restart loses no change.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

from mcp_typeahead.search import stamps
from mcp_typeahead.search.index import Index
from mcp_typeahead.search.rows import ChangeReader, Row, Stamp
from mcp_typeahead.search.versions import version_of

from .pending import PendingChanges, TooManyChanges

T = TypeVar("T")

MAX_ROWS_ABOVE_FLOOR = 50_000
REBUILD_AFTER_CHANGES = 20_000
_FEW_ROWS = 2 * stamps.ROWS_ABOVE_FLOOR  # reading these costs no more than counting them
_PAUSE_FOR_EACH_ROW = 0.002  # before rows that seem unchanged are read again
_SECONDS_AT_A_TIME = 0.002
_SECONDS_OF_REST = 1.0  # after which a file's writer seems to be done


class Follower:
    def __init__(self, index: Index, changes: ChangeReader) -> None:
        self.index = index
        self.start = start = stamps.Start(*index.stored.blocks.contents["start"])
        self._changes = changes
        self._pending: PendingChanges | None = None
        self._floor = start.floor
        self._next_floors = deque[tuple[float, Stamp]]()  # each with the time when it was seen
        self._summary: tuple[int, Stamp | None] = start.rows_above, start.highest
        self._applied: dict[str, int] = {}  # for each key above the floor, a hash of its rows
        self._change_count = -start.rows_above
        self._changed_at = self._read_at = time.monotonic()
        self._versions: list[str | None] = []  # of the locked files, when we last read them
        self.has_overflowed = False

    @property
    def wants_rebuild(self) -> bool:
        is_half_full = self._pending is not None and self._pending.fullness >= 0.5
        has_many = self._change_count >= REBUILD_AFTER_CHANGES
        return self.has_overflowed or is_half_full or has_many

    async def poll(self) -> bool:
        """Whether all changes are read. A `SourceFailure` loses none, since the floor stays."""
        started = time.monotonic()
        if self.has_overflowed:
            return False
        versions = [version_of(file, _SECONDS_OF_REST) for file in self._changes.locked_files()]
        if self._versions and (None in versions or versions == self._versions):
            return None not in versions
        try:
            if versions or self._summary[0] <= _FEW_ROWS:
                self._summary = await self._read(started), None
            else:
                await self._read_if_changed(started)
        except TooManyChanges:
            self.has_overflowed = True
        self._versions = versions
        return not self.has_overflowed

    async def _read_if_changed(self, now: float) -> None:
        summary = await self._changes.summary_above(self._floor)
        if summary[0] > MAX_ROWS_ABOVE_FLOOR:
            raise TooManyChanges
        # A row that changes again within one stamp shows in no summary, so read now and then.
        pause = max(self._read_at - self._changed_at, summary[0] * _PAUSE_FOR_EACH_ROW)
        if summary != self._summary or now - self._read_at >= pause or self._can_raise_floor(now):
            await self._read(now)
        self._summary = summary

    def _can_raise_floor(self, now: float) -> bool:
        return (
            bool(self._next_floors) and now - self._next_floors[0][0] > stamps.LONGEST_TRANSACTION
        )

    async def _read(self, started: float) -> int:
        """Returns the number of rows."""
        found = await self._changes.rows_above(self._floor, MAX_ROWS_ABOVE_FLOOR + 1)
        seen_at, highest_first, rows_of = time.monotonic(), [], defaultdict[str, list[Row]](list)
        async for stamp, row in _in_turns(found):
            highest_first.append(stamp)
            if row.key is not None:
                rows_of[row.key].append(row)
        if len(highest_first) > MAX_ROWS_ABOVE_FLOOR:
            raise TooManyChanges
        await self._apply(rows_of)
        self._read_at = started
        last = self._next_floors[-1][1] if self._next_floors else self._floor
        if (floor := stamps.next_floor(highest_first)) is not None and floor != last:
            self._next_floors.append((seen_at, floor))
        while self._can_raise_floor(started):
            self._floor = self._next_floors.popleft()[1]
        return len(highest_first)

    async def _apply(self, rows_of: dict[str, list[Row]]) -> None:
        hashes = {key: hash(frozenset(rows)) async for key, rows in _in_turns(rows_of.items())}
        changed = [key for key, digest in hashes.items() if self._applied.get(key) != digest]
        differs = False
        async for key in _in_turns(changed):
            self._pending = self._pending or PendingChanges(self.index.stored)
            differs |= self._pending.replace(key, rows_of[key])
        if differs and self._pending:
            self.index.view, self._changed_at = self._pending.view(), time.monotonic()
        self._applied = hashes
        self._change_count += len(changed)


async def _in_turns(items: Iterable[T]) -> AsyncIterator[T]:
    """Pauses for long enough that a keystroke can get through all of its steps."""
    pause_at = time.monotonic() + _SECONDS_AT_A_TIME
    for item in items:
        yield item
        if time.monotonic() > pause_at:
            await asyncio.sleep(0.001)
            pause_at = time.monotonic() + _SECONDS_AT_A_TIME
