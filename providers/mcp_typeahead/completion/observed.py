"""A source as requests reach it: with a deadline, a log and metrics."""

import time
from collections.abc import Awaitable, Sequence
from typing import TypeVar

from opentelemetry.trace import StatusCode

from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.observability import telemetry
from mcp_typeahead.observability.throttle import ErrorLogThrottle
from mcp_typeahead.search.answer import Answer

from .meanings import Meaning
from .name_rules import NameRule
from .scope import Scope
from .source import Source

T = TypeVar("T")


class ObservedSource:
    def __init__(self, source: Source, name: str) -> None:
        self.source = source
        self._name = name
        self._error_log = ErrorLogThrottle(f'source "{name}"')
        self._run = self._measured if telemetry.is_collected() else self._logged

    async def suggest(self, text: str, scope: Scope) -> Answer:
        return await self._run("suggest", self.source.suggest(text, scope), scope)

    async def near(self, text: str, scope: Scope) -> Answer:
        return await self._run("near", self.source.near(text, scope), scope)

    async def resolve(self, texts: Sequence[str], scope: Scope, rule: NameRule) -> list[Meaning]:
        return await self._run("resolve", self.source.resolve(texts, scope, rule), scope)

    async def values(self, scope: Scope) -> Sequence[str]:
        return await self._run("values", self.source.values(scope), scope)

    async def spellings(self, parent: str, scope: Scope) -> Sequence[str]:
        return await self._run("spellings", self.source.spellings(parent, scope), scope)

    async def _logged(self, goal: str, job: Awaitable[T], scope: Scope) -> T:
        """Enforces the deadline. Clients hide errors, so the log must tell of them."""
        try:
            async with until(scope.deadline):
                result = await job
        except SourceFailure as failure:
            self._error_log.report(str(failure), failure.detail)
            raise
        if self._error_log.ongoing:
            self._error_log.clear()
        return result

    async def _measured(self, goal: str, job: Awaitable[T], scope: Scope) -> T:
        """Adds a span and metrics. They name the source, and never a text or a row."""
        labels = {"source": self._name, "goal": goal}
        started = time.perf_counter()
        with telemetry.span(f"source {self._name}", labels) as span:
            try:
                result = await self._logged(goal, job, scope)
            except SourceFailure as failure:
                span.set_status(StatusCode.ERROR, failure.public)
                telemetry.ERRORS.add(1, {**labels, "error.type": type(failure).__name__})
                raise
            finally:
                telemetry.DURATION.record(time.perf_counter() - started, labels)
            if isinstance(result, Answer) and result.total is None:
                telemetry.OMITTED_TOTALS.add(1, {"source": self._name})
            return result
