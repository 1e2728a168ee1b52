"""Renders templates, so that none can freeze the server or use up its memory.

A thread cannot be stopped, and Jinja has too many ways to ask for endless work to guard each one.
So a template that does more than fill in values is rendered by another process.
"""

import asyncio
import atexit
import io
import pickle
import sys
import time
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.concurrency.processes import Worker
from mcp_typeahead.concurrency.threads import Threads
from mcp_typeahead.config.templates import only_fills_in

from . import render_worker

MAX_PROCESSES = 4
_SECONDS_WITH_WAITING = 10.0
# For each event loop, since a closed loop never releases the threads that it reserved.
_threads = WeakKeyDictionary[asyncio.AbstractEventLoop, Threads]()
_idle = deque[Worker]()


async def render(template: str, values: Mapping[str, Any], ref_name: str) -> str:
    """Raises a `SourceFailure`."""
    if only_fills_in(template):
        return render_worker.render_here(template, values)
    loop = asyncio.get_running_loop()
    threads = _threads.setdefault(loop, Threads(MAX_PROCESSES, each=MAX_PROCESSES // 2))
    async with until(time.monotonic() + _SECONDS_WITH_WAITING):
        return await threads.run(lambda: _ask_a_worker(template, values), ref_name)


def _ask_a_worker(template: str, values: Mapping[str, Any]) -> str:
    pickled = io.BytesIO()
    _CellPickler(pickled).dump(dict(values))
    stopped = f"the template was stopped; it may run for {render_worker.MAX_SECONDS} s"
    worker = _living_worker()
    try:
        return "".join(worker.run(render_worker.render, template, pickled, if_ended=stopped))
    finally:
        _idle.append(worker)


def _living_worker() -> Worker:
    while True:
        try:
            worker = _idle.pop()  # with no test before it: another thread may take the last one
        except IndexError:
            return Worker()
        if worker.process.poll() is None:
            return worker
        worker.close()


class _CellPickler(pickle.Pickler):
    """Some types of a driver, such as records and points, cannot be pickled."""

    def reducer_override(self, cell: Any) -> Any:
        if callable(cell) or type(cell).__module__.partition(".")[0] in sys.stdlib_module_names:
            return NotImplemented
        with suppress(Exception):
            pickle.loads(pickle.dumps(cell))
            return NotImplemented
        if hasattr(cell, "items"):
            return dict, (list(cell.items()),)
        if isinstance(cell, tuple):
            return tuple, (list(cell),)
        return str, (str(cell),)


@atexit.register
def _close_workers() -> None:
    while _idle:
        _idle.pop().close()
