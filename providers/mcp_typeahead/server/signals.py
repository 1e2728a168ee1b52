"""The signals that ask this process to stop, on every platform."""

import asyncio
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

_SECONDS_TO_EXIT = 3.0


def stop_signal() -> asyncio.Future[Any]:
    """Gets the number of the first signal that asks this process to end."""
    loop = asyncio.get_running_loop()
    received: asyncio.Future[int] = loop.create_future()

    def receive(number: int) -> None:
        if not received.done():
            received.set_result(number)

    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if number := getattr(signal, name, None):
            try:
                loop.add_signal_handler(number, receive, number)
            except NotImplementedError:  # Windows
                signal.signal(number, lambda n, _: loop.call_soon_threadsafe(receive, n))
    return received


def before_stopping(prepare: Callable[[], None]) -> None:
    """Call `prepare` when uvicorn is told to stop. It has no hook, so we wrap its handlers."""
    loop = asyncio.get_running_loop()

    def handle(installed: Any, *received: object) -> None:
        loop.call_soon_threadsafe(prepare)
        installed(*received)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, partial(handle, signal.getsignal(number)))


def stop_with_parent() -> None:
    """A worker would otherwise go on serving, and hold the port, after its parent is killed."""
    parent = multiprocessing.parent_process()

    def stop_when_gone() -> None:
        assert parent
        parent.join()
        signal.raise_signal(signal.SIGTERM)

    threading.Thread(target=stop_when_gone, daemon=True).start()


def force_exit_soon() -> None:
    """Call after closing. Otherwise a handler that ignores cancelling would block the exit."""
    timer = threading.Timer(_SECONDS_TO_EXIT, os._exit, [0])
    timer.daemon = True
    timer.start()
