"""Writes the dictionaries that `stored_dictionary.py` describes. SQLite sorts their keys, on disk."""

import sqlite3
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby
from operator import itemgetter

from pyroaring import BitMap

from mcp_typeahead.index.storage.blocks import BlockWriter
from mcp_typeahead.index.storage.dictionary import as_bitmap, union_of
from mcp_typeahead.index.storage.layout import RowSet
from mcp_typeahead.index.storage.stored_dictionary import BITMAP_MARK, SHORTEST_STORED_RUN, run_key
from mcp_typeahead.matching.fold import shared_start

_KEYS_IN_PAGE = 64
_NUMBER_BYTES_IN_PAGE = 2048
_MOST_KEYS_IN_MEMORY = 400_000
_MOST_CHARACTERS_IN_MEMORY = 12_000_000

Postings = defaultdict[str, "array[int]"]
Entry = tuple[str, bytes]
Expand = Callable[[str], Iterable[str]]


def scratch_database() -> closing[sqlite3.Connection]:
    """In memory while it is small, then in a file that is never visible."""
    database = sqlite3.connect("")
    database.executescript(
        "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = 16384;"
        "PRAGMA cache_size = -24000; PRAGMA threads = 1"
    )
    return closing(database)


class KeyWriters:
    """Collects the keys of rows. A subclass moves them to disk, or into sorted lists."""

    def __init__(self) -> None:
        self._postings: dict[str, Postings] = {}
        self._expand: dict[str, Expand | None] = {}
        self._by_prefix: set[str] = set()
        self.numbers: dict[str, array[int]] = {}
        self.first_row = 0

    def new(self, name: str, *, by_prefix: bool = True, expand: Expand | None = None) -> Postings:
        """Append each number to its key in the result. Unions are stored only `by_prefix`.

        With `expand`, append to texts instead. It gives a text's keys, once for many numbers.
        """
        self._expand[name] = expand
        self._by_prefix |= {name} if by_prefix else set()
        self._postings[name] = defaultdict(partial(array, "I"))
        return self._postings[name]

    def new_numbers(self, name: str) -> "array[int]":
        """A plain array that lies beside the dictionaries."""
        return self.numbers.setdefault(name, array("I"))


class DictionaryWriters(KeyWriters):
    def __init__(self, blocks: BlockWriter, scratch: sqlite3.Connection) -> None:
        super().__init__()
        self.blocks = blocks
        self._scratch = scratch
        self._characters = 0

    def limit_memory(self, new_characters: int) -> None:
        self._characters += new_characters
        if self._characters > _MOST_CHARACTERS_IN_MEMORY:
            self._characters = 0
            self._move_to_disk(*self._postings)
        elif sum(map(len, self._postings.values())) > _MOST_KEYS_IN_MEMORY:
            self._move_to_disk(max(self._postings, key=lambda name: len(self._postings[name])))

    def sorted_entries(self) -> Iterator[tuple[str, Iterator[Entry]]]:
        self._move_to_disk(*self._postings)
        for name in self._postings:
            entries = self._scratch.execute(f'SELECT key, numbers FROM "{name}" ORDER BY key')
            by_key = groupby(entries, itemgetter(0))
            yield name, ((key, b"".join([part for _, part in same])) for key, same in by_key)

    def write(self, name: str, entries: Iterable[Entry]) -> None:
        first_keys, pages = list[str](), array("I")
        unions = _UnionWriter(self.blocks)
        for keys, lists in _in_pages(entries):
            numbers = b"".join(lists)
            is_bitmap = len(keys) == 1 and len(numbers) >= _NUMBER_BYTES_IN_PAGE
            rows = as_bitmap(numbers) if is_bitmap or name in self._by_prefix else BitMap()
            text = "\0".join(["", *keys, ""]).encode()
            if is_bitmap:
                body = BITMAP_MARK + _serialized(rows)
            else:
                body = array("I", accumulate(map(len, lists), initial=0)).tobytes() + numbers
            pages.append(self.blocks.add(len(text).to_bytes(4) + text + body))
            first_keys.append(keys[0])
            if name in self._by_prefix:
                unions.add_page(keys[0], rows)
        unions.end_runs_longer_than(-1)
        if pages:
            directory = ["\0".join([*first_keys, ""]).encode(), pages, unions.runs, unions.blocks]
            self.blocks.contents[name] = [self.blocks.add(bytes(part)) for part in directory]

    def write_numbers(self) -> None:
        for name, numbers in self.numbers.items():
            self.blocks.contents[name] = self.blocks.add(bytes(numbers))

    def _move_to_disk(self, *names: str) -> None:
        for name in names:
            self._scratch.execute(f'CREATE TABLE IF NOT EXISTS "{name}" (key, numbers)')
            postings = self._postings[name]
            # A bytearray binds faster than any other buffer.
            entries: Iterable[tuple[str, bytearray]]
            entries = zip(postings, map(bytearray, postings.values()), strict=True)
            if expand := self._expand[name]:
                entries = ((key, numbers) for text, numbers in entries for key in expand(text))
            self._scratch.executemany(f'INSERT INTO "{name}" VALUES (?, ?)', entries)
            postings.clear()


def _in_pages(entries: Iterable[Entry]) -> Iterator[tuple[list[str], list[bytes]]]:
    keys: list[str] = []
    lists: list[bytes] = []
    size = 0
    for key, numbers in entries:
        size += len(numbers)
        if keys and (size > _NUMBER_BYTES_IN_PAGE or len(keys) == _KEYS_IN_PAGE):
            yield keys, lists
            keys, lists, size = [], [], len(numbers)
        keys.append(key)
        lists.append(numbers)
    if keys:
        yield keys, lists


def _serialized(rows: RowSet) -> bytes:
    return BitMap(rows, optimize=True).serialize()


@dataclass
class _Run:
    prefix_length: int
    first_page: int
    parts: list[RowSet]


class _UnionWriter:
    """A page lies within the prefix that its first key shares with the next page's first key."""

    def __init__(self, blocks: BlockWriter) -> None:
        self._writer = blocks
        self._open: list[_Run] = []  # each inside the one before it
        self._last: tuple[str, RowSet] | None = None
        self._page = 0  # the number of the last page
        self.runs = array("Q")
        self.blocks = array("I")

    def add_page(self, first_key: str, rows: RowSet) -> None:
        if self._last:
            length = len(shared_start(self._last[0], first_key))
            run = self.end_runs_longer_than(length)
            run.parts.append(self._last[1])
            if self._open and self._open[-1].prefix_length == length:
                self._open[-1].parts += run.parts
            else:
                self._open.append(run)
            self._page += 1
        self._last = first_key, rows

    def end_runs_longer_than(self, length: int) -> _Run:
        """Store the runs with a longer prefix. Returns a run of this length that holds them."""
        outer = _Run(length, self._page, [])
        while self._open and self._open[-1].prefix_length > length:
            run = self._open.pop()
            union = union_of([*run.parts, *outer.parts])
            if self._page - run.first_page >= SHORTEST_STORED_RUN:
                self.runs.append(run_key(run.first_page, self._page))
                self.blocks.append(self._writer.add(_serialized(union)))
            outer = _Run(length, run.first_page, [union])
        return outer
