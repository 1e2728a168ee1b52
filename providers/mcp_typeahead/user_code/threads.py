"""Runs users' blocking code where it can hold up neither other requests nor the exit."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_daemon_thread(function: Callable[[], T]) -> asyncio.Future[T]:
    """An executor would do, but that Python waits for its threads when it exits."""
    outcome = Future[T]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(function())
        except Exception as error:  # noqa: BLE001 (raised again in whoever waits)
            outcome.set_exception(error)
        except SystemExit:
            outcome.set_exception(RuntimeError("the function called sys.exit()"))

    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    future = asyncio.wrap_future(outcome)
    future.add_done_callback(lambda done: done.cancelled() or done.exception())
    return future
