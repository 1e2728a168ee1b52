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
from typing import NamedTuple

from filelock import FileLock

from .blocks import BlockReader, BlockWriter, Damaged
from .layout import VERSION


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
        self._stem = f"{self._owner_prefix}-{_digest((VERSION, sys.byteorder, unicodedata.unidata_version, definition))}"

    def finished(self) -> dict[int, Path]:
        """By the time at which their rows were read, in nanoseconds."""
        named = re.compile(rf"{self._stem}-(\d+)\.index")
        found = ((named.fullmatch(file.name), file) for file in self.folder.glob(f"{self._stem}-*"))
        return {int(match[1]): file for match, file in found if match}

    def add(self, write: Callable[[BlockWriter], None], unless_newer_than_ns: int) -> None:
        """Write a new file, unless another process has done so while we waited for the lock."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.folder / f"{self._owner_prefix}.lock", mode=0o600):
            if max(self.finished(), default=0) > unless_newer_than_ns:
                return
            self._remove("*.draft")  # left by a build that was killed
            stem = f"{self._stem}-{max(time.time_ns(), unless_newer_than_ns + 1)}"
            draft = self.folder / f"{stem}.draft"
            try:
                draft.touch(mode=0o600)
                with draft.open("wb") as stream:
                    blocks = BlockWriter(stream, stem)
                    blocks.contents["owner"] = self._owner.project, self._owner.source
                    write(blocks)
                    stream.flush()
                    os.fsync(stream.fileno())
                finished = draft.rename(draft.with_suffix(".index"))
            finally:
                draft.unlink(missing_ok=True)
            self._remove("*", but=finished)

    def _remove(self, pattern: str, but: Path | None = None) -> None:
        for file in self.folder.glob(f"{self._owner_prefix}-{pattern}"):
            with suppress(OSError):  # Windows keeps an open file; a later build removes it
                if file != but:
                    file.unlink()


def remove_unused(folder: Path, project: str, sources: Collection[str]) -> None:
    """Remove the files that this YAML file built for any source but these."""
    for file in folder.glob("*.index"):
        with suppress(OSError, Damaged):
            with file.open("rb") as stream:
                owner = BlockReader(stream, file.stem).contents.get("owner")
            if owner and owner[0] == project and owner[1] not in sources:
                file.unlink()


def _digest(facts: object) -> str:
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
