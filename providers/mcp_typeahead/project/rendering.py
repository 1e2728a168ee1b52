"""Renders templates, so that none can freeze the server or use up its memory.

A thread cannot be stopped, and Jinja has too many ways to ask for endless work to guard each one.
So a template that does more than fill in values is rendered by another process.
"""

import atexit
import io
import pickle
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from mcp_typeahead.completion.deadline import until
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.completion.limiter import Limiter
from mcp_typeahead.config.templates import only_fills_in
from mcp_typeahead.user_code.processes import Worker
from mcp_typeahead.user_code.threads import in_daemon_thread

from . import render_worker

MAX_PROCESSES = 4
_SECONDS_WITH_WAITING = 10.0
_turns = Limiter(MAX_PROCESSES, each=MAX_PROCESSES // 2)
_idle: list[Worker] = []


async def render(template: str, values: Mapping[str, Any], ref_name: str) -> str:
    """Raises a `SourceFailure`."""
    if only_fills_in(template):
        return render_worker.render_here(template, values)
    async with until(time.monotonic() + _SECONDS_WITH_WAITING):
        await _turns.enter(ref_name)
        try:
            return await _ask_a_worker(template, values)
        finally:
            _turns.leave(ref_name)


async def _ask_a_worker(template: str, values: Mapping[str, Any]) -> str:
    while _idle and _idle[-1].process.poll() is not None:
        _idle.pop().close()
    worker = _idle.pop() if _idle else Worker()

    def ask() -> str:
        _CellPickler(pickled := io.BytesIO()).dump(dict(values))
        stopped = f"the template was stopped; it may run for {render_worker.MAX_SECONDS} s"
        return "".join(worker.run(render_worker.render, template, pickled, if_ended=stopped))

    try:
        text = await in_daemon_thread(ask)
    except SourceFailure:
        _idle.append(worker)  # the template's fault; if it ended the process, that is seen above
        raise
    except BaseException:
        worker.process.kill()
        raise
    _idle.append(worker)
    return text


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
        return (tuple, (list(cell),)) if isinstance(cell, tuple) else (str, (str(cell),))


@atexit.register
def _close_workers() -> None:
    while _idle:
        _idle.pop().close()
