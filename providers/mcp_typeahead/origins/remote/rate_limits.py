"""How long an HTTP server has asked to be left alone."""

import asyncio
import re
import time
from collections.abc import Hashable
from contextlib import suppress
from email.utils import parsedate_to_datetime

import httpx2
from cachetools import TTLCache

from mcp_typeahead.errors import RateLimited

USUAL_HOLD = 1.0  # when the server names no time
_LONGEST_PAUSE = 5.0  # a fetch that would have to wait longer fails
_LONGEST_HOLD = 3600.0
_MOST_HOLDS = 10_000
_QUOTA_HEADER = re.compile(r"(?:x-)?rate-?limit-(reset|remaining)")
# A reset is given in seconds from now, or in seconds or milliseconds since 1970.
_LEAST_UNIX_SECONDS, _LEAST_UNIX_MILLISECONDS = 1e9, 1e12


class Holds:
    """One for each set of parents, since an API may count each tenant's requests by themselves."""

    def __init__(self) -> None:
        self._ends: TTLCache[Hashable, float] = TTLCache(_MOST_HOLDS, _LONGEST_HOLD)

    def add(self, whose: Hashable, seconds: float) -> None:
        end = time.monotonic() + min(seconds, _LONGEST_HOLD)
        self._ends[whose] = max(end, self._ends.get(whose, 0))

    async def wait(self, whose: Hashable) -> None:
        while (seconds := self._ends.get(whose, 0) - time.monotonic()) > 0:
            if seconds > _LONGEST_PAUSE:
                raise RateLimited("the URL has asked us to wait, by a rate limit or Retry-After")
            await asyncio.sleep(seconds)


def seconds_to_hold(response: httpx2.Response) -> float | None:
    """None unless the response asks us to come back later."""
    status, headers = response.status_code, response.headers
    if "retry-after" in headers and (status in (403, 429) or response.is_server_error):
        return _seconds_until(headers["retry-after"])
    quota = {}
    for name, value in headers.items():
        if found := _QUOTA_HEADER.fullmatch(name):
            quota[found[1]] = value
    # The reset comes with every reply, also with a 403 for a lack of rights.
    if status in (403, 429) and "reset" in quota and quota.get("remaining", "0") == "0":
        return max(_seconds_until(quota["reset"]), USUAL_HOLD)  # our clocks may differ
    return USUAL_HOLD if status == 429 else None


def _seconds_until(when: str) -> float:
    """It is a number or a date."""
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", when):
        with suppress(ValueError, OverflowError):
            return parsedate_to_datetime(when).timestamp() - time.time()
        return USUAL_HOLD
    number = float(when)
    if number >= _LEAST_UNIX_MILLISECONDS:
        return number / 1000 - time.time()
    if number >= _LEAST_UNIX_SECONDS:
        return number - time.time()
    return number
