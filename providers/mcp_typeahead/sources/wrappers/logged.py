"""Clients hide completion errors, so the log must say what happened, but only once."""

from mcp_typeahead.core.answer import Answer
from mcp_typeahead.core.errors import Fault
from mcp_typeahead.core.outage import Outage
from mcp_typeahead.core.source import Question, Source


class LoggedSource:
    def __init__(self, inner: Source, name: str) -> None:
        self._inner = inner
        self._outage = Outage(f'source "{name}"')

    async def answer(self, question: Question) -> Answer:
        try:
            answer = await self._inner.answer(question)
        except Fault as fault:
            self._outage.report(str(fault), fault.detail)
            raise
        if self._outage.ongoing:
            self._outage.clear()
        return answer
