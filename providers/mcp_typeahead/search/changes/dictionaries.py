"""The keys of the changed rows, and those together with the keys of the file."""

from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mcp_typeahead.search.storage.cache import Cache
from mcp_typeahead.search.storage.dictionary import Dictionaries, Dictionary, as_bitmap, union_of
from mcp_typeahead.search.storage.dictionary_writer import KeyWriters
from mcp_typeahead.search.storage.layout import NO_ROWS, RowSet
from mcp_typeahead.search.text.fold import successor


class _Entries:
    def __init__(self) -> None:
        self.keys: list[str] = []  # sorted, and each ends in NUL
        self.numbers: list[array[int]] = []

    def add(self, key: str, number: int) -> None:
        at = bisect_left(self.keys, key)
        if self.keys[at : at + 1] != [key]:
            self.keys.insert(at, key)
            self.numbers.insert(at, array("I"))
        self.numbers[at].append(number)

    def span(self, prefix: str) -> slice:
        start = bisect_left(self.keys, prefix)
        if start == len(self.keys) or not self.keys[start].startswith(prefix):
            return slice(0, 0)
        return slice(start, bisect_left(self.keys, successor(prefix), start))


class MemoryWriters(KeyWriters):
    def __init__(self, first_row: int) -> None:
        super().__init__()
        self.first_row = first_row
        self.entries = defaultdict[str, _Entries](_Entries)

    def move_to_dictionaries(self) -> None:
        for name, postings in self.postings.items():
            for key, number in postings.take_pairs() if postings else ():
                self.entries[name].add(key + "\0", number)


def with_changes(stored: Dictionaries, writers: MemoryWriters, cache: Cache) -> Dictionaries:
    """The result sees rows that are added later too, except in what `cache` already holds."""
    changed = Dictionaries(
        lambda name: _MemoryDictionary(name, cache, writers.entries[name]),
        lambda name: np.array(writers.numbers[name], np.uint32),
        writers.first_row,
    )
    return Dictionaries(
        lambda name: _LayeredDictionary(name, cache, stored[name], changed[name]),
        stored.numbers,
        parts=(stored, changed),
    )


class _MemoryDictionary(Dictionary):
    def __init__(self, name: str, cache: Cache, entries: _Entries) -> None:
        super().__init__(name, cache)
        self._entries = entries

    def __bool__(self) -> bool:
        return bool(self._entries.keys)

    def starting_with_any(self, prefixes: Iterable[str]) -> RowSet:
        entries = self._entries
        numbers = b"".join([b"".join(entries.numbers[entries.span(p)]) for p in prefixes])
        return as_bitmap(numbers) if numbers else NO_ROWS

    def has(self, prefix: str) -> bool:
        keys = self._entries.keys
        at = bisect_left(keys, prefix)
        return at < len(keys) and keys[at].startswith(prefix)

    def keys(self, prefix: str) -> Iterator[str]:
        return (key[:-1] for key in self._entries.keys[self._entries.span(prefix)])


class _LayeredDictionary(Dictionary):
    def __init__(self, name: str, cache: Cache, stored: Dictionary, changed: Dictionary) -> None:
        super().__init__(name, cache)
        self._stored = stored
        self._changed = changed

    @property
    def layers(self) -> Sequence[Dictionary]:
        return self._stored, self._changed

    def __bool__(self) -> bool:
        return bool(self._stored or self._changed)

    def starting_with(self, prefix: str) -> RowSet:
        stored = self._stored.starting_with(prefix)
        return stored | self._changed.starting_with(prefix) if self._changed.has(prefix) else stored

    def starting_with_any(self, prefixes: Iterable[str]) -> RowSet:
        prefixes = list(prefixes)
        return union_of(layer.starting_with_any(prefixes) for layer in self.layers)

    def has(self, prefix: str) -> bool:
        return self._changed.has(prefix) or self._stored.has(prefix)

    def keys(self, prefix: str) -> Iterator[str]:
        yield from self._stored.keys(prefix)
        yield from self._changed.keys(prefix)
