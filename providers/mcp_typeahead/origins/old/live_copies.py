"""Live SQL with all of `smart`. A copy in memory proposes, and the database decides on each keystroke.

The copy has the rows under one scope's parents, and a digest of them that the database made. While
the database gives the same digest, the copy's answer is the database's. Otherwise the database
matches words by itself, and confirms what only the copy has found.
"""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from mcp_typeahead.completion.copies.scoped import MAX_CHARACTERS, MAX_ROWS, Copies, index_of
from mcp_typeahead.completion.meanings import Found, Meaning, Unknown
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.completion.source import Job, Source, Values
from mcp_typeahead.concurrency.deadline import NEVER, count_deadline, halfway_to, until
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.origins.sql.live.copying import Copying
from mcp_typeahead.origins.sql.live.pool import COMMAND_TIMEOUT
from mcp_typeahead.origins.sql.live_origin import LiveSource
from mcp_typeahead.origins.sql.rows import DatabaseRows, rows_in
from mcp_typeahead.search.answer import PAGE_SIZE, Answer
from mcp_typeahead.search.index import Index
from mcp_typeahead.search.storage.layout import Layout
from mcp_typeahead.search.text.tiers import Match

_SECONDS_TO_KEEP = 60
# Rows that change all the time are copied again after a pause, so that copying stays a small cost.
_PAUSE_FOR_A_SECOND_OF_WORK = 10
_LONGEST_PAUSE = 20


@dataclass
class _Copy:
    index: Index | None = None  # None if there are too many rows, or they cannot be read
    digest: object = None
    version: str | None = None  # of the database's file, if that proves the rows unchanged
    may_be_current: bool = False
    next_copy_at: float = NEVER
    is_slow: bool = False  # a keystroke has no time for a digest and then a page

    @property
    def size(self) -> int:
        return self.index.size if self.index else 10_000


class CopiedLiveSource(Source):
    def __init__(self, live: LiveSource, rows: DatabaseRows) -> None:
        self._live = live
        self._rows = rows
        self._spec = spec = rows.definition.spec
        searched = len(rows.definition.columns.searched)
        self._layout = Layout(rows.definition.matching, (), len(spec.aliases), searched)
        self._copies = Copies[_Copy](f'source "{rows.definition.name}"', _SECONDS_TO_KEEP)

    def start(self) -> None:
        self._live.start()

    async def close(self) -> None:
        await self._copies.close()

    async def wait(self) -> None:
        """For the copies that are being made. Each of them has a deadline."""
        await self._copies.wait()

    async def is_too_large(self, scope: Scope) -> bool:
        size = await self._live.fetch(lambda s, rows: Copying(s, rows, MAX_ROWS).size(), scope)
        return any(rows > MAX_ROWS or (length or 0) > MAX_CHARACTERS for rows, length in size)

    async def suggest(self, text: str, scope: Scope) -> Answer:
        if not (self._spec.match is Match.SMART or self._spec.typos):
            return await self._live.suggest(text, scope)
        return await self._page(text, lambda source: source.suggest(text, scope), scope)

    async def near(self, text: str, scope: Scope) -> Answer:
        found = await self._page(text, lambda source: source.near(text, scope), scope)
        copy = self._copies.get(_key(scope))
        return (
            found if found.values or (copy and copy.index) else await self._live.near(text, scope)
        )

    async def resolve(self, texts: Sequence[str], scope: Scope) -> list[Meaning]:
        """Only a copy can ignore punctuation, and only a current one proves a name unique."""
        meanings = await self._live.resolve(texts, scope)
        if self._spec.match is Match.SMART and any(isinstance(m, Unknown) for m in meanings):
            copy = await self._current(scope)
            if not copy and await self._newest(scope, halfway_to(scope.deadline), at_once=True):
                copy = await self._current(scope)
            if copy and copy.index:
                loose = await copy.index.view.resolve(texts, scope)
                kind = self._rows.key_kinds()[None]
                loose = [replace(m, kind=kind) if isinstance(m, Found) else m for m in loose]
                return [
                    b if isinstance(a, Unknown) else a for a, b in zip(meanings, loose, strict=True)
                ]
        return meanings

    async def values(self, scope: Scope) -> Values:
        return await self._live.values(scope)

    async def _page(self, text: str, job: Job[Answer], scope: Scope) -> Answer:
        before, found = self._copies.get(_key(scope)), None
        if before and before.is_slow:
            copy, found = await asyncio.gather(
                self._current(scope), self._live.suggest(text, scope)
            )
        else:
            copy = await self._current(scope)
        if copy and copy.index:
            return await job(copy.index.view)
        if found is None:
            found = await self._live.suggest(text, scope)
        patience = (
            halfway_to(scope.deadline) if found.values else count_deadline(scope.deadline, NEVER)
        )
        if (copy := await self._newest(scope, patience)) is None or not copy.index:
            if copy and not self._spec.index:
                self._live.pages.log_any_overrun()
            is_narrow = copy is None or bool(self._spec.index)
            return Answer(found.items, found.total, found.has_more, is_narrow=is_narrow)
        with suppress(Timeout):
            async with until(count_deadline(scope.deadline, NEVER)):
                proposed = await job(copy.index.view)
                if copy is not before and await self._current(scope):
                    return proposed
                return (
                    found if found.has_more else await self._with_confirmed(found, proposed, scope)
                )
        return Answer(found.items, None, found.has_more, is_narrow=True)

    async def _with_confirmed(self, found: Answer, proposed: Answer, scope: Scope) -> Answer:
        """A row that has changed since the copy may not match any more, so it is left out."""
        matched = set(found.values)
        others = [item for item in proposed.items if item.value not in matched]
        rows = (
            (await self._live.verify(scope, [item.value for item in others])).rows if others else ()
        )
        now = {row.item[:2]: row.item for row in rows}
        items = [*found.items, *(now[item[:2]] for item in others if item[:2] in now)]
        has_more = proposed.has_more or len(items) > PAGE_SIZE
        is_counted = found.total is not None and not has_more
        return Answer(items[:PAGE_SIZE], len(items) if is_counted else None, has_more)

    async def _current(self, scope: Scope) -> _Copy | None:
        """The scope's copy, if it has the rows as they are now."""
        copy = self._copies.get(key := _key(scope))
        if not (copy and copy.may_be_current):
            return None
        if copy.version is None or copy.version != self._rows.version():
            version = self._version(scope)
            if not await self._has_digest(copy, scope):
                copy.may_be_current = False
                return None
            copy.version = version
        self._copies.keep(key, copy)
        return copy

    async def _has_digest(self, copy: _Copy, scope: Scope) -> bool:
        """A digest that has become slow leaves half of the time to the page, which an index may serve."""
        deadline = (
            count_deadline(scope.deadline, NEVER) if copy.is_slow else halfway_to(scope.deadline)
        )
        scope = replace(_whole(scope), deadline=deadline)
        try:
            found = await self._live.fetch(
                lambda s, rows: Copying(s, rows, MAX_ROWS).digest(), scope
            )
        except Timeout:
            return False
        return bool(found) and found[0][0] == copy.digest

    async def _newest(self, scope: Scope, patience: float, at_once: bool = False) -> _Copy | None:
        """Copies the rows again if that is due, and waits for it as long as it may."""
        copy = self._copies.get(key := _key(scope))
        if copy is None or time.monotonic() > copy.next_copy_at or (at_once and copy.index):
            with suppress(Timeout):
                async with until(patience):
                    await self._copies.fetch(key, partial(self._copied, scope))
        return self._copies.get(key)

    async def _copied(self, scope: Scope) -> _Copy:
        started, fetch = time.monotonic(), self._live.fetch
        scope = replace(_whole(scope), deadline=started + max(COMMAND_TIMEOUT, self._spec.timeout))
        try:
            async with until(scope.deadline):
                if await self.is_too_large(scope):
                    return _Copy()
                is_slow = time.monotonic() - started > self._spec.timeout / 3
                await self._rows.learn_if_view()
                version = self._version(scope)
                found = await fetch(
                    lambda s, rows: Copying(s, rows, MAX_ROWS).rows_and_digest(), scope
                )
            rows = rows_in(found, replace(self._rows.definition.columns, parents={}))
            index = await self._copies.threads.run(partial(index_of, rows, self._layout))
        except SourceFailure:  # a keystroke meets the same failure, or goes on without a copy
            return _Copy(next_copy_at=_after_a_pause(started))
        index.view.counts = bool(self._spec.count_timeout)
        digest = next((title for _, value, title, *_ in found if value is None), None)
        is_whole = len(found) <= MAX_ROWS + 1
        return _Copy(index, digest, version, is_whole, _after_a_pause(started), is_slow)

    def _version(self, scope: Scope) -> str | None:
        return None if scope.inherited else self._rows.version()


def _whole(scope: Scope) -> Scope:
    return replace(scope, without=(), checks_titles=False)


def _key(scope: Scope) -> object:
    return (_whole(scope) if scope.without or scope.checks_titles else scope).key


def _after_a_pause(started: float) -> float:
    now = time.monotonic()
    return now + min(_PAUSE_FOR_A_SECOND_OF_WORK * (now - started), _LONGEST_PAUSE)
