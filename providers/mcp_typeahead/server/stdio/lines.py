"""Cuts a stream of bytes into lines of a bounded length."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

_KEPT_BYTES = 1024
_ID = rb'"id"\s*:\s*(-?\d{1,30}|"[^"\\]*")\s*'
_OTHER_KEY = rb'"(?:jsonrpc|method)"\s*:\s*"[^"\\]*"\s*'
_ID_AT_START = re.compile(rb"\s*\{\s*(?:%b,\s*)*%b," % (_OTHER_KEY, _ID))
_ID_AT_END = re.compile(rb",\s*%b(?:,\s*%b)*\}\s*$" % (_ID, _OTHER_KEY))


class TooLong(NamedTuple):
    """The two ends of a line that was dropped."""

    start: bytes
    end: bytes

    @property
    def request_id(self) -> object:
        """Clients write the id before or after `params`, so it is at one of the ends."""
        if found := _ID_AT_START.match(self.start) or _ID_AT_END.search(self.end):
            with suppress(ValueError):
                return json.loads(found[1].decode())
        return None


class LineSplitter:
    def __init__(self, longest: int) -> None:
        self._longest = longest
        self._line = bytearray()
        self._dropped_start: bytes | None = None

    def feed(self, chunk: bytes) -> Iterator[bytes | TooLong]:
        """The lines that this chunk ends, each with its newline. An empty chunk ends the last."""
        *ended, rest = chunk.split(b"\n")
        for part in ended:
            self._add(part)
            yield self._take(b"\n")
        self._add(rest)
        if not chunk and self._line:
            yield self._take(b"")

    def _add(self, part: bytes) -> None:
        self._line += part
        if self._dropped_start is None and len(self._line) > self._longest:
            self._dropped_start = bytes(self._line[:_KEPT_BYTES])
        if self._dropped_start is not None:
            del self._line[:-_KEPT_BYTES]

    def _take(self, ending: bytes) -> bytes | TooLong:
        line, start = bytes(self._line) + ending, self._dropped_start
        self._line, self._dropped_start = bytearray(), None
        return line if start is None else TooLong(start, line)
