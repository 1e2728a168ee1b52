"""A span and metrics for each question. They name the source, and never a text or a row."""

import time

from opentelemetry.trace import StatusCode

from mcp_typeahead.core import telemetry
from mcp_typeahead.core.answer import Answer
from mcp_typeahead.core.errors import Fault
from mcp_typeahead.core.source import Question, Source


class MeasuredSource:
    def __init__(self, inner: Source, name: str) -> None:
        self._inner = inner
        self._name = name

    async def answer(self, question: Question) -> Answer:
        labels = {"source": self._name, "goal": question.goal.name.lower()}
        started = time.perf_counter()
        with telemetry.span(f"source {self._name}", labels) as span:
            try:
                answer = await self._inner.answer(question)
            except Fault as fault:
                span.set_status(StatusCode.ERROR, fault.public)
                telemetry.ERRORS.add(1, {**labels, "error.type": type(fault).__name__})
                raise
            finally:
                telemetry.DURATION.record(time.perf_counter() - started, labels)
            if answer.total is None:
                telemetry.OMITTED_TOTALS.add(1, {"source": self._name})
            return answer
