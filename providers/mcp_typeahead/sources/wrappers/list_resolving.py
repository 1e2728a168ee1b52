"""Resolves the items of a list as one query, which then has one deadline, log entry and span."""

import asyncio

from mcp_typeahead.completion.answer import Answer, Resolutions
from mcp_typeahead.completion.query import Query, QueryKind, Source


class ListResolvingSource(Source):
    def __init__(self, inner: Source, at_once: bool) -> None:
        """`at_once` is for a source that waits for each answer. An index is quicker in turn."""
        self._inner = inner
        self._at_once = at_once

    async def answer(self, query: Query) -> Answer:
        if query.kind is not QueryKind.RESOLVE_EACH:
            return await self._inner.answer(query)
        queries = map(query.resolving, query.texts)
        if self._at_once or query.confirms:
            return Resolutions(await asyncio.gather(*map(self._inner.answer, queries)))
        return Resolutions([await self._inner.answer(each) for each in queries])
