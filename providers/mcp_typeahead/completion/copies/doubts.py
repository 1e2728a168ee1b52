"""The values that a tool may have destroyed, and when."""

import time
from collections.abc import Collection

from mcp_typeahead.search.text.keys import plain_number

_MOST_VALUES = 10_000


class Doubts:
    def __init__(self) -> None:
        self._since_ns: dict[int, int] = {}  # by hash, as a text may be long
        self._all_since_ns = 0

    def add(self, values: Collection[str]) -> None:
        now = time.time_ns()
        for key in map(_key_of, values):
            self._since_ns[key] = now
        if len(self._since_ns) > _MOST_VALUES:  # doubting every value is always safe
            self._since_ns.clear()
            self._all_since_ns = now

    def since_ns(self, value: str) -> int:
        """Only rows that were asked for after this time show that the value still exists."""
        return self._since_ns.get(_key_of(value), self._all_since_ns)


def _key_of(value: str) -> int:
    """A tool that takes numbers is given the value `1.50` as 1.5."""
    return hash(plain_number(value) or value)
