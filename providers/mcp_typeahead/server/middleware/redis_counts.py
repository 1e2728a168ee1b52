"""Counts requests in Redis. Those that arrive together share one command on one connection."""

import asyncio
import time
from typing import Any, NamedTuple

from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.extras import require_extra
from mcp_typeahead.observability.throttle import ErrorLogThrottle

_SECONDS_BEFORE_RETRY = 2.0
# The timeout is a number of short waits, so that time which our own busy loop takes from one of
# them is not blamed on Redis.
_WAITS, _SECONDS_EACH = 25, 0.01
_SCRIPT = """
local counts = {}
for i, key in ipairs(KEYS) do
  local requests = redis.call('INCR', key)
  if requests == 1 then redis.call('EXPIRE', key, ARGV[1]) end
  counts[i] = {requests, redis.call('PTTL', key)}
end
return counts
"""


class Count(NamedTuple):
    requests: int
    seconds_left: float


class RedisCounts:
    def __init__(self, url: str, window_seconds: int) -> None:
        require_extra("redis", "redis", "rate_limit_storage")
        from redis.asyncio import Redis

        self._script = Redis.from_url(url).register_script(_SCRIPT)
        self._window_seconds = window_seconds
        self._keys: list[str] = []  # those that the next command will count
        self._counting: asyncio.Task[list[Count] | None]  # sends the next command
        self._connection = asyncio.Lock()
        self._retry_at = 0.0
        self._tasks = BackgroundTasks("the rate limit")
        self._error_log = ErrorLogThrottle("the rate limit's Redis")

    async def add(self, key: str) -> Count | None:
        """None while Redis is down."""
        place = len(self._keys)
        if place == 0:  # the first key of a new command
            self._counting = self._tasks.start(self._send_next())
        self._keys.append(f"typeahead/{key}")
        counts = await asyncio.shield(self._counting)
        return counts[place] if counts else None

    async def _send_next(self) -> list[Count] | None:
        async with self._connection:
            keys, self._keys = self._keys, []
            return None if time.monotonic() < self._retry_at else await self._counts(keys)

    async def _counts(self, keys: list[str]) -> list[Count] | None:
        try:
            replies = zip(keys, await self._ask(keys), strict=True)
            counts = [Count(int(requests), ms / 1000) for _, (requests, ms) in replies]
        except Exception as error:  # noqa: BLE001 (whatever Redis does, requests go on)
            self._retry_at = time.monotonic() + _SECONDS_BEFORE_RETRY
            self._error_log.report("no answer, so this process counts alone", repr(error))
            return None
        self._error_log.clear()
        return counts

    async def _ask(self, keys: list[str]) -> Any:
        asking = asyncio.ensure_future(self._script(keys, [self._window_seconds]))
        # Read a late error, or asyncio would log it.
        asking.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            for _ in range(_WAITS):
                await asyncio.wait([asking], timeout=_SECONDS_EACH)
                if asking.done():
                    return asking.result()
            raise TimeoutError
        finally:
            asking.cancel()
