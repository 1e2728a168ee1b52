"""A source as requests reach it: with a deadline, a log and metrics."""

import time
from typing import TypeVar

from opentelemetry.trace import StatusCode

from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.observability import telemetry
from mcp_typeahead.observability.throttle import ErrorLogThrottle
from mcp_typeahead.search.answer import Answer

from .scope import Scope
from .source import Goal, Job, Relay, Source, SourceAccess

T = TypeVar("T")


def observed(access: SourceAccess, name: str) -> SourceAccess:
    error_log = ErrorLogThrottle(f'source "{name}"')
    quick, verified = (
        _Measured(logged, name) if telemetry.is_collected() else logged
        for logged in (_Logged(access.quick, error_log), _Logged(access.verified, error_log))
    )
    return SourceAccess(quick, verified, access.table)


class _Logged(Relay):
    """The one place that enforces a deadline. Clients hide errors, so the log must tell of them."""

    def __init__(self, inner: Source, error_log: ErrorLogThrottle) -> None:
        self._inner = inner
        self._error_log = error_log

    async def relay(self, goal: Goal, job: Job[T], scope: Scope) -> T:
        try:
            async with until(scope.deadline):
                result = await job(self._inner)
        except SourceFailure as failure:
            self._error_log.report(str(failure), failure.detail)
            raise
        if self._error_log.ongoing:
            self._error_log.clear()
        return result


class _Measured(Relay):
    """A span and metrics for each job. They name the source, and never a text or a row."""

    def __init__(self, inner: Source, name: str) -> None:
        self._inner = inner
        self._name = name

    async def relay(self, goal: Goal, job: Job[T], scope: Scope) -> T:
        labels = {"source": self._name, "goal": goal}
        started = time.perf_counter()
        with telemetry.span(f"source {self._name}", labels) as span:
            try:
                result = await job(self._inner)
            except SourceFailure as failure:
                span.set_status(StatusCode.ERROR, failure.public)
                telemetry.ERRORS.add(1, {**labels, "error.type": type(failure).__name__})
                raise
            finally:
                telemetry.DURATION.record(time.perf_counter() - started, labels)
            if isinstance(result, Answer) and result.total is None:
                telemetry.OMITTED_TOTALS.add(1, {"source": self._name})
            return result
