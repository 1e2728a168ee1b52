"""Requests to stop, on every platform."""

import asyncio
import signal
from typing import Any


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
