"""`cache`: reuses answers for a while, within a bounded size."""

from cachetools import TTLCache

from mcp_typeahead.completion.answer import Answer, size_of
from mcp_typeahead.completion.query import Query, Source
from mcp_typeahead.observability.telemetry import CACHE_HITS

from .wrapper import Wrapper

MAX_CACHE_BYTES = 8 * 1024 * 1024


class CachedSource(Wrapper):
    def __init__(self, inner: Source, name: str, seconds: float) -> None:
        super().__init__(inner)
        self._labels = {"source": name}
        self._answers: TTLCache[object, Answer] = TTLCache(
            MAX_CACHE_BYTES, seconds, getsizeof=size_of
        )

    async def answer(self, query: Query) -> Answer:
        if (answer := self._answers.get(query.key)) is not None:
            CACHE_HITS.add(1, self._labels)
            return answer
        answer = await self._inner.answer(query)
        if size_of(answer) <= MAX_CACHE_BYTES:
            self._answers[query.key] = answer
        return answer
