"""Collects one answer. A matcher adds its tiers, best first, as sets of rows."""

import asyncio
import time
from collections.abc import Callable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from mcp_typeahead.search.answer import FETCH_SIZE
from mcp_typeahead.search.storage.dictionary import union_of
from mcp_typeahead.search.storage.layout import RowSet
from mcp_typeahead.search.storage.repeats import Numbers, Repeats, numbers_in

_SECONDS_BETWEEN_PAUSES = 0.003
_MOST_ROWS_TO_GROUP = 5000


BestRows = Callable[[RowSet, int], Numbers]  # so many of these rows, best first


def lowest_rows(rows: RowSet, count: int) -> Numbers:
    return numbers_in(rows[:count] if len(rows) > count else rows)


class Ranking:
    def __init__(
        self, allowed: RowSet | None, repeats: Repeats | None, rows_differ: bool, best: BestRows
    ) -> None:
        """`allowed` is None for all rows. If `rows_differ`, a value's rows may not all match."""
        self._best = best
        self._allowed = allowed
        self._repeats = repeats
        self._rows_differ = rows_differ
        self._tiers: list[RowSet] = []
        self._row_of_value: dict[int, int] = {}
        self._next_pause = time.monotonic() + _SECONDS_BETWEEN_PAUSES

    def __len__(self) -> int:
        """The values so far, up to a full page."""
        return len(self._row_of_value)

    @property
    def is_full(self) -> bool:
        return len(self._row_of_value) >= FETCH_SIZE

    @property
    def rows(self) -> list[int]:
        return list(islice(self._row_of_value.values(), FETCH_SIZE))

    def allowed_among(self, rows: RowSet) -> RowSet:
        return rows if self._allowed is None or not rows else rows & self._allowed

    def new_among(self, rows: RowSet) -> RowSet:
        return self.allowed_among(rows) - self._matched() if rows else rows

    def in_order(self, rows: RowSet, count: int | None = None) -> Numbers:
        return self._best(rows, len(rows) if count is None else count)

    def firsts_of_values(self, numbers: Numbers) -> NDArray[np.intp]:
        """The places at which each value first appears."""
        if self._repeats is None:
            return np.arange(len(numbers))
        return np.sort(np.unique(self._repeats.value_of[numbers], return_index=True)[1])

    def needs_order(self, rows: RowSet) -> bool:
        """Whether the order within these rows would show. If not, finer tiers can be skipped."""
        return not self.is_full and len(rows) - rows.intersection_cardinality(self._matched()) > 1

    def add(self, rows: RowSet) -> None:
        if not (rows := self.allowed_among(rows)):
            return
        self._tiers.append(rows)
        if self.is_full:
            return
        if self._repeats is None:
            first = self._best(rows, FETCH_SIZE).tolist()
            self._row_of_value.update(zip(first, first, strict=True))
        elif self._rows_differ:
            self._take(self._repeats.with_better_rows(rows, self._allowed), self._repeats)
        else:
            self._take(rows, self._repeats)

    def rough_count(self, rows: RowSet) -> int:
        """Of values. Among many rows that would take too long, and the rows are counted."""
        if self._repeats and len(rows) <= _MOST_ROWS_TO_GROUP:
            return self._repeats.count_values(rows)
        return len(rows)

    def total(self) -> int:
        matched = self._matched()
        return self._repeats.count_values(matched) if self._repeats else len(matched)

    async def pause(self) -> None:
        """Matchers run on the event loop. In a long search this lets it serve other requests."""
        if time.monotonic() > self._next_pause:
            await asyncio.sleep(0)
            self._next_pause = time.monotonic() + _SECONDS_BETWEEN_PAUSES

    def _matched(self) -> RowSet:
        self._tiers = [union_of(self._tiers)]
        return self._tiers[0]

    def _take(self, rows: RowSet, repeats: Repeats) -> None:
        start, size = 0, 128
        while start < len(rows) and not self.is_full:
            numbers = self._best(rows, start + size)[start:]
            values = repeats.value_of[numbers]
            if start:  # most rows repeat a value, so leave those out in bulk
                firsts = self.firsts_of_values(numbers)[:FETCH_SIZE]
                numbers, values = numbers[firsts], values[firsts]
            for value, row in zip(values.tolist(), numbers.tolist(), strict=True):
                self._row_of_value.setdefault(value, row)
            start, size = start + size, 4 * size
