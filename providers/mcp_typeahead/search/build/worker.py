"""Builds an index file in a process of its own, where it can neither stall nor bloat a server."""

import asyncio
import gc
import os
import sqlite3
import sys
import threading
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from weakref import WeakKeyDictionary

from mcp_typeahead.concurrency.processes import Send, Worker
from mcp_typeahead.concurrency.threads import in_daemon_thread
from mcp_typeahead.errors import SourceFailure

from .builder import Progress

BUILDS_AT_ONCE = 2  # in one process; the second keeps a large source from holding up the others
_TURNS = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()

Build = Callable[[Progress], None]


async def build_in_worker(build: Build, folder: Path, progress: Progress) -> None:
    """`build` must survive pickling. Raises a `SourceFailure`."""
    turns = _TURNS.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(BUILDS_AT_ONCE))
    async with turns:
        # The system's temporary folder may be memory. NumPy's threads would only spin.
        worker = Worker(
            stderr=None, TMPDIR=str(folder), SQLITE_TMPDIR=str(folder), OPENBLAS_NUM_THREADS="1"
        )

        def follow() -> None:
            with closing(worker):
                ended = "the index build ended early"
                for report in worker.run(_build, build, folder, if_ended=ended):
                    progress(*report)

        # In a thread, since some event loops on Windows cannot start a process.
        following = in_daemon_thread(follow)
        try:
            await asyncio.shield(following)
        finally:
            worker.process.kill()
            await asyncio.wait([following])


def _build(send: Send, build: Build, folder: Path) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.disable()  # a build makes millions of objects, and no cycles
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        build(lambda *report: send(report))
    except (OSError, sqlite3.Error) as error:
        problem = f"cannot write an index in {folder}: {error}"
        raise SourceFailure(f"{problem}; free some space, or set `server.index_dir`") from None


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
