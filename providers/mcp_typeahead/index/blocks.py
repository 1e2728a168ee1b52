"""An index file: numbered blocks, each with a checksum that is verified whenever it is read.

So opening a file costs little at any size, and damage is found before it can reach an answer.
The last two blocks are the table of contents, as JSON, and the offsets of all blocks. The last
eight bytes say where that block of offsets starts.
"""

import json
import weakref
import zlib
from array import array
from typing import Any, BinaryIO

from mcp_typeahead.completion.errors import SourceFailure

_CHECKSUM_BYTES = 4
_TRAILER_BYTES = 8
# The best rows and the pages of common words are read on most keystrokes.
MAX_KEPT_BYTES = 24 * 1024 * 1024
_LARGEST_KEPT_BLOCK = 8192
_BYTES_AN_ENTRY = 120


class Damaged(SourceFailure):
    def __init__(self) -> None:
        super().__init__("the index file is damaged")


class BlockWriter:
    def __init__(self, stream: BinaryIO, name: str) -> None:
        self._stream = stream
        self._seed = zlib.crc32(name.encode())
        self._offsets = array("Q", [0])
        self.contents: dict[str, Any] = {}

    def add(self, data: bytes) -> int:
        """Returns the block's number."""
        start = self._offsets[-1]
        # The name and the offset count too, so a block from elsewhere does not pass.
        checksum = zlib.crc32(data, self._seed + start)
        self._stream.write(data + checksum.to_bytes(_CHECKSUM_BYTES))
        self._offsets.append(start + len(data) + _CHECKSUM_BYTES)
        return len(self._offsets) - 2

    def finish(self) -> None:
        self.add(json.dumps(self.contents).encode())
        self.add(self._offsets.tobytes())
        self._stream.write(self._offsets[-2].to_bytes(_TRAILER_BYTES))


class BlockReader:
    def __init__(self, stream: BinaryIO, name: str) -> None:
        # Closed with the last reference, since a query may outlast the swap to a newer index.
        weakref.finalize(self, stream.close)
        self._seek, self._read = stream.seek, stream.read
        self._seed = zlib.crc32(name.encode())
        self._kept: dict[int, bytes] = {}
        self._kept_bytes = 0
        end = max(0, stream.seek(0, 2) - _TRAILER_BYTES)
        stream.seek(end)
        self._offsets = array("Q", [min(int.from_bytes(stream.read()), end), end])
        self._offsets = array("Q", self._from_file(0))
        self.contents: dict[str, Any] = json.loads(self.read(len(self._offsets) - 2))

    def read(self, number: int) -> bytes:
        data = self._kept.get(number)
        if data is None and len(data := self._from_file(number)) <= _LARGEST_KEPT_BLOCK:
            # Emptied when full: tracking which were used last would cost as much as it saves.
            if self._kept_bytes > MAX_KEPT_BYTES:
                self._kept, self._kept_bytes = {}, 0
            self._kept[number] = data
            self._kept_bytes += len(data) + _BYTES_AN_ENTRY
        return data

    def read_named(self, name: str) -> bytes:
        return self.read(self.contents[name])

    def _from_file(self, number: int) -> bytes:
        start = self._offsets[number]
        length = self._offsets[number + 1] - start
        try:
            self._seek(start)
            block = self._read(length)
        except OSError:
            raise Damaged from None
        data = block[:-_CHECKSUM_BYTES]
        checksum = zlib.crc32(data, self._seed + start).to_bytes(_CHECKSUM_BYTES)
        if block[-_CHECKSUM_BYTES:] != checksum:
            raise Damaged
        return data
