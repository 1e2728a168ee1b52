"""The changes since the file was built. A changed row hides its old self, and is added anew."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import numpy as np
from pyroaring import BitMap

from mcp_typeahead.search.answer import Item, as_item
from mcp_typeahead.search.build.row_keys import RowKeys
from mcp_typeahead.search.build.row_sorter import RowEncoder, decoded, key_prefix
from mcp_typeahead.search.filters import Filters
from mcp_typeahead.search.rows import Rank, Row
from mcp_typeahead.search.storage.cache import Cache
from mcp_typeahead.search.storage.dictionary import as_bitmap, union_of
from mcp_typeahead.search.storage.layout import KEYS, NO_ROWS, RowSet
from mcp_typeahead.search.storage.repeats import Numbers, Repeats
from mcp_typeahead.search.view import View

from .dictionaries import MemoryWriters, with_changes
from .places import Places

MAX_PENDING_ROWS = 40_000
MAX_PENDING_CHARACTERS = 8_000_000


class TooManyChanges(Exception):  # noqa: N818
    pass


class PendingChanges:
    def __init__(self, stored: View) -> None:
        self.stored = stored
        self._first: int = stored.blocks.contents["rows"]  # the number of the first changed row
        self.writers = MemoryWriters(self._first)
        self._keys = RowKeys(self.writers, stored.layout)
        self._own_keys = with_changes(stored.dictionaries, self.writers, Cache())[KEYS]
        self.encoder = RowEncoder(stored.layout)
        self.places = Places(stored)
        self.items: list[str | Item] = []
        self._characters = 0
        self.alive = BitMap(stored.every_row())
        # What `Repeats` knows, kept up to date. A value goes on being known by its first row.
        repeats = stored.repeats
        self._repeated = BitMap(repeats.rows) if repeats else BitMap()
        self._best_rows = BitMap(repeats.best_rows if repeats else self.alive)
        self._value_of = np.arange(self._first + MAX_PENDING_ROWS, dtype=np.uint32)
        if repeats:
            self._value_of[: self._first] = repeats.value_of
        self._added_by_value = defaultdict[str, list[int]](list)

    @property
    def fullness(self) -> float:
        return max(len(self.items) / MAX_PENDING_ROWS, self._characters / MAX_PENDING_CHARACTERS)

    def replace(self, key: str, rows: Sequence[Row]) -> bool:
        """Make these the rows of that key. False if they already are. Raises `TooManyChanges`."""
        outdated = self._own_keys.starting_with_any([key_prefix(key)]) & self.alive
        new = []
        for rank, text in dict.fromkeys(chain.from_iterable(self.encoder.batches(rows))):
            cells = [cell for (cell,) in decoded([text])]
            if same := self._own_keys.starting_with_any([cells[-1] + "\0"]) & outdated:
                outdated = outdated - same
            else:
                new.append((rank, text, cells))
        if new and (self.fullness >= 1 or len(self.items) + len(new) > MAX_PENDING_ROWS):
            raise TooManyChanges
        values = {as_item(row).value for row in _read(self.stored, self.items, list(outdated))}
        for number in outdated:
            self.alive.remove(number)
        for rank, text, cells in new:
            self._add(rank, text, cells)
            values.add(cells[0])
        for value in values:
            self._regroup(value)
        return bool(values)

    def view(self) -> View:
        repeats = None
        if self._repeated:
            value_of = self._value_of[: self._first + len(self.items)]
            best_rows, repeated = self._best_rows.copy(), self._repeated.copy()
            repeats = _ChangedRepeats(self.stored, repeated, best_rows, value_of)
        return _ChangedView(self, repeats)

    def _add(self, rank: Rank, text: str, cells: list[str]) -> None:
        number, (value, title, description) = self._first + len(self.items), cells[:3]
        self.places.add(rank, text)
        self.items.append(
            Item(value, title or None, description or None) if title or description else value
        )
        self._characters += len(text)
        self._keys.add(number, [[cell] for cell in cells])
        self.writers.move_to_dictionaries()
        self.alive.add(number)
        self._added_by_value[value].append(number)

    def _regroup(self, value: str) -> None:
        added = self._added_by_value.get(value, [])
        rows = self.stored.matcher.rows_of(value) | BitMap(added)
        self._value_of[added] = rows.min()
        for number in rows & self._best_rows:
            self._best_rows.remove(number)
        if alive := rows & self.alive:
            self._best_rows.add(self.places.comes_first(alive))
        if len(alive) > 1:
            self._repeated |= rows


class _ChangedView(View):
    def __init__(self, changes: PendingChanges, repeats: Repeats | None) -> None:
        stored, cache = changes.stored, Cache()
        dictionaries = with_changes(stored.dictionaries, changes.writers, cache)
        super().__init__(stored.blocks, stored.layout, dictionaries, cache, repeats, stored.counts)
        self._stored = stored
        self._items = changes.items  # later changes only append to it
        self._alive = changes.alive.copy()
        self._order = changes.places.order()
        self._has_other_texts |= changes.encoder.is_rich

    def every_row(self) -> RowSet:
        return self._alive

    def best(self, rows: RowSet, count: int) -> Numbers:
        return self._order.best(rows, count)

    def read(self, numbers: Sequence[int]) -> Sequence[str | Item]:
        return _read(self._stored, self._items, numbers)

    def _rows_under(self, filters: Filters) -> RowSet:
        key = ("under", filters.parents)
        rows: RowSet | None = self._cache.get(key) if filters.parents else self._alive
        if rows is None:
            layers = [each.rows_under(filters) for each in self._parents]
            rows = union_of(self._alive if r is None else r for r in layers) & self._alive
            self._cache.keep_rows(key, rows, key_size=filters.size)
        return rows


class _ChangedRepeats(Repeats):
    def __init__(self, stored: View, rows: RowSet, best_rows: RowSet, value_of: Numbers) -> None:
        self._stored = stored.repeats
        self._first: int = stored.blocks.contents["rows"]
        self.rows, self.best_rows, self.value_of = rows, best_rows, value_of

    def rows_of(self, values: Numbers) -> RowSet:
        added = np.flatnonzero(np.isin(self.value_of[self._first :], values)) + self._first
        others = as_bitmap(values.tobytes() + added.astype(np.uint32).tobytes())
        return others | (self._stored.rows_of(values) if self._stored else NO_ROWS)


def _read(stored: View, items: list[str | Item], numbers: Sequence[int]) -> Sequence[str | Item]:
    first = stored.blocks.contents["rows"]
    if max(numbers, default=0) < first:
        return stored.read(numbers)
    from_file = iter(stored.read([number for number in numbers if number < first]))
    return [next(from_file) if number < first else items[number - first] for number in numbers]
