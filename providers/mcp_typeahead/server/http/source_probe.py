"""`/readyz?sources`: whether this process can read what the file names."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.concurrency.shared_jobs import SharedJobs
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.observability.throttle import ErrorLogThrottle
from mcp_typeahead.observability.unexpected import log_unexpected
from mcp_typeahead.origins.sql.index_only_rows import IndexOnlyRows
from mcp_typeahead.origins.sql.rows import DatabaseRows
from mcp_typeahead.project.project import Project
from mcp_typeahead.project.queries import first_rows
from mcp_typeahead.project.reloading import ReloadingProject

# Anyone may ask, so the databases are asked no more often than this.
SECONDS_BETWEEN_PROBES = 5.0
_SECONDS_TO_ANSWER = 0.8  # Kubernetes waits for one second
_SECONDS_FOR_EACH = 10.0
Check = tuple[str, Callable[[], Awaitable[object]]]


class SourceProbe:
    def __init__(self, reloading: ReloadingProject) -> None:
        self._reloading = reloading
        self._passed = False
        self._next_probe = float("-inf")  # none begins before this time
        self._probes = SharedJobs[None]()
        self._error_log = ErrorLogThrottle("/readyz?sources")

    async def passes(self) -> bool:
        """A slow probe goes on in the background. Meanwhile the earlier result holds."""
        if time.monotonic() >= self._next_probe:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._probes.run("probe", self._probe), _SECONDS_TO_ANSWER)
        return self._passed

    async def close(self) -> None:
        await self._probes.cancel()

    async def _probe(self) -> None:
        passed = False
        with log_unexpected("probing the sources"), self._reloading.project.in_use() as project:
            passed = all(await asyncio.gather(*map(self._all_pass, _checks(project))))
        if passed:
            self._error_log.clear()
        self._passed = passed
        self._next_probe = time.monotonic() + SECONDS_BETWEEN_PROBES

    async def _all_pass(self, checks: list[Check]) -> bool:
        for name, check in checks:
            try:
                async with until(time.monotonic() + _SECONDS_FOR_EACH):
                    await check()
            except SourceFailure as failure:
                self._error_log.report(f"{name}: {failure}", failure.detail)
                return False
        return True


def _checks(project: Project) -> list[list[Check]]:
    """A list for each database, which is run in turn and so takes one connection."""
    checks: dict[object, list[Check]] = defaultdict(list)
    for name, opened in project.sources.items():
        if isinstance(rows := opened.origin, DatabaseRows):
            # PostgreSQL checks a role's rights only when a query runs, so describing is not enough.
            checks[rows.database].append((f'source "{name}"', partial(first_rows, rows, {}, 0)))
        elif isinstance(rows, IndexOnlyRows):
            checks[rows.database].append((f'source "{name}"', rows.describe))
        else:
            checks[None].append((f'source "{name}"', opened.source.ready))
    for (kind, name), reader in project.contents.items():
        if reader.query:
            checks[project.database_of(reader.definition)].append(
                (f'{kind} "{name}"', reader.query.validate)
            )
    return list(checks.values())
