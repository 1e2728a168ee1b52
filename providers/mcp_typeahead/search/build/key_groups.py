"""Makes, sorts and writes the dictionaries, one group of them at a time or all groups at once.

No two groups share a dictionary, so each can have a process of its own, and nothing is merged.
A group does the same steps wherever it runs, so the file does not depend on the number of cores.
"""

import gc
import os
import pickle
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from itertools import count
from typing import NamedTuple

import numpy as np

from mcp_typeahead.concurrency.processes import Send, Worker, exit_with_parent, received
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.matchers.base import IDS, NAMES, VALUE_MARK
from mcp_typeahead.search.storage.blocks import BlockWriter
from mcp_typeahead.search.storage.dictionary_writer import (
    AddBlock,
    DictionaryWriters,
    Directory,
    KeyGroup,
)
from mcp_typeahead.search.storage.layout import Layout
from mcp_typeahead.search.storage.postings import Sorted
from mcp_typeahead.search.storage.repeats import RepeatsWriter

from .row_keys import Columns, RowKeys
from .row_sorter import decoded_from_joined

ENDED_EARLY = "the index build ended early"
FEWEST_ROWS_FOR_WORKERS = 40_000  # below this, starting them costs more than they save
# Keys beyond these sizes move to disk.
MOST_BYTES_IN_MEMORY = {
    KeyGroup.EXACT: 35_000_000,
    KeyGroup.LABELS: 20_000_000,
    KeyGroup.TEXTS: 70_000_000,
    KeyGroup.WORDS: 60_000_000,
}


class _Written(NamedTuple):
    """What a group leaves besides its blocks."""

    directories: dict[str, Directory]
    arrays: dict[str, bytes]
    repeats: RepeatsWriter


class _Group:
    def __init__(self, group: KeyGroup, layout: Layout, most_bytes: int) -> None:
        self._writers = DictionaryWriters(group, most_bytes)
        self._keys = RowKeys(self._writers, layout)

    def add(self, first_number: int, columns: Columns) -> None:
        self._keys.add(first_number, columns)
        self._writers.limit_memory()

    def write(self, add_block: AddBlock) -> _Written:
        """Its blocks are numbered from 0."""
        writers, repeats, numbers = self._writers, RepeatsWriter(), count()

        def add_numbered(data: bytes) -> int:
            add_block(data)
            return next(numbers)

        directories = {}
        for name, postings in writers.postings.items():
            if postings:
                parts = _noting_repeats(name, postings.in_order(), repeats)
                directories[name] = writers.write(name, parts, add_numbered)
        arrays = {name: bytes(each) for name, each in writers.numbers.items() if each}
        return _Written(directories, arrays, repeats)


class KeyGroups:
    """All groups of one build."""

    def __init__(self, layout: Layout, may_start_workers: bool) -> None:
        self._layout = layout
        self._may_start_workers = may_start_workers and usable_cores() > 1
        self._here = {
            group: _Group(group, layout, MOST_BYTES_IN_MEMORY[group]) for group in KeyGroup
        }
        self._workers: dict[KeyGroup, Worker] = {}

    def expect(self, rows: int) -> None:
        """Starts workers if so many rows are worth it. Call it before `add`."""
        if self._workers or not self._may_start_workers or rows < FEWEST_ROWS_FOR_WORKERS:
            return
        for group in (KeyGroup.LABELS, KeyGroup.TEXTS, KeyGroup.WORDS):
            worker = Worker(stderr=None, TMPDIR=tempfile.gettempdir(), OPENBLAS_NUM_THREADS="1")
            self._workers[group] = worker
            worker.start(
                _work_on, group, self._layout, MOST_BYTES_IN_MEMORY[group], if_ended=ENDED_EARLY
            )
            del self._here[group]

    def add(self, first_number: int, texts: Sequence[str], columns: Columns) -> None:
        """`columns` are the decoded `texts`, which are quicker to send as one text."""
        batch = first_number, "\0".join(texts), len(texts)
        for worker in self._workers.values():
            worker.tell(batch)
        for group in self._here.values():
            group.add(first_number, columns)

    def write(self, blocks: BlockWriter, row_count: int) -> None:
        for worker in self._workers.values():
            worker.tell(None)
        repeats = RepeatsWriter()
        for group in KeyGroup:
            first_block = blocks.count
            if group in self._here:
                written = self._here.pop(group).write(blocks.add)
            else:
                written = _copy_blocks(self._workers[group], blocks)
            for name, directory in written.directories.items():
                if name in blocks.contents:
                    raise RuntimeError(f'two groups have keys in the dictionary "{name}"')
                blocks.contents[name] = directory.write(blocks, first_block)
            for name, data in written.arrays.items():
                blocks.contents[name] = blocks.add(data)
            repeats.extend(written.repeats)
        repeats.write(blocks, row_count)

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _copy_blocks(worker: Worker, blocks: BlockWriter) -> _Written:
    with closing(worker):
        replies = worker.replies()
        while isinstance(reply := next(replies), bytes):
            blocks.add(reply)
        assert isinstance(reply, _Written)
        return reply


def _work_on(send: Send, key_group: KeyGroup, layout: Layout, most_bytes: int) -> None:
    gc.disable()  # a build makes millions of objects, and no cycles
    try:
        _make_and_send(send, _Group(key_group, layout, most_bytes))
    except (OSError, SourceFailure) as error:
        with suppress(BrokenPipeError):
            send(error)
        os._exit(1)  # or the parent would go on sending rows


def _make_and_send(send: Send, group: _Group) -> None:
    for first_number, joined, row_count in received():
        group.add(first_number, decoded_from_joined(joined, row_count))
    exit_with_parent()
    # The blocks wait on disk until it is this group's turn in the file.
    with tempfile.TemporaryFile() as waiting:
        written = group.write(lambda data: pickle.dump(data, waiting))
        end = waiting.tell()
        waiting.seek(0)
        while waiting.tell() < end:
            send(pickle.load(waiting))
    send(written)


def _noting_repeats(name: str, parts: Iterable[Sorted], repeats: RepeatsWriter) -> Iterator[Sorted]:
    for part in parts:
        for at in np.flatnonzero(np.diff(part.starts) > 1).tolist() if name in (NAMES, IDS) else ():
            if name == IDS or part.keys[at].endswith(VALUE_MARK):
                repeats.add(part.numbers[part.starts[at] : part.starts[at + 1]].tobytes())
        yield part
