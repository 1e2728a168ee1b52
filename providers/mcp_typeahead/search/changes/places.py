"""Where changed rows stand among the file's rows, whose numbers are their order."""

from bisect import bisect_left, insort
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcp_typeahead.search.answer import as_item
from mcp_typeahead.search.build.row_sorter import RowEncoder
from mcp_typeahead.search.matchers.ranking import lowest_rows
from mcp_typeahead.search.rows import Rank
from mcp_typeahead.search.storage.layout import RowSet
from mcp_typeahead.search.storage.repeats import Numbers, numbers_in
from mcp_typeahead.search.storage.row_table import read_rank
from mcp_typeahead.search.view import View

_KINDS_IN_ORDER = {type(None): 0, bool: 1, int: 1, float: 1, str: 2, bytes: 3}  # as SQLite's


@dataclass(frozen=True, slots=True)
class _Place:
    rank: tuple[int, Any]
    text: str

    def __lt__(self, other: "_Place") -> bool:
        return self.text < other.text if self.rank == other.rank else self.rank > other.rank


class Places:
    """Changed rows are numbered on from the file's last, in the order of their arrival."""

    def __init__(self, stored: View) -> None:
        self._stored = stored
        self._encoder = RowEncoder(stored.layout)
        self._first: int = stored.blocks.contents["rows"]
        self._places: list[_Place] = []
        self._stored_before: list[int] = []  # for each, how many of the file's rows come before it
        self._best_first: list[int] = []

    def add(self, rank: Rank, text: str) -> None:
        place = _Place(_comparable(rank), text)

        def comes_after(number: int) -> bool:
            if (theirs := _comparable(read_rank(self._stored.blocks, number))) != place.rank:
                return theirs < place.rank
            item = as_item(self._stored.read([number])[0])
            cells = self._encoder.sorting_cells(*([cell or ""] for cell in item))
            return "\0".join(cell for (cell,) in cells) > text

        self._stored_before.append(bisect_left(range(self._first), True, key=comes_after))
        self._places.append(place)
        insort(self._best_first, len(self._places) - 1, key=self._places.__getitem__)

    def comes_first(self, rows: RowSet) -> int:
        """The best of a few rows."""
        below = rows.rank(self._first - 1) if self._first else 0
        stored, changed = rows[:below], rows[below:]
        if not changed:
            return stored.min()
        best = min((number - self._first for number in changed), key=self._places.__getitem__)
        is_stored = stored and stored.min() < self._stored_before[best]
        return stored.min() if is_stored else self._first + best

    def order(self) -> "Order":
        fractions = np.empty(count := len(self._places))
        fractions[self._best_first] = np.arange(1, count + 1) / (count + 1)
        return Order(self._first, np.array(self._stored_before) - 1 + fractions)


@dataclass(frozen=True)
class Order:
    first: int  # the number of the first changed row
    places: NDArray[np.float64]  # of the changed rows: 41.5 lies between the rows 41 and 42

    def best(self, rows: RowSet, count: int) -> Numbers:
        if not (rows and count) or rows.max() < self.first:
            return lowest_rows(rows, count)
        below = rows.rank(self.first - 1) if self.first else 0
        stored, changed = lowest_rows(rows, min(below, count)), numbers_in(rows[below:])
        places = self.places[changed - self.first]
        if below >= count:
            is_early = places < stored[-1]
            changed, places = changed[is_early], places[is_early]
        best_first = np.concatenate((stored, places)).argsort()[:count]
        return np.concatenate((stored, changed))[best_first]


def _comparable(rank: Rank) -> tuple[int, Any]:
    return _KINDS_IN_ORDER[type(rank)], rank
