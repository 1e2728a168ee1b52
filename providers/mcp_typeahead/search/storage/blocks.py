"""An index file: numbered blocks, each with a checksum that is verified whenever it is read.

So opening a file costs little at any size, and damage is found before it can reach an answer.
The last two blocks are the table of contents, as JSON, and the offsets of all blocks. The last
eight bytes say where that block of offsets starts.
"""

import io
import json
import os
import weakref
import zlib
from array import array
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, BinaryIO

from mcp_typeahead.errors import SourceFailure

_CHECKSUM_BYTES = 4
_TRAILER_BYTES = 8
# The pages of common words are read on most keystrokes.
MAX_KEPT_BYTES = 16 * 1024 * 1024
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

    @property
    def count(self) -> int:
        return len(self._offsets) - 1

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
        self._read_at = _reader_of(stream)
        self._seed = zlib.crc32(name.encode())
        self._kept: dict[int, bytes] = {}
        self._kept_bytes = 0
        self.is_damaged = False
        self.is_in_memory = isinstance(stream, io.BytesIO)
        self._largest_kept = 0 if self.is_in_memory else _LARGEST_KEPT_BLOCK
        self.size = stream.seek(0, 2)
        end = max(0, self.size - _TRAILER_BYTES)
        start = int.from_bytes(self._read_at(_TRAILER_BYTES, end))
        self._offsets = array("Q", [min(start, end), end])
        self._offsets = array("Q", self.read_all([0])[0])
        self.contents: dict[str, Any] = json.loads(self.read(len(self._offsets) - 2))

    def read(self, number: int) -> bytes:
        """Small blocks are kept in memory."""
        if (kept := self._kept.get(number)) is not None:
            return kept
        [data] = self.read_all([number])
        if len(data) <= self._largest_kept:
            # Emptied when full: tracking which were used last would cost as much as it saves.
            if self._kept_bytes > MAX_KEPT_BYTES:
                self._kept, self._kept_bytes = {}, 0
            self._kept[number] = data
            self._kept_bytes += len(data) + _BYTES_AN_ENTRY
        return data

    def read_named(self, name: str) -> bytes:
        return self.read(self.contents[name])

    def read_all(self, numbers: Iterable[int]) -> list[bytes]:
        offsets, read_at, seed, found = self._offsets, self._read_at, self._seed, []
        try:
            for number in numbers:
                start = offsets[number]
                block = read_at(offsets[number + 1] - start, start)
                data, checksum = block[:-_CHECKSUM_BYTES], block[-_CHECKSUM_BYTES:]
                if zlib.crc32(data, seed + start).to_bytes(_CHECKSUM_BYTES) != checksum:
                    raise Damaged
                found.append(data)
        except (OSError, Damaged):
            self.is_damaged = True
            raise Damaged from None
        return found


def _reader_of(stream: BinaryIO) -> Callable[[int, int], bytes]:
    """Takes a length and an offset. Not `mmap`, where a file that is cut short ends the process."""
    if isinstance(stream, io.FileIO) and hasattr(os, "pread"):  # one system call, not two
        return partial(os.pread, stream.fileno())

    def read_at(length: int, offset: int) -> bytes:
        stream.seek(offset)
        return stream.read(length)

    return read_at
