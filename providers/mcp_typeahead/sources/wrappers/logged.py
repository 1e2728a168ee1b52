"""Clients hide completion errors, so the log must say what happened, but only once."""

from mcp_typeahead.completion.answer import Answer
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.completion.query import Query, Source
from mcp_typeahead.observability.throttle import ErrorLogThrottle


class LoggedSource(Source):
    def __init__(self, inner: Source, name: str) -> None:
        self._inner = inner
        self._error_log = ErrorLogThrottle(f'source "{name}"')

    async def answer(self, query: Query) -> Answer:
        try:
            answer = await self._inner.answer(query)
        except SourceFailure as failure:
            self._error_log.report(str(failure), failure.detail)
            raise
        if self._error_log.ongoing:
            self._error_log.clear()
        return answer
