"""A page of suggestions from the database. The best tiers are asked first; the deadline cuts the rest."""

import logging
import time
from collections.abc import Hashable, Sequence

from cachetools import TTLCache

from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.concurrency.deadline import NEVER, count_deadline, until
from mcp_typeahead.errors import Timeout
from mcp_typeahead.search.answer import NOTHING, PAGE_SIZE, Answer, Item, page_of
from mcp_typeahead.search.text.fold import fold

from .live.dialect import Cells, Session, Statement
from .live.selection import Rows
from .live.statements import Statements
from .rows import DatabaseRows

log = logging.getLogger("mcp_typeahead")

# A wider query has overrun if it takes this long, and so many times as long as the prefix query.
_OVERRUN_SECONDS = 0.05
_OVERRUN_FACTOR = 10
_SECONDS_TO_HOLD_BACK = 60


class LivePages:
    def __init__(self, rows: DatabaseRows) -> None:
        self._rows = rows
        # The scopes in which the wider query overran, each with whether it ended in time at all.
        self._overruns: TTLCache[Hashable, bool] = TTLCache(1024, _SECONDS_TO_HOLD_BACK)
        self._has_logged = False

    async def page(
        self, statements: Statements, text: str, scope: Scope, session: Session
    ) -> Answer:
        if (selected := await statements.selection.narrowed(scope, session)) is None:
            return NOTHING
        by_prefix, typed, started = statements.by_prefix, fold(text.lstrip()), time.monotonic()
        typed = " ".join(typed.split()) if by_prefix else typed
        rows = await _first_rows(by_prefix or statements, typed, selected, session)
        prefix_seconds, started = time.monotonic() - started, time.monotonic()
        ends_in_time = self._overruns.get(scope.key)
        if by_prefix and ends_in_time is not None and (rows or not ends_in_time):
            return _without_total(rows, is_all=not typed)
        is_the_page = len(rows) > PAGE_SIZE and not statements.orders_by_title
        wider: Sequence[Cells] | None = rows
        if by_prefix and not is_the_page:
            page = statements.page(typed, selected)
            wider = await self._in_time(page, NEVER, scope, session)
        total = None
        if wider is not None and len(wider) > PAGE_SIZE:
            seconds = self._rows.definition.spec.count_timeout
            counted = await self._in_time(
                statements.count(typed, selected), seconds, scope, session
            )
            # A lower count means that rows were deleted since the page was read.
            total = counted[0][0] if counted and counted[0][0] > PAGE_SIZE else None
        longest = max(_OVERRUN_SECONDS, _OVERRUN_FACTOR * prefix_seconds)
        if by_prefix and (wider is None or time.monotonic() - started > longest):
            self._overruns[scope.key] = wider is not None
        if wider is None:
            return _without_total(rows, is_all=not typed)
        return page_of([Item(*row) for row in wider], total)

    async def _in_time(
        self, statement: Statement, seconds: float, scope: Scope, session: Session
    ) -> Sequence[Cells] | None:
        """None if it takes longer than that, or than the keystroke has left."""
        deadline = count_deadline(scope.deadline, seconds)
        if deadline <= time.monotonic():
            return None
        await session.stop_at(deadline)
        try:
            # A distant database's refusal would arrive too late for the page to get out.
            async with until(count_deadline(scope.deadline, NEVER)):
                return await session.fetch(statement)
        except Exception as error:
            if isinstance(self._rows.database.failure(error), Timeout):
                return None
            raise

    def log_any_overrun(self) -> None:
        """Once, and only for rows that no copy will answer for."""
        if self._overruns and not self._has_logged:
            self._has_logged = True
            log.warning(
                'source "%s" is too large to match words live, so it often matches only prefixes; '
                "add `index: true`, or `match: prefix`",
                self._rows.definition.name,
            )


async def _first_rows(
    statements: Statements, typed: str, selected: Rows, session: Session
) -> Sequence[Cells]:
    leading = statements.leading_page(typed, selected)
    if leading and len(rows := await session.fetch(leading)) > PAGE_SIZE:
        return rows
    return await session.fetch(statements.page(typed, selected))


def _without_total(rows: Sequence[Cells], is_all: bool) -> Answer:
    page = page_of([Item(*row) for row in rows])
    return page if is_all else Answer(page.items, None, page.has_more)
