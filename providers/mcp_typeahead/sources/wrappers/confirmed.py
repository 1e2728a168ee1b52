"""Lets the database confirm a strict value of an indexed source, since the index may be stale."""

from dataclasses import replace

from mcp_typeahead.completion.answer import NOTHING, Answer
from mcp_typeahead.completion.deadline import halfway_to, until
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.completion.query import Query, QueryKind, Source
from mcp_typeahead.index.refresher import IndexRefresher

from .wrapper import Wrapper

# Looking for a new row by its name reads the whole table. On a larger one, only its value finds it.
MAX_ROWS_TO_SEARCH = 50_000


class ConfirmedSource(Wrapper):
    def __init__(self, indexed: Source, database: Source, refresher: IndexRefresher) -> None:
        super().__init__(indexed)
        self._database = database
        self._refresher = refresher

    async def close(self) -> None:
        await super().close()
        await self._database.close()

    async def answer(self, query: Query) -> Answer:
        answer, index = await self._inner.answer(query), self._refresher.index
        if not (query.confirms and index) or len(found := answer.values) > 1:
            return answer
        deadline = halfway_to(query.deadline)
        exact = replace(query, kind=QueryKind.EXACT, deadline=deadline)
        try:
            async with until(deadline):
                if found and (await self._database.answer(replace(exact, text=found[0]))).values:
                    return answer
                answer, is_small = NOTHING, index.row_count <= MAX_ROWS_TO_SEARCH
                kind = QueryKind.RESOLVE if is_small else QueryKind.EXACT
                return await self._database.answer(replace(exact, kind=kind))
        except SourceFailure:
            return answer
