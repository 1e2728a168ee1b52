"""Builds an index file in a process of its own, where it can neither stall nor bloat a server."""

import asyncio
import gc
import json
import os
import pickle
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from subprocess import PIPE
from weakref import WeakKeyDictionary

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.index.storage.folder import IndexFiles
from mcp_typeahead.index.storage.layout import Layout
from mcp_typeahead.rows.row import RowReader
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
        # Followed by a thread, since some event loops on Windows cannot start a process.
        worker = _start(job)
        orders = job, newer_than_ns, keeps_same
        following = in_daemon_thread(partial(_follow, worker, orders, progress))
        try:
            await asyncio.shield(following)
        finally:
            worker.kill()
            await asyncio.wait([following])


def _start(job: Job) -> subprocess.Popen[bytes]:
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "SQLITE_TMPDIR": str(job.files.folder),  # the system's temporary folder may be memory
    }
    command = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
    try:
        return subprocess.Popen(command, 0, stdin=PIPE, stdout=PIPE, env=environment)
    except OSError as error:
        raise SourceFailure(f"cannot start a build: {error.strerror}") from None


def _follow(worker: subprocess.Popen[bytes], orders: object, progress: Progress) -> None:
    assert worker.stdin and worker.stdout
    with worker:
        with suppress(BrokenPipeError):  # its status says why
            worker.stdin.write(pickle.dumps(orders))
        for report in map(json.loads, worker.stdout):
            if "failure" in report:
                raise SourceFailure(
                    report["failure"], detail=report["detail"], key=tuple(report["key"])
                )
            progress(report["stage"], report["rows"])
        if status := worker.wait():
            raise SourceFailure(f"the index build ended with status {status}")


def main() -> None:
    job, newer_than_ns, keeps_same = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.disable()  # a build makes millions of objects, and no cycles
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        build_here(
            job, newer_than_ns, keeps_same, lambda stage, rows: _report(stage=stage, rows=rows)
        )
    except SourceFailure as failure:
        _report(failure=str(failure), detail=failure.detail[:2000], key=failure.key)
    except (OSError, sqlite3.Error) as error:
        problem = f"cannot write an index in {job.files.folder}: {error}"
        _report(failure=f"{problem}; free some space, or set `server.index_dir`", detail="", key=())
    except KeyboardInterrupt:
        sys.exit(130)


def build_here(
    job: Job,
    newer_than_ns: int | None = None,
    keeps_same: bool = False,
    progress: Progress = no_progress,
) -> None:
    write = partial(build, layout=job.layout, rows=job.rows, progress=progress)
    job.files.add(write, time.time_ns() if newer_than_ns is None else newer_than_ns, keeps_same)


def _report(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
