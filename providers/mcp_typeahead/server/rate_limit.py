"""Limits the requests of each caller, counted in this process or in Redis."""

import asyncio
import hashlib
import math
import time
from collections.abc import Callable

import limits
from limits.aio.storage import MemoryStorage, RedisStorage
from limits.aio.strategies import FixedWindowRateLimiter, RateLimiter
from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.server_model import ServerSpec
from mcp_typeahead.extras import require_extra
from mcp_typeahead.observability.throttle import ErrorLogThrottle

from .context import Context
from .dispatch import METHODS

RATE_LIMITED = -31029
_REDIS_TIMEOUT = 0.25
_REDIS_PAUSE = 2.0


class RateLimit:
    """An SDK middleware. While Redis is down, each process counts for itself."""

    def __init__(
        self, rate: str, settings: ServerSpec, caller_of: Callable[[Context], Caller]
    ) -> None:
        self._rate = limits.parse(rate)
        self._server_name = settings.name
        self._caller_of = caller_of
        self._local = FixedWindowRateLimiter(MemoryStorage())
        self._shared: RateLimiter | None = None
        self._retry_redis_at = 0.0
        self._error_log = ErrorLogThrottle("the rate limit's Redis")
        if settings.rate_limit_storage:
            require_extra("redis", "redis", "rate_limit_storage")
            url = "async+" + settings.rate_limit_storage.get_secret_value()
            self._shared = FixedWindowRateLimiter(RedisStorage(url, implementation="redispy"))

    async def __call__(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        if ctx.method in METHODS and (wait := await self._seconds_to_wait(self._key(ctx))):
            data = {"retryAfterMs": math.ceil(wait * 1000)}
            raise MCPError(RATE_LIMITED, f"more than {self._rate} requests", data)
        return await call_next(ctx)

    def _key(self, ctx: Context) -> str:
        peer = getattr(getattr(ctx.request, "client", None), "host", None)
        subject = self._caller_of(ctx).subject
        who = (self._server_name, subject, None if subject else peer)
        return hashlib.sha256(repr(who).encode()).hexdigest()[:32]

    async def _seconds_to_wait(self, key: str) -> float:
        if self._shared and time.monotonic() >= self._retry_redis_at:
            try:
                async with asyncio.timeout(_REDIS_TIMEOUT):
                    wait = await self._hit(self._shared, key)
            except Exception as error:  # noqa: BLE001 (whatever Redis does, requests go on)
                self._retry_redis_at = time.monotonic() + _REDIS_PAUSE
                self._error_log.report("no answer, so this process counts alone", repr(error))
            else:
                self._error_log.clear()
                return wait
        return await self._hit(self._local, key)

    async def _hit(self, limiter: RateLimiter, key: str) -> float:
        if await limiter.hit(self._rate, key):
            return 0
        window = await limiter.get_window_stats(self._rate, key)
        return max(window.reset_time - time.time(), 0.001)
