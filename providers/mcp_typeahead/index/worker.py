"""Builds an index file in a process of its own, where it can neither stall nor bloat a server."""

import asyncio
import gc
import json
import os
import pickle
import sqlite3
import sys
import threading
import time
from dataclasses import dataclass
from functools import partial

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.rows.row import RowReader

from .builder import Progress, build, no_progress
from .folder import IndexFiles
from .layout import Layout


@dataclass(frozen=True)
class Job:
    files: IndexFiles
    layout: Layout
    rows: RowReader  # must survive pickling


async def build_in_worker(job: Job, newer_than_ns: int, progress: Progress) -> None:
    """Returns once there is a file newer than that, or raises a `SourceFailure`."""
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "SQLITE_TMPDIR": str(job.files.folder),  # the system's temporary folder may be memory
    }
    pipe = asyncio.subprocess.PIPE
    command = [sys.executable, "-P", "-c", f"from {__name__} import main; main()"]
    try:
        worker = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, env=environment
        )
    except (OSError, NotImplementedError) as error:  # the latter from an event loop on Windows
        raise SourceFailure(
            f"cannot start a build: {error!r}; run `typeahead index build`"
        ) from None
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(pickle.dumps((job, newer_than_ns)))
        async for line in worker.stdout:
            report = json.loads(line)
            if "failure" in report:
                raise SourceFailure(
                    report["failure"], detail=report["detail"], key=tuple(report["key"])
                )
            progress(report["stage"], report["rows"])
        if status := await worker.wait():
            raise SourceFailure(f"the index build ended with status {status}")
    finally:
        worker.stdin.close()
        await worker.wait()


def main() -> None:
    job, newer_than_ns = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.disable()  # a build makes millions of objects, and no cycles
    if hasattr(os, "nice"):
        os.nice(10)
    try:
        build_here(job, newer_than_ns, lambda stage, rows: _report(stage=stage, rows=rows))
    except SourceFailure as failure:
        _report(failure=str(failure), detail=failure.detail[:2000], key=failure.key)
    except (OSError, sqlite3.Error) as error:
        problem = f"cannot write an index in {job.files.folder}: {error}"
        _report(failure=f"{problem}; free some space, or set `server.index_dir`", detail="", key=())
    except KeyboardInterrupt:
        sys.exit(130)


def build_here(
    job: Job, newer_than_ns: int | None = None, progress: Progress = no_progress
) -> None:
    write = partial(build, layout=job.layout, rows=job.rows.stream(), progress=progress)
    job.files.add(write, time.time_ns() if newer_than_ns is None else newer_than_ns)


def _report(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)
