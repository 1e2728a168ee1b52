"""Runs users' blocking code where it can hold up neither other requests nor the exit."""

import asyncio
import contextvars
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar

from .limiter import Limiter

T = TypeVar("T")

_calling_loop = contextvars.ContextVar[asyncio.AbstractEventLoop]("calling_loop")


class Threads:
    """Runs blocking work in at most `total` threads, and at most `each` for one user."""

    def __init__(self, total: int, each: int | None = None) -> None:
        self._turns = Limiter(total, each or total)

    async def run(self, function: Callable[[], T], user: str = "") -> T:
        """A thread cannot be stopped, so it keeps its turn after its caller is cancelled."""
        await self._turns.enter(user)
        running = in_daemon_thread(function)
        running.add_done_callback(lambda _: self._turns.leave(user))
        return await asyncio.shield(running)


def in_daemon_thread(function: Callable[[], T]) -> asyncio.Future[T]:
    """Not an executor, since Python waits for an executor's threads when it exits."""
    outcome = Future[T]()
    outcome.set_running_or_notify_cancel()

    def run(loop: asyncio.AbstractEventLoop) -> None:
        _calling_loop.set(loop)
        try:
            outcome.set_result(function())
        except Exception as error:  # noqa: BLE001 (raised again in whoever waits)
            outcome.set_exception(error)
        except SystemExit:
            outcome.set_exception(RuntimeError("the function called sys.exit()"))

    arguments = [run, asyncio.get_running_loop()]
    threading.Thread(target=contextvars.copy_context().run, args=arguments, daemon=True).start()
    future = asyncio.wrap_future(outcome)
    future.add_done_callback(lambda done: done.cancelled() or done.exception())
    return future


def on_calling_loop(work: Coroutine[Any, Any, T]) -> T:
    """From inside `in_daemon_thread`, run a coroutine on the event loop and wait for it."""
    return asyncio.run_coroutine_threadsafe(work, _calling_loop.get()).result()
