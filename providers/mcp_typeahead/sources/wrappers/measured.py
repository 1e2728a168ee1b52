"""A span and metrics for each question. They name the source, and never a text or a row."""

import time

from opentelemetry.trace import StatusCode

from mcp_typeahead.completion.answer import Answer
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.completion.query import Query, Source
from mcp_typeahead.observability import telemetry


class MeasuredSource(Source):
    def __init__(self, inner: Source, name: str) -> None:
        self._inner = inner
        self._name = name

    async def answer(self, query: Query) -> Answer:
        labels = {"source": self._name, "goal": query.kind.name.lower()}
        started = time.perf_counter()
        with telemetry.span(f"source {self._name}", labels) as span:
            try:
                answer = await self._inner.answer(query)
            except SourceFailure as failure:
                span.set_status(StatusCode.ERROR, failure.public)
                telemetry.ERRORS.add(1, {**labels, "error.type": type(failure).__name__})
                raise
            finally:
                telemetry.DURATION.record(time.perf_counter() - started, labels)
            if answer.total is None:
                telemetry.OMITTED_TOTALS.add(1, {"source": self._name})
            return answer
