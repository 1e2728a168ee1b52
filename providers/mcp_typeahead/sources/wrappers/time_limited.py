"""The one place where a query's deadline is enforced."""

from mcp_typeahead.completion.answer import Answer
from mcp_typeahead.completion.deadline import until
from mcp_typeahead.completion.query import Query, Source


class TimeLimitedSource(Source):
    def __init__(self, inner: Source) -> None:
        self._inner = inner

    async def answer(self, query: Query) -> Answer:
        async with until(query.deadline):
            return await self._inner.answer(query)
