"""Builds an index file in a process of its own, where it can neither stall nor bloat a server."""

import asyncio
import gc
import os
import sqlite3
import sys
import threading
import time
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from weakref import WeakKeyDictionary

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.index.storage.folder import IndexFiles
from mcp_typeahead.index.storage.layout import Layout
from mcp_typeahead.rows.row import RowReader
from mcp_typeahead.user_code.processes import Send, Worker
from mcp_typeahead.user_code.threads import in_daemon_thread

from .builder import Progress, build, no_progress

BUILDS_AT_ONCE = 2  # in one process; the second keeps a large source from holding up the others
_TURNS = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()


@dataclass(frozen=True)
class Job:
    files: IndexFiles
    layout: Layout
    rows: RowReader  # must survive pickling


async def build_in_worker(
    job: Job, newer_than_ns: int, keeps_same: bool, progress: Progress
) -> None:
    """Returns once there is a file newer than that, or raises a `SourceFailure`."""
    turns = _TURNS.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(BUILDS_AT_ONCE))
    async with turns:
        # The system's temporary folder may be memory.
        worker = Worker(stderr=None, SQLITE_TMPDIR=str(job.files.folder))

        def follow() -> None:
            with closing(worker):
                ended = "the index build ended early"
                for report in worker.run(_build, job, newer_than_ns, keeps_same, if_ended=ended):
                    progress(*report)

        # In a thread, since some event loops on Windows cannot start a process.
        following = in_daemon_thread(follow)
        try:
            await asyncio.shield(following)
        finally:
            worker.process.kill()
            await asyncio.wait([following])


def _build(send: Send, job: Job, newer_than_ns: int, keeps_same: bool) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.disable()  # a build makes millions of objects, and no cycles
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        build_here(job, newer_than_ns, keeps_same, lambda *report: send(report))
    except (OSError, sqlite3.Error) as error:
        problem = f"cannot write an index in {job.files.folder}: {error}"
        raise SourceFailure(f"{problem}; free some space, or set `server.index_dir`") from None


def build_here(
    job: Job,
    newer_than_ns: int | None = None,
    keeps_same: bool = False,
    progress: Progress = no_progress,
) -> None:
    write = partial(build, layout=job.layout, rows=job.rows, progress=progress)
    job.files.add(write, time.time_ns() if newer_than_ns is None else newer_than_ns, keeps_same)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
