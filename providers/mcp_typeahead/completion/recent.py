"""Spares the database: equal keystrokes share one running query, and `cache` keeps its answer."""

import time
from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

from async_lru import alru_cache
from cachetools import TTLCache

from mcp_typeahead.errors import Timeout
from mcp_typeahead.observability.telemetry import CACHE_HITS
from mcp_typeahead.search.answer import Answer, size_of

from .meanings import Meaning
from .scope import Scope
from .source import Job, Source, Values

T = TypeVar("T")

MAX_CACHE_BYTES = 8 * 1024 * 1024
_SECONDS_WORTH_A_RETRY = 0.1


class CachedSource(Source):
    def __init__(self, live: Source, name: str, seconds: float) -> None:
        self._live = live
        self._labels = {"source": name}
        self._kept: TTLCache[Hashable, Any] = TTLCache(MAX_CACHE_BYTES, seconds, getsizeof=_size)
        self._shared = alru_cache(None, key=lambda key, job: key)(self._run)

    async def close(self) -> None:
        await self._live.close()

    async def suggest(self, text: str, scope: Scope) -> Answer:
        return await self._reused(text, lambda live: live.suggest(text, scope), scope)

    async def near(self, text: str, scope: Scope) -> Answer:
        return await self._live.near(text, scope)

    async def resolve(self, texts: Sequence[str], scope: Scope) -> list[Meaning]:
        return await self._reused(tuple(texts), lambda live: live.resolve(texts, scope), scope)

    async def values(self, scope: Scope) -> Values:
        return await self._reused(None, lambda live: live.values(scope), scope)

    async def _reused(self, asked: Hashable, job: Job[T], scope: Scope) -> T:
        result: T | None = self._kept.get(key := (asked, scope.key))
        if result is not None:
            CACHE_HITS.add(1, self._labels)
            return result
        try:
            result = await self._shared(key, job)
        except Timeout:
            if scope.deadline < time.monotonic() + _SECONDS_WORTH_A_RETRY:
                raise
            result = await job(self._live)  # the shared query had an earlier request's deadline
        return result

    async def _run(self, key: Hashable, job: Job[Any]) -> Any:
        result = await job(self._live)
        self._shared.cache_invalidate(key, job)  # only a running query is shared
        is_narrow = isinstance(result, Answer) and result.is_narrow
        if self._kept.ttl and not is_narrow and _size(result) <= MAX_CACHE_BYTES:
            self._kept[key] = result
        return result


def _size(result: Answer | Values | list[Meaning]) -> int:
    if isinstance(result, list):
        return size_of(Answer(row.item for meaning in result for row in meaning.rows))
    return size_of(result if isinstance(result, Answer) else Answer(result.values))
