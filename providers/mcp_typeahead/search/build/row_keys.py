"""Gives rows all of their keys: those of their mode, their parents and their own."""

from collections.abc import Sequence

from mcp_typeahead.search.matchers.base import Texts
from mcp_typeahead.search.matchers.modes import MATCHERS
from mcp_typeahead.search.matchers.parents import ParentKeys
from mcp_typeahead.search.storage.dictionary_writer import KeyGroup, KeyWriters
from mcp_typeahead.search.storage.layout import KEYS, Layout

Columns = Sequence[Sequence[str]]  # in the order of `decoded`


class RowKeys:
    def __init__(self, writers: KeyWriters, layout: Layout) -> None:
        self._groups = writers.groups
        self._aliases_end = 3 + layout.alias_count
        self._searched_end = end = 3 + layout.searched_count
        keys, _ = MATCHERS[layout.matching.mode]
        self._keys = keys(writers, layout.matching)
        self._parents = [(end + at, ParentKeys(writers, at)) for at in range(len(layout.parents))]
        self._own_keys = writers.new(KEYS, by_prefix=False) if layout.has_keys else None

    def add(self, first_number: int, columns: Columns) -> None:
        numbers = range(first_number, first_number + len(columns[0]))
        aliases, search = slice(3, self._aliases_end), slice(self._aliases_end, self._searched_end)
        self._keys.add(numbers, columns[0], columns[1], columns[aliases], columns[search])
        if KeyGroup.EXACT not in self._groups:
            return
        for at, parent in self._parents:
            parent.add(Texts.filled(numbers, columns[at]))
        if self._own_keys is not None:
            own = Texts.filled(numbers, columns[-1])
            self._own_keys.add(own.texts, own.numbers)
