"""A dictionary in an index file.

Keys lie in pages, and the first key of each page is held in memory. A page is one block: the
length of its keys, the keys between NULs, where each key's numbers start, and the numbers. A key
with many numbers has a page to itself, with a bitmap in their place. For every run of pages whose
keys share a prefix, the union is stored too. So any prefix costs at most a few reads.
"""

import functools
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator

import numpy as np
from pyroaring import BitMap

from mcp_typeahead.search.text.fold import successor

from .blocks import BlockReader
from .cache import Cache
from .dictionary import Dictionaries, Dictionary, as_bitmap, union_of
from .layout import RowSet

SHORTEST_STORED_RUN = 3  # in pages
BITMAP_MARK = b"\xff" * 4  # in place of the first key's start, which is otherwise 0


def run_key(first_page: int, end_page: int) -> int:
    return first_page << 32 | end_page


class StoredDictionary(Dictionary):
    def __init__(self, blocks: BlockReader, name: str, cache: Cache) -> None:
        super().__init__(name, cache)
        self._blocks = blocks
        stored = [blocks.read(number) for number in blocks.contents.get(name, ())] or [b""] * 4
        self._first_keys = stored[0].decode().split("\0")[:-1]
        self._pages = array("I", stored[1])
        self._unions = dict(zip(array("Q", stored[2]), array("I", stored[3]), strict=True))

    def __bool__(self) -> bool:
        return bool(self._pages)

    def starting_with_any(self, prefixes: Iterable[str]) -> RowSet:
        lists: list[bytes] = []
        bitmaps: list[BitMap] = []
        for prefix in prefixes:
            pages: Iterable[int] = (span := self._pages_with(prefix))
            if len(span) > SHORTEST_STORED_RUN:
                # All pages but the last lie within the prefix, and so may the first.
                first = span[0] + (not self._first_keys[span[0]].startswith(prefix))
                if (union := self._unions.get(run_key(first, span[-1]))) is not None:
                    bitmaps.append(BitMap.deserialize(self._blocks.read(union)))
                    pages = span[0], span[-1]
            wanted = b"\0" + prefix.encode()
            for page in pages:
                _collect(self._blocks.read(self._pages[page]), wanted, lists, bitmaps)
        if lists:
            bitmaps.append(as_bitmap(b"".join(lists)))
        return union_of(bitmaps)

    def has(self, prefix: str) -> bool:
        page = bisect_left(self._first_keys, prefix)
        if page < len(self._pages) and self._first_keys[page].startswith(prefix):
            return True
        if not page:
            return False
        block = self._blocks.read(self._pages[page - 1])
        return block.find(b"\0" + prefix.encode(), 4, 4 + int.from_bytes(block[:4])) >= 0

    def keys(self, prefix: str) -> Iterator[str]:
        for page in self._pages_with(prefix):
            keys = self._keys_of(page).decode().split("\0")[1:-1]
            yield from (key for key in keys if key.startswith(prefix))

    def joined_keys(self, first: str) -> Iterator[str]:
        for page in self._pages[self._pages_with(first).start :]:
            [block] = self._blocks.read_all([page])  # without keeping it
            yield block[4 : 3 + int.from_bytes(block[:4])].decode()

    def _pages_with(self, prefix: str) -> range:
        first_keys = self._first_keys
        end = bisect_right(first_keys, prefix)
        start = max(0, end - 1)
        if end < len(first_keys) and first_keys[end].startswith(prefix):
            end = bisect_left(first_keys, successor(prefix), end)
        return range(start, end)

    def _keys_of(self, page: int) -> bytes:
        block = self._blocks.read(self._pages[page])
        return block[4 : 4 + int.from_bytes(block[:4])]


def _collect(page: bytes, wanted: bytes, lists: list[bytes], bitmaps: list[BitMap]) -> None:
    """Add the numbers of the page's keys that start with the wanted text."""
    keys_end = 4 + int.from_bytes(page[:4])
    found = page.find(wanted, 4, keys_end)
    if found < 0:
        return
    if page[keys_end : keys_end + 4] == BITMAP_MARK:
        bitmaps.append(BitMap.deserialize(page[keys_end + 4 :]))
        return
    first = page.count(0, 4, found)
    end = first + page.count(wanted, found, keys_end)
    numbers = keys_end + 4 * page.count(0, 4, keys_end)
    starts = array("I", page[keys_end:numbers])
    lists.append(page[numbers + starts[first] : numbers + starts[end]])


def stored_dictionaries(blocks: BlockReader, cache: Cache) -> Dictionaries:
    numbers = functools.cache(lambda name: np.frombuffer(blocks.read_named(name), np.uint32))
    return Dictionaries(lambda name: StoredDictionary(blocks, name, cache), numbers)
