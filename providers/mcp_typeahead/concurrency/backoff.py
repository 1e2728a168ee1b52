"""Leaves a failing origin alone for a while, separately for each key."""

import asyncio
import time
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field

from cachetools import TTLCache

from mcp_typeahead.errors import SourceFailure

from .deadline import halfway_to

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 4.0  # so long at most, an origin's recovery goes unnoticed
_MOST_KEYS = 10_000
_SECONDS_TO_REMEMBER = 60


@dataclass
class _Outage:
    failure: SourceFailure
    pause: float
    resumes_at: float
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Backoff:
    def __init__(self) -> None:
        self._outages: TTLCache[Hashable, _Outage] = TTLCache(_MOST_KEYS, _SECONDS_TO_REMEMBER)

    async def wait_for_turn(self, key: Hashable, deadline: float) -> None:
        """After each pause one request may try. One that cannot wait gets the last failure."""
        latest_start = halfway_to(deadline)
        while outage := self._outages.get(key):
            now = time.monotonic()
            if now >= outage.resumes_at:
                outage.pause = min(2 * outage.pause, LONGEST_PAUSE)
                outage.resumes_at = now + outage.pause
                return
            if outage.resumes_at > latest_start:
                raise _repeated(outage.failure)
            with suppress(TimeoutError):
                await asyncio.wait_for(outage.ended.wait(), outage.resumes_at - now)

    def note_failure(self, key: Hashable, failure: SourceFailure) -> None:
        failure = _repeated(failure)
        outage = self._outages.get(key) or _Outage(failure, FIRST_PAUSE, 0)
        outage.failure, outage.resumes_at = failure, time.monotonic() + outage.pause
        self._outages[key] = outage

    def note_success(self, key: Hashable) -> None:
        if outage := self._outages.pop(key, None):
            outage.ended.set()


def _repeated(failure: SourceFailure) -> SourceFailure:
    """A copy without the traceback, whose frames hold whole replies."""
    copy = type(failure).__new__(type(failure), *failure.args)
    vars(copy).update(vars(failure))
    return copy
