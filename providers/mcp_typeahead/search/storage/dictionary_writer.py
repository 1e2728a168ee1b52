"""Writes the dictionaries that `stored_dictionary.py` describes."""

from array import array
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from pyroaring import BitMap

from mcp_typeahead.search.text.fold import shared_start

from .blocks import BlockWriter
from .dictionary import as_bitmap, union_of
from .layout import RowSet
from .postings import Expand, Postings, Sorted
from .stored_dictionary import BITMAP_MARK, SHORTEST_STORED_RUN, run_key

_KEYS_IN_PAGE = 64
_NUMBERS_IN_PAGE = 512

AddBlock = Callable[[bytes], object]


class KeyGroup(Enum):
    """Keys that are made together. All keys of one dictionary must come from one group."""

    EXACT = auto()  # ids, parents and the rows' own keys
    LABELS = auto()  # from `Keys.add_labels`
    TEXTS = auto()  # whole texts, and from `Keys.add_inner_keys`
    WORDS = auto()


class Directory(NamedTuple):
    """Where a dictionary's pages and unions are, counted from its group's first block."""

    first_keys: bytes
    pages: "array[int]"
    runs: "array[int]"
    unions: "array[int]"

    def write(self, blocks: BlockWriter, first_block: int) -> list[int]:
        pages = array("I", [first_block + number for number in self.pages])
        unions = array("I", [first_block + number for number in self.unions])
        return [blocks.add(bytes(part)) for part in (self.first_keys, pages, self.runs, unions)]


class KeyWriters:
    """Collects the keys of rows. A subclass writes them to a file, or into sorted lists."""

    def __init__(self) -> None:
        self.postings: dict[str, Postings] = {}
        self._by_prefix: set[str] = set()
        self.numbers: dict[str, array[int]] = {}
        self.first_row = 0
        self.groups = set(KeyGroup)  # those whose keys are wanted

    def new(self, name: str, *, by_prefix: bool = True, expand: Expand | None = None) -> Postings:
        """Unions are stored only `by_prefix`."""
        self._by_prefix |= {name} if by_prefix else set()
        return self.postings.setdefault(name, Postings(expand))

    def new_numbers(self, name: str) -> "array[int]":
        """A plain array that lies beside the dictionaries."""
        return self.numbers.setdefault(name, array("I"))


class DictionaryWriters(KeyWriters):
    def __init__(self, group: KeyGroup, most_bytes: int) -> None:
        super().__init__()
        self.groups = {group}
        self._most_bytes = most_bytes

    def limit_memory(self) -> None:
        while sum(each.size for each in self.postings.values()) > self._most_bytes:
            max(self.postings.values(), key=lambda each: each.size).move_to_disk()

    def write(
        self, name: str, parts: Iterable[Sorted], add_block: Callable[[bytes], int]
    ) -> Directory:
        first_keys, pages = list[str](), array("I")
        unions, by_prefix = _UnionWriter(add_block), name in self._by_prefix
        for part in parts:
            offsets = (4 * part.starts).astype(np.uint32)
            for first, end in part.in_parts(_KEYS_IN_PAGE, _NUMBERS_IN_PAGE):
                numbers = part.numbers[part.starts[first] : part.starts[end]].tobytes()
                is_bitmap = len(numbers) >= 4 * _NUMBERS_IN_PAGE and end - first == 1
                rows = as_bitmap(numbers) if is_bitmap or by_prefix else BitMap()
                text = "\0".join(["", *part.keys[first:end], ""]).encode()
                if is_bitmap:
                    body = BITMAP_MARK + _serialized(rows)
                else:
                    body = (offsets[first : end + 1] - offsets[first]).tobytes() + numbers
                pages.append(add_block(len(text).to_bytes(4) + text + body))
                first_keys.append(part.keys[first])
                if by_prefix:
                    unions.add_page(first_keys[-1], rows)
        unions.end_runs_longer_than(-1)
        return Directory("\0".join([*first_keys, ""]).encode(), pages, unions.runs, unions.blocks)


def _serialized(rows: RowSet) -> bytes:
    return BitMap(rows, optimize=True).serialize()


@dataclass
class _Run:
    prefix_length: int
    first_page: int
    parts: list[RowSet]


class _UnionWriter:
    """A page lies within the prefix that its first key shares with the next page's first key."""

    def __init__(self, add_block: Callable[[bytes], int]) -> None:
        self._add_block = add_block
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
                self.blocks.append(self._add_block(_serialized(union)))
            outer = _Run(length, run.first_page, [union])
        return outer
