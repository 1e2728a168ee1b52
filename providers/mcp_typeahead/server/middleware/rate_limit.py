"""Limits the requests of each caller in fixed windows, counted in this process or in Redis.

The package `limits` walks all callers' counts after each request, which takes 1.3 ms with 10,000
callers. It also sends each request of a burst to Redis alone, at four times the cost.
"""

import hashlib
import itertools
import math
import time
from collections.abc import Iterator

from cachetools import TTLCache

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.server_model import ServerSpec
from mcp_typeahead.server.context import HttpScope
from mcp_typeahead.server.protocol import ProtocolError
from mcp_typeahead.server.wire import RATE_LIMITED

from .redis_counts import Count, RedisCounts

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400}
# For each caller: a counter of their requests, and when their window ends.
Windows = TTLCache[object, tuple[Iterator[int], float]]


class RateLimit:
    """While Redis is down, each process counts for itself."""

    def __init__(self, rate: str, settings: ServerSpec) -> None:
        most, _, self._unit = rate.partition("/")
        self._most, self._seconds = int(most), _SECONDS[self._unit]
        self._name = (settings.name, rate)
        self._windows: Windows = TTLCache(math.inf, self._seconds)
        url = settings.rate_limit_storage
        self._shared = RedisCounts(url.get_secret_value(), self._seconds) if url else None

    async def count(self, http: HttpScope, caller: Caller) -> None:
        """Raises `ProtocolError` if this request is one too many."""
        peer = http.get("client")
        who = ("subject", caller.subject) if caller.subject else ("address", peer and peer[0])
        count = None
        if self._shared:
            key = hashlib.sha256(repr((self._name, who)).encode()).hexdigest()[:32]
            count = await self._shared.add(key)
        count = count or self._add_here(who)
        if count.requests > self._most:
            data = {"retryAfterMs": max(1, math.ceil(count.seconds_left * 1000))}
            raise ProtocolError(
                RATE_LIMITED, f"more than {self._most} requests per {self._unit}", data
            )

    def _add_here(self, who: object) -> Count:
        now = time.monotonic()
        requests, end = self._windows.setdefault(who, (itertools.count(1), now + self._seconds))
        return Count(next(requests), min(end - now, self._seconds))
