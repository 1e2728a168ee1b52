"""The index files of one source, in a folder that several processes may share."""

import hashlib
import os
import re
import sqlite3
import time
import unicodedata
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from .layout import VERSION


@dataclass(frozen=True, order=True)
class IndexFile:
    """A finished file. Its name has when its rows were read, and the checksum of its bytes."""

    born_ns: int
    checksum: str
    file: Path

    def is_intact(self) -> bool:
        try:
            return _checksum(self.file) == self.checksum
        except OSError:
            return False


class IndexFiles:
    def __init__(self, folder: Path, name: str, owner: object, definition: object) -> None:
        """Files of one `owner` supersede each other. Only those of this `definition` are used."""
        self.folder = folder
        self._owner_prefix = f"{re.sub(r'[^A-Za-z0-9_]', '_', name)[:40]}-{_digest(owner)}"
        self._stem = (
            f"{self._owner_prefix}-{_digest((VERSION, unicodedata.unidata_version, definition))}"
        )

    def finished(self) -> dict[int, IndexFile]:
        named = re.compile(rf"{self._stem}-(\d+)-(\w+)\.index")
        found = ((named.fullmatch(file.name), file) for file in self.folder.glob(f"{self._stem}-*"))
        return {int(m[1]): IndexFile(int(m[1]), m[2], file) for m, file in found if m}

    def add(self, write: Callable[[sqlite3.Connection], None], unless_newer_than_ns: int) -> None:
        """Write a new file, unless another process has done so while we waited for the lock."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.folder / f"{self._owner_prefix}.lock", mode=0o600):
            newest = max(self.finished().values(), default=None)
            if newest and newest.born_ns > unless_newer_than_ns and newest.is_intact():
                return
            self._remove_all_but(newest.file if newest else None)
            stem = f"{self._stem}-{max(time.time_ns(), unless_newer_than_ns + 1)}"
            draft = self.folder / f"{stem}.draft"
            try:
                draft.touch(mode=0o600)
                with closing(sqlite3.connect(draft)) as database:
                    write(database)
                with draft.open("rb+") as written:
                    os.fsync(written.fileno())
                finished = draft.rename(self.folder / f"{stem}-{_checksum(draft)}.index")
            finally:
                draft.unlink(missing_ok=True)
            self._remove_all_but(finished)

    def _remove_all_but(self, kept: Path | None) -> None:
        for file in self.folder.glob(f"{self._owner_prefix}-*"):
            with suppress(OSError):  # Windows keeps an open file; a later build removes it
                if file != kept:
                    file.unlink()


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _checksum(file: Path) -> str:
    checksum = 0
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}"
