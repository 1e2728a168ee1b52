"""Somebody else who writes while a test asks."""

import asyncio
import itertools
from contextlib import asynccontextmanager, suppress


@asynccontextmanager
async def writing(write, per_second=10):
    """Awaits `write(0)` before the block, and `write(1)`, `write(2)` and so on while it runs."""
    is_over = asyncio.Event()

    async def keep_writing():
        for turn in itertools.count(1):
            with suppress(TimeoutError):
                await asyncio.wait_for(is_over.wait(), 1 / per_second)
            if is_over.is_set():
                return
            await write(turn)

    await write(0)
    writer = asyncio.create_task(keep_writing())
    try:
        yield
    finally:
        is_over.set()
        await writer  # a write that failed fails the test
