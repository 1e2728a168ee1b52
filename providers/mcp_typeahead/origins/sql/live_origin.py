"""A table or query on a database that can match text by itself."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from cachetools import LRUCache

from mcp_typeahead.completion.copies.copy import MAX_CHARACTERS, MAX_ROWS
from mcp_typeahead.completion.origin import Rows, Size, Wanted
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.completion.session_settings import SettingValues
from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.concurrency.deadline import halfway_to, just_before, until
from mcp_typeahead.concurrency.shared_jobs import SharedJobs
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.errors import Overloaded, SourceFailure, Timeout
from mcp_typeahead.search.answer import PAGE_SIZE, Answer, Item, page_of
from mcp_typeahead.search.names import Candidates, NamedRow, Reach
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.spellings import common_start, has_one_fold

from .live import copying
from .live.dialect import Cells, Session, Statement
from .live.pool import COMMAND_TIMEOUT, Database
from .live.selection import Selected, Selection
from .live.statements import MOST_NAMED_ROWS, Statements
from .optional_statements import OptionalStatements
from .rows import DatabaseRows, rows_in

log = logging.getLogger("mcp_typeahead")

Ask = Callable[[Statements, Selected, Session], Awaitable[Sequence[Cells]]]
Write = Callable[[Statements, Selected], Statement]

_SECONDS_OF_SLOW_WORDS = 0.05


class LiveOrigin(DatabaseRows):
    can_search = True

    def __init__(self, definition: SourceDefinition, database: Database) -> None:
        super().__init__(definition, database)
        self._statements: Statements | None = None
        self._describing = SharedJobs[Statements]()
        self._optional = OptionalStatements()
        self._too_large = LRUCache[Hashable, bool](1024)  # the scopes with too many rows to copy
        self._warming: BackgroundTasks | None = None
        self._has_logged = False

    # A keystroke

    async def page(self, text: str, scope: Scope) -> Answer:
        """Under `smart`, the names that start with the text. They are counted if they fill it."""
        typed = self._typed(text)
        rows = await self._ask(partial(_first_rows, typed), scope)
        total = await self._count(typed, scope) if len(rows) > PAGE_SIZE else None
        return page_of([Item(*row) for row in rows], total)

    async def wider_page(self, text: str, scope: Scope, page: Answer) -> Answer:
        """Under `smart`, words in any order, and ties by title."""
        statements, typed = await self._described(scope.settings), self._typed(text)
        if statements.by_prefix is statements or not (typed or statements.orders_by_title):
            return page
        if page.has_more and not statements.orders_by_title:
            return page  # the best tiers fill it
        kind, rows = ("words", scope.key, bool(typed)), None
        if not (page.values and self._optional.was_slow(kind)):
            rows = await self._optional.result(
                kind,
                (typed, scope.without),
                partial(self._fetch_alone, lambda sql, selected: sql.page(typed, selected), scope),
                slow_after=_SECONDS_OF_SLOW_WORDS,
                wait_until=halfway_to(scope.deadline)
                if page.values
                else just_before(scope.deadline),
            )
        if self._optional.was_slow(kind) and scope.key in self._too_large:
            self._log_remedy()
        if rows is not None:
            return page_of([Item(*row) for row in rows], page.total if page.has_more else None)
        return page.uncounted() if typed else page

    async def _count(self, typed: str, scope: Scope) -> int | None:
        seconds, kind = self.definition.spec.count_timeout, ("count", scope.key, len(typed))
        if not seconds or self._optional.was_slow(kind):
            return None
        counted = await self._optional.result(
            kind,
            (typed, scope.without),
            partial(self._fetch_alone, lambda sql, rows: sql.by_prefix.count(typed, rows), scope),
            slow_after=2 * seconds,
            wait_until=min(time.monotonic() + seconds, just_before(scope.deadline)),
        )
        # A lower count means that rows were deleted since the page was read.
        return counted[0][0] if counted and counted[0][0] > PAGE_SIZE else None

    def _typed(self, text: str) -> str:
        typed = fold(text.lstrip())
        return " ".join(typed.split()) if self.definition.matching.is_smart else typed

    def _log_remedy(self) -> None:
        if not self._has_logged:
            self._has_logged = True
            log.warning(
                'source "%s" is too large to match words live, so it often matches only prefixes; '
                "add `index: true`, or `match: prefix`",
                self.definition.name,
            )

    # Values and names

    async def confirm(self, wanted: Wanted, scope: Scope) -> Candidates:
        folds = sorted(set(filter(None, map(fold, wanted.spellings))))

        async def ask(sql: Statements, selected: Selected, session: Session) -> Sequence[Cells]:
            statement = await sql.named_rows(session, selected, wanted.values, wanted.names, folds)
            return await session.fetch(statement) if statement.sql else ()

        return _as_candidates(await self._ask(ask, scope))

    async def named(self, texts: Sequence[str], reach: Reach, scope: Scope) -> list[Candidates]:
        if reach is Reach.LOOSE:
            return [await self._loosely_named(text, scope) for text in texts]
        spellings = [] if reach is Reach.VALUE else [text.strip() for text in texts]
        found = await self.confirm(Wanted(texts, (), spellings), scope)
        if reach is Reach.SPELLED:
            return [await self._with_other_spellings(found, text, scope) for text in texts]
        return [found] * len(texts)

    async def _with_other_spellings(self, found: Candidates, text: str, scope: Scope) -> Candidates:
        # Only a title or an alias can rival a value. Values often share their start, as `cus_…` do.
        is_a_value = any(row.item.value == text for row in found.rows)
        text = text.strip()
        if has_one_fold(text):
            return found

        def write(sql: Statements, selected: Selected) -> Statement:
            start = common_start(text)
            return sql.loosely_named_rows(
                fold(text), selected, start=start, by_value=not is_a_value
            )

        others = _as_candidates(await self._fetch(write, scope))
        return Candidates([*found.rows, *others.rows], found.is_whole and others.is_whole)

    async def _loosely_named(self, text: str, scope: Scope) -> Candidates:
        if text.isdecimal():  # beside a digit every mark counts, so a number has no other spelling
            return Candidates()

        def write(sql: Statements, selected: Selected) -> Statement:
            return sql.loosely_named_rows(fold(text.strip()), selected)

        if not scope.may_be_old:
            return _as_candidates(await self._fetch(write, scope))
        # This may read the whole table, and a keystroke can take its parent as it was typed.
        found = await self._optional.result(
            ("names", scope.key),
            text,
            partial(self._fetch_alone, write, scope),
            slow_after=self.definition.spec.timeout,
            wait_until=halfway_to(scope.deadline),
        )
        return _as_candidates(found or ())

    async def values(self, scope: Scope) -> Sequence[str]:
        return [value for (value,) in await self._fetch(Statements.all_values, scope)]

    # A copy of the rows under a scope

    async def size(self, scope: Scope) -> Size | None:
        found = await self._fetch(partial(copying.size, MAX_ROWS), scope, self.database.for_copies)
        size = Size(int(found[0][0]), int(found[0][1] or 0)) if found else Size(0, 0)
        if size.rows > MAX_ROWS or size.characters > MAX_CHARACTERS:
            self._too_large[scope.key] = True
            return None
        self._too_large.pop(scope.key, None)
        return size

    async def rows(self, scope: Scope) -> Rows:
        found = await self._fetch(partial(copying.rows, MAX_ROWS), scope, self.database.for_copies)
        cells = map(tuple, found)
        rows = list(rows_in(cells, replace(self.definition.columns, parents={})))
        return Rows(rows, "rows were added while it was read" if len(rows) > MAX_ROWS else None)

    async def too_long_value(self, scope: Scope) -> str | None:
        found = await self._fetch(partial(copying.too_long, MAX_ROWS), scope)
        return found[0][0] if found else None

    # Running statements

    def start(self) -> None:
        if self._warming is None:
            self._warming = BackgroundTasks(f'source "{self.definition.name}"')
            self._warming.start(self._warm_up())

    async def close(self) -> None:
        warming, self._warming = self._warming, None
        if warming:
            await warming.cancel()
        await asyncio.gather(self._describing.cancel(), self._optional.close(), super().close())

    async def selection(self, session: Session) -> Selection:
        """For another source's statement, in which this one is a subquery."""
        return (await self._statements_in(session)).selection

    async def _fetch_alone(self, write: Write, scope: Scope) -> Sequence[Cells]:
        """With a whole `timeout`, so that it is cancelled only if no keystroke could wait for it."""
        deadline = time.monotonic() + self.definition.spec.timeout
        async with until(deadline):
            return await self._fetch(write, replace(scope, deadline=deadline))

    async def _fetch(
        self, write: Write, scope: Scope, database: Database | None = None
    ) -> Sequence[Cells]:
        async def ask(sql: Statements, selected: Selected, session: Session) -> Sequence[Cells]:
            return await session.fetch(write(sql, selected))

        return await self._ask(ask, scope, database)

    async def _ask(
        self, ask: Ask, scope: Scope, database: Database | None = None
    ) -> Sequence[Cells]:
        """Gives no rows if a parent cannot be any row's."""

        async def work(session: Session) -> Sequence[Cells]:
            statements = await self._statements_in(session)
            selected = await statements.selection.narrowed(scope, session)
            return await ask(statements, selected, session) if selected else ()

        await self._described(scope.settings)
        database = database or self.database
        try:
            return await database.run(work, scope.deadline, self.definition.name, scope.settings)
        except SourceFailure as failure:
            if not isinstance(failure, Timeout | Overloaded):
                self._statements = None  # the table may have changed
            raise

    async def _described(self, settings: SettingValues | None) -> Statements:
        """The columns are asked for in a job that outlives the request.

        It has the caller's settings, since the role that logs in may have no rights of its own.
        """
        return self._statements or await self._describing.run(
            settings, partial(self._describe_now, settings)
        )

    async def _describe_now(self, settings: SettingValues | None) -> Statements:
        seconds = max(COMMAND_TIMEOUT, self.definition.spec.timeout)
        return await self.database.run_within(
            self._statements_in, seconds, self.definition.name, settings
        )

    async def _statements_in(self, session: Session) -> Statements:
        self._statements = self._statements or await self.statements(session)
        return self._statements

    async def _warm_up(self) -> None:
        session = self.database.address.session
        if session.has_rights_of_caller:
            return  # only a caller can reach the table
        async with self.database.warming:
            with suppress(SourceFailure):  # the first request will meet it, and report it
                await self._described(session.constants)


async def _first_rows(
    typed: str, statements: Statements, selected: Selected, session: Session
) -> Sequence[Cells]:
    leading = statements.by_prefix.leading_page(typed, selected)
    if leading and len(rows := await session.fetch(leading)) > PAGE_SIZE:
        return rows
    return await session.fetch(statements.by_prefix.page(typed, selected))


def _as_candidates(found: Sequence[Cells]) -> Candidates:
    rows = [NamedRow(Item(*row[:3]), tuple(filter(None, row[3:]))) for row in found if row[0]]
    return Candidates(rows, is_whole=len(found) <= MOST_NAMED_ROWS)
