"""`table` and `query`: asks the database on each keystroke."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from mcp_typeahead.completion.meanings import Candidates, Meaning, NamedRow
from mcp_typeahead.completion.sampled import near_among_suggestions
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.completion.source import Source, Values
from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.search.answer import Answer, Item
from mcp_typeahead.search.text.fold import fold

from .live.dialect import Cells, Session, Statement
from .live.pool import COMMAND_TIMEOUT, Work
from .live.selection import Rows, Selection
from .live.statements import MOST_NAMED_ROWS, Statements
from .live_pages import LivePages
from .rows import DatabaseRows

T = TypeVar("T")


class LiveSource(Source):
    def __init__(self, rows: DatabaseRows) -> None:
        self._rows = rows
        self.pages = LivePages(rows)
        self._statements: Statements | None = None
        self._describing: asyncio.Future[SourceFailure | None] | None = None
        self._tasks = BackgroundTasks(f'source "{rows.definition.name}"')
        self._has_started = False

    def start(self) -> None:
        if not self._has_started:
            self._has_started = True
            self._tasks.start(self._warm_up())

    async def close(self) -> None:
        await self._tasks.cancel()
        self._has_started, self._describing = False, None

    async def suggest(self, text: str, scope: Scope) -> Answer:
        async def work(session: Session) -> Answer:
            return await self.pages.page(await self.statements(session), text, scope, session)

        return await self._run(work, scope)

    async def near(self, text: str, scope: Scope) -> Answer:
        return await near_among_suggestions(self, text, scope)

    async def resolve(self, texts: Sequence[str], scope: Scope) -> list[Meaning]:
        """Values are looked up first, as that is quick on any table."""
        if not (scope.checks_titles and self._rows.definition.spec.title):
            meanings = (await self.verify(scope, texts)).meanings(texts, scope)
            if all(each.is_exact for each in meanings):
                return meanings
        named = await self.verify(scope, texts, (), [text.strip() for text in texts])
        return named.meanings(texts, scope)

    async def verify(
        self,
        scope: Scope,
        values: Sequence[str],
        names: Sequence[str] = (),
        spellings: Sequence[str] = (),
    ) -> Candidates:
        folds = sorted(set(filter(None, map(fold, spellings))))

        async def work(session: Session) -> Candidates:
            statements = await self.statements(session)
            if (selected := await statements.selection.narrowed(scope, session)) is None:
                return Candidates()
            statement = await statements.named_rows(session, selected, values, names, folds)
            found = await session.fetch(statement) if statement.sql else ()
            rows = [
                NamedRow(Item(*row[:3]), tuple(filter(None, row[3:]))) for row in found if row[0]
            ]
            kind = statements.selection.value.kind
            return Candidates(rows, kind, is_whole=len(found) <= MOST_NAMED_ROWS)

        return await self._run(work, scope)

    async def values(self, scope: Scope) -> Values:
        found = await self.fetch(Statements.all_values, scope)
        return Values([value for (value,) in found], self._rows.key_kinds()[None])

    async def statements(self, session: Session) -> Statements:
        self._statements = self._statements or await self._rows.statements(session)
        return self._statements

    async def selection(self, session: Session) -> Selection:
        return (await self.statements(session)).selection

    async def fetch(
        self, statement: Callable[[Statements, Rows], Statement], scope: Scope
    ) -> Sequence[Cells]:
        """Nothing if a parent cannot be any row's."""

        async def work(session: Session) -> Sequence[Cells]:
            statements = await self.statements(session)
            selected = await statements.selection.narrowed(scope, session)
            return await session.fetch(statement(statements, selected)) if selected else ()

        return await self._run(work, scope)

    async def _run(self, work: Work[T], scope: Scope) -> T:
        await self._described()
        try:
            return await self._rows.database.run(work, scope.deadline, self._rows.definition.name)
        except SourceFailure as failure:
            if not isinstance(failure, Timeout):
                self._statements = None  # the table may have changed
            raise

    async def _warm_up(self) -> None:
        async with self._rows.database.warming:
            with suppress(SourceFailure):  # the first request will meet it, and report it
                await self._described()

    async def _described(self) -> None:
        """Wait for the columns. They are asked for in a task that outlives the request."""
        if self._statements:
            return
        if self._describing is None or self._describing.done():
            self._describing = asyncio.get_running_loop().create_future()
            self._tasks.start(self._describe(self._describing))
        if failure := await asyncio.shield(self._describing):
            raise failure.with_traceback(None)

    async def _describe(self, outcome: asyncio.Future[SourceFailure | None]) -> None:
        definition, failure = self._rows.definition, None
        seconds = max(COMMAND_TIMEOUT, definition.spec.timeout)
        try:
            await self._rows.database.run_within(self.statements, seconds, definition.name)
        except SourceFailure as error:
            failure = error
        finally:
            outcome.set_result(failure)
