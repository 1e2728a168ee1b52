"""Spares a database: equal keystrokes share one run, and `cache` keeps its answer."""

import time
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

from cachetools import TTLCache

from mcp_typeahead.concurrency.shared_jobs import SharedJobs, Work
from mcp_typeahead.errors import Timeout
from mcp_typeahead.observability.telemetry import CACHE_HITS
from mcp_typeahead.search.answer import Answer, size_of

from .meanings import Meaning
from .scope import Scope

T = TypeVar("T")

MAX_CACHE_BYTES = 8 * 1024 * 1024
_SECONDS_WORTH_A_RETRY = 0.1


class RecentAnswers:
    def __init__(self, source: str, seconds: float) -> None:
        self._labels = {"source": source}
        self._kept: TTLCache[Hashable, Any] = TTLCache(MAX_CACHE_BYTES, seconds, getsizeof=_size)
        self._running = SharedJobs[Any](outlive_waiters=False)

    async def answer(self, asked: Hashable, work: Work[T], scope: Scope) -> T:
        key = (asked, scope.key, scope.without)
        result: T | None = self._kept.get(key)
        if result is not None:
            CACHE_HITS.add(1, self._labels)
            return result
        is_joining = key in self._running
        try:
            result = await self._running.run(key, partial(self._run_and_keep, key, work))
        except Timeout:
            if not is_joining or scope.deadline < time.monotonic() + _SECONDS_WORTH_A_RETRY:
                raise
            result = await work()  # the shared run had an earlier request's deadline
        return result

    async def _run_and_keep(self, key: Hashable, work: Work[Any]) -> Any:
        result = await work()
        is_narrow = isinstance(result, Answer) and result.is_narrow
        if self._kept.ttl and not is_narrow and _size(result) <= MAX_CACHE_BYTES:
            self._kept[key] = result
        return result


def _size(result: Answer | Sequence[str | Meaning]) -> int:
    if isinstance(result, Answer):
        return size_of(result)
    values = [each for each in result if isinstance(each, str)]
    items = [row.item for each in result if isinstance(each, Meaning) for row in each.rows]
    return size_of(Answer([*values, *items]))
