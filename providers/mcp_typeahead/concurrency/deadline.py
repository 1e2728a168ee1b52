"""Deadlines are times on the clock of `time.monotonic()`."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp_typeahead.errors import Timeout

NEVER = float("inf")
_SECONDS_TO_RETURN = 0.02


@asynccontextmanager
async def until(deadline: float) -> AsyncIterator[None]:
    """Cancel the block at the deadline, and raise `Timeout`."""
    limit = asyncio.timeout(None if deadline == NEVER else deadline - time.monotonic())
    try:
        async with limit:
            yield
    except TimeoutError:
        if limit.expired():
            raise Timeout from None
        raise


def has_passed(deadline: float) -> bool:
    return time.monotonic() > deadline - 0.002  # timers may fire a millisecond early


def halfway_to(deadline: float) -> float:
    return (time.monotonic() + deadline) / 2


def just_before(deadline: float) -> float:
    """When to give up on a part of the work, so that the rest can still be sent."""
    return deadline - _SECONDS_TO_RETURN
