"""Where an index file is built: in a process of its own, or in that of a command."""

import asyncio
import gc
import os
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from weakref import WeakKeyDictionary

from mcp_typeahead.concurrency.processes import Send, Worker, exit_with_parent
from mcp_typeahead.concurrency.threads import in_daemon_thread
from mcp_typeahead.errors import SourceFailure

from .builder import Progress
from .key_groups import ENDED_EARLY

BUILDS_AT_ONCE = 2  # in one process; the second keeps a large source from holding up the others
_TURNS = WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore]()

Build = Callable[[Progress], None]


async def build_in_worker(build: Build, folder: Path, progress: Progress) -> None:
    """There it can neither stall nor bloat a server. `build` must survive pickling."""
    turns = _TURNS.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(BUILDS_AT_ONCE))
    async with turns:
        # The system's temporary folder may be memory. NumPy's threads would only spin.
        worker = Worker(
            stderr=None, TMPDIR=str(folder), SQLITE_TMPDIR=str(folder), OPENBLAS_NUM_THREADS="1"
        )

        def follow() -> None:
            with closing(worker):
                for report in worker.run(_build, build, folder, if_ended=ENDED_EARLY):
                    progress(*report)

        # In a thread, since some event loops on Windows cannot start a process.
        following = in_daemon_thread(follow)
        try:
            await asyncio.shield(following)
        finally:
            worker.process.kill()
            await asyncio.wait([following])


async def build_in_this_process(build: Build, folder: Path, progress: Progress) -> None:
    """Saves starting a second interpreter. Only for a process that does nothing else meanwhile."""

    def run() -> None:
        with _explaining_disk_errors(folder), _temporary_files_in(folder):
            build(progress)

    gc.disable()
    try:
        await in_daemon_thread(run)  # a build runs event loops of its own
    finally:
        gc.enable()


def _build(send: Send, build: Build, folder: Path) -> None:
    exit_with_parent()
    gc.disable()  # a build makes millions of objects, and no cycles
    if hasattr(os, "nice"):
        os.nice(10)  # the workers that it starts inherit this
    with _explaining_disk_errors(folder):
        build(lambda *report: send(report))


@contextmanager
def _explaining_disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error) as error:
        problem = f"cannot write an index in {folder}: {error}"
        raise SourceFailure(f"{problem}; free some space, or set `server.index_dir`") from None


@contextmanager
def _temporary_files_in(folder: Path) -> Iterator[None]:
    """Python and SQLite have read `TMPDIR` by now, so each has to be told."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    before, tempfile.tempdir = tempfile.tempdir, str(folder)
    try:
        _set_sqlite_temporary_folder(str(folder))
        yield
    finally:
        tempfile.tempdir = before
        _set_sqlite_temporary_folder("")


def _set_sqlite_temporary_folder(folder: str) -> None:
    """It holds for the whole process. Empty text means the default."""
    quoted = folder.replace("'", "''")
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"PRAGMA temp_store_directory = '{quoted}'")
