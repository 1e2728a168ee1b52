"""Where a source's index is kept: in memory, or in a file."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from mcp_typeahead.completion.origin import Origin
from mcp_typeahead.concurrency.deadline import NEVER
from mcp_typeahead.concurrency.threads import in_daemon_thread
from mcp_typeahead.search.build.builder import Progress, build
from mcp_typeahead.search.build.memory import built_in_memory
from mcp_typeahead.search.build.worker import build_in_this_process, build_in_worker
from mcp_typeahead.search.index import Index
from mcp_typeahead.search.storage.blocks import BlockReader
from mcp_typeahead.search.storage.folder import IndexFiles
from mcp_typeahead.search.storage.layout import Layout


class IndexStore(Protocol):
    """Each index is known by the time at which its rows were read, in nanoseconds."""

    origin: Origin
    look_every: float  # seconds between looks for an index that another process has built
    # Seconds before a failed build is tried again. The pause doubles, up to the longest.
    first_pause: float
    longest_pause: float

    def newest_ns(self) -> int:
        """0 when there is no index."""

    def open(self, born_ns: int) -> Index:
        """Raises `Damaged`, or `FileNotFoundError` when a newer index has replaced it."""

    async def build(self, newer_than_ns: int, keep_if_unchanged: bool, progress: Progress) -> None:
        """Return once there is an index newer than that, or raise a `SourceFailure`.

        With `keep_if_unchanged`, that may be the same file, if the rows have not changed.
        """

    def note_poll(self) -> None:
        """For `index status`, in another process."""
        return


@dataclass
class MemoryStore(IndexStore):
    layout: Layout
    origin: Origin
    look_every = NEVER
    first_pause = longest_pause = 5.0
    _born_ns = 0

    def build_now(self) -> None:
        began_ns = time.time_ns()
        self._index = built_in_memory(self.layout, self.origin)
        self._born_ns = began_ns

    def newest_ns(self) -> int:
        return self._born_ns

    def open(self, born_ns: int) -> Index:
        return self._index

    async def build(self, newer_than_ns: int, keep_if_unchanged: bool, progress: Progress) -> None:
        await in_daemon_thread(self.build_now)


@dataclass
class FileStore(IndexStore):
    files: IndexFiles
    layout: Layout
    origin: Origin
    counts: bool
    look_every = 2.0
    first_pause = 1.0
    longest_pause = 60.0
    builds_in_this_process = False  # a command with nothing else to do sets it

    def newest_ns(self) -> int:
        return max(self.files.finished(), default=0)

    def open(self, born_ns: int) -> Index:
        if (file := self.files.finished().get(born_ns)) is None:
            raise FileNotFoundError
        blocks = BlockReader(file.open("rb", buffering=0), file.stem)
        return Index(blocks, self.layout, counts=self.counts, file=file)

    async def build(self, newer_than_ns: int, keep_if_unchanged: bool, progress: Progress) -> None:
        work = partial(self.build_here, newer_than_ns, keep_if_unchanged)
        if self.builds_in_this_process:
            await build_in_this_process(work, self.files.folder, progress)
        else:
            await build_in_worker(work, self.files.folder, progress)

    def build_here(self, newer_than_ns: int, keep_if_unchanged: bool, progress: Progress) -> None:
        write = partial(
            build, layout=self.layout, rows=self.origin, progress=progress, may_start_workers=True
        )
        self.files.add(write, newer_than_ns, keep_if_unchanged)

    def note_poll(self) -> None:
        self.files.note_poll()
