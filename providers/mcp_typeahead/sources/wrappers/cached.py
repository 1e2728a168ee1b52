"""`cache`: reuses answers for a while, within a bounded size."""

from cachetools import TTLCache

from mcp_typeahead.completion.answer import Answer
from mcp_typeahead.completion.query import Query, Source
from mcp_typeahead.observability.telemetry import CACHE_HITS

MAX_CACHE_BYTES = 8 * 1024 * 1024
_BYTES_AN_ITEM = 150
_BYTES_AN_ENTRY = 2000  # the key's text included


class CachedSource(Source):
    def __init__(self, inner: Source, name: str, seconds: float) -> None:
        self._inner = inner
        self._labels = {"source": name}
        self._answers: TTLCache[object, Answer] = TTLCache(
            MAX_CACHE_BYTES, seconds, getsizeof=_size_of
        )

    async def answer(self, query: Query) -> Answer:
        if (answer := self._answers.get(query.key)) is not None:
            CACHE_HITS.add(1, self._labels)
            return answer
        answer = await self._inner.answer(query)
        if _size_of(answer) <= MAX_CACHE_BYTES:
            self._answers[query.key] = answer
        return answer


def _size_of(answer: Answer) -> int:
    texts = sum(len(text) for item in answer.items for text in item if text)
    return _BYTES_AN_ENTRY + _BYTES_AN_ITEM * len(answer.items) + texts
