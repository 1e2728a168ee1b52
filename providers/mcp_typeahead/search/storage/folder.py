"""The index files of one source, in a folder that several processes may share."""

import hashlib
import os
import re
import sys
import time
import unicodedata
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from .blocks import BlockReader, BlockWriter, Damaged
from .layout import VERSION

# Takes the digest of rows that need no new file, and returns whether it wrote one.
Write = Callable[[BlockWriter, str | None], bool]


class Owner(NamedTuple):
    project: str  # the YAML file
    source: str
    place: object  # the database or data file


class IndexFiles:
    def __init__(self, folder: Path, owner: Owner, definition: object) -> None:
        """Files of one `owner` supersede each other. Only those of this `definition` are used."""
        self.folder = folder
        self._owner = owner
        readable = re.sub("[^A-Za-z0-9_]", "_", owner.source)[:40]
        self._owner_prefix = f"{readable}-{_digest(tuple(owner))}"
        self._note = folder / f"{self._owner_prefix}.read"  # when the rows were last read
        self._stem = f"{self._owner_prefix}-{_digest((VERSION, sys.byteorder, unicodedata.unidata_version, definition))}"

    def finished(self) -> dict[int, Path]:
        """By the time at which their rows were last read, in nanoseconds."""
        named = re.compile(rf"{self._stem}-(\d+)\.index")
        found = ((named.fullmatch(file.name), file) for file in self.folder.glob(f"{self._stem}-*"))
        read_again = {}
        with suppress(OSError, ValueError):
            name, time_ns = self._note.read_text("ascii").split()
            read_again[name] = int(time_ns)
        return {read_again.get(file.name, int(match[1])): file for match, file in found if match}

    def add(self, write: Write, unless_newer_than_ns: int, keep_if_unchanged: bool) -> None:
        """Write a new file, unless another process has done so while we waited for the lock.

        With `keep_if_unchanged`, the file of that time stays if it has the same rows.
        """
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        from filelock import FileLock  # only a build needs it

        with FileLock(self.folder / f"{self._owner_prefix}.lock", mode=0o600):
            if max(files := self.finished(), default=0) > unless_newer_than_ns:
                return
            self._remove("*.draft")  # left by a build that was killed
            newest = files.get(unless_newer_than_ns) if keep_if_unchanged else None
            time_ns = max(time.time_ns(), unless_newer_than_ns + 1)
            draft = self.folder / f"{self._stem}-{time_ns}.draft"
            try:
                draft.touch(mode=0o600)
                with draft.open("wb") as stream:
                    blocks = BlockWriter(stream, draft.stem)
                    blocks.contents["owner"] = self._owner.project, self._owner.source
                    if write(blocks, _contents_of(newest).get("digest") if newest else None):
                        stream.flush()
                        os.fsync(stream.fileno())
                        newest = None
                newest = newest or draft.rename(draft.with_suffix(".index"))
            finally:
                draft.unlink(missing_ok=True)
            self._note.touch(mode=0o600)
            self._note.write_text(f"{newest.name} {time_ns}", "ascii")
            self._remove("*", but=newest)

    def note_poll(self) -> None:
        with suppress(OSError):
            os.utime(self._note)

    def last_poll(self) -> float:
        """When some process last read the changed rows, or else ended a build."""
        return self._note.stat().st_mtime if self._note.exists() else 0

    def _remove(self, pattern: str, but: Path | None = None) -> None:
        for file in self.folder.glob(f"{self._owner_prefix}-{pattern}"):
            with suppress(OSError):  # Windows keeps an open file; a later build removes it
                if file != but:
                    file.unlink()


def remove_unused(folder: Path, project: str, sources: Collection[str]) -> None:
    """Remove the files that this YAML file built for any source but these."""
    for file in folder.glob("*.index"):
        owner = _contents_of(file).get("owner")
        if owner and owner[0] == project and owner[1] not in sources:
            with suppress(OSError):
                file.unlink()


def _contents_of(file: Path) -> dict[str, Any]:
    with suppress(OSError, Damaged), file.open("rb") as stream:
        return BlockReader(stream, file.stem).contents
    return {}


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
