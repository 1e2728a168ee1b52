"""What one index remembers between keystrokes: large sets of rows, and broad answers."""

from collections.abc import Hashable
from operator import itemgetter
from typing import Any

from cachetools import LRUCache

from .layout import RowSet

MAX_CACHE_BYTES = 48 * 1024 * 1024
_BYTES_AN_ENTRY = 500


class Cache:
    def __init__(self, max_bytes: int = MAX_CACHE_BYTES) -> None:
        self._entries = LRUCache[Hashable, tuple[Any, int]](max_bytes, itemgetter(1))

    def get(self, key: Hashable) -> Any:
        entry = self._entries.get(key)
        return entry and entry[0]

    def keep(self, key: Hashable, value: object, size: int) -> None:
        if size < self._entries.maxsize // 4:
            self._entries[key] = value, size + _BYTES_AN_ENTRY

    def keep_rows(self, key: Hashable, rows: RowSet, key_size: int = 0) -> None:
        # A sparse bitmap takes several times its serialized size.
        self.keep(key, rows, key_size + rows.__sizeof__() + 64 * min(len(rows), 200))
