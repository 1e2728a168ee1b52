"""Gives a row all of its keys: those of its mode, its parents and its own."""

from collections.abc import Sequence

from mcp_typeahead.index.search.matchers import MATCHERS
from mcp_typeahead.index.search.parents import ParentKeys
from mcp_typeahead.index.storage.layout import KEYS, Layout

from .dictionary_writer import KeyWriters

MAX_TEXT_LENGTH = 10_000


class RowKeys:
    def __init__(self, writers: KeyWriters, layout: Layout) -> None:
        self._aliases_end = 3 + layout.alias_count
        self._searched_end = end = 3 + layout.searched_count
        keys, _ = MATCHERS[layout.matching.mode]
        self._keys = keys(writers, layout.matching)
        self._parents = [(end + at, ParentKeys(writers, at)) for at in range(len(layout.parents))]
        self._own_keys = writers.new(KEYS, by_prefix=False) if layout.has_keys else None

    def add(self, number: int, cells: Sequence[str]) -> None:
        aliases, search = (
            cells[3 : self._aliases_end],
            cells[self._aliases_end : self._searched_end],
        )
        self._keys.add(number, cells[0], cells[1], aliases, search)
        for at, parent in self._parents:
            if cells[at]:
                parent.add(number, cells[at])
        if self._own_keys is not None and cells[-1]:
            self._own_keys[cells[-1]].append(number)

    def matched_lengths(self, rows: Sequence[Sequence[str]]) -> list[int]:
        return [len(row[at]) for at in (0, 1, *range(3, self._searched_end)) for row in rows]
