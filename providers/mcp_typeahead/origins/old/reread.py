"""Files and loaders can only be read whole. To verify their copy is to read them again."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from mcp_typeahead.completion.copies.refresher import IndexRefresher
from mcp_typeahead.completion.meanings import Meaning
from mcp_typeahead.completion.resolver import SECONDS_TO_VERIFY
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.completion.source import Goal, Job, Relay, Source
from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.versions import SECONDS_TO_SETTLE

from .indexed import IndexedSource

T = TypeVar("T")

_SECONDS_A_KEYSTROKE_WAITS = 0.3


class FileSource(IndexedSource):
    """Reads a changed file again. Until that succeeds, it suggests the rows that it had."""

    async def ready(self) -> None:
        await super().ready()
        await self._catch_up()

    async def relay(self, goal: Goal, job: Job[T], scope: Scope) -> T:
        if self._refresher.index and not self._refresher.is_current:
            with suppress(SourceFailure):
                async with until(time.monotonic() + _SECONDS_A_KEYSTROKE_WAITS):
                    await self._catch_up()
        return await super().relay(goal, job, scope)

    async def _catch_up(self) -> None:
        self.start()
        while not self._refresher.is_current:
            if self._refresher.store.rows.version() is None:  # it may be half written
                await asyncio.sleep(SECONDS_TO_SETTLE)
            else:
                await self._refresher.read_again(time.time_ns())


class VerifiedFile(Relay):
    """Answers from the file as it is now, or not at all."""

    def __init__(self, file: FileSource) -> None:
        self._file = file

    async def relay(self, goal: Goal, job: Job[T], scope: Scope) -> T:
        async with until(time.monotonic() + SECONDS_TO_VERIFY):
            await self._file.ready()
        return await job(self._file)


class VerifiedLoader(Relay):
    """Calls the loader again, once for each request."""

    def __init__(self, copy: Source, refresher: IndexRefresher) -> None:
        self._copy = copy
        self._refresher = refresher

    async def resolve(self, texts: Sequence[str], scope: Scope) -> list[Meaning]:
        """An exact value passes without a call, since nothing is rewritten or refused."""
        if not (scope.is_per_caller or self._refresher.has_expired):
            meanings = await self._copy.resolve(texts, scope)
            if all(each.is_exact for each in meanings):
                return meanings
        return await super().resolve(texts, scope)

    async def relay(self, goal: Goal, job: Job[T], scope: Scope) -> T:
        await self._copy.ready()
        async with until(time.monotonic() + SECONDS_TO_VERIFY):
            await self._refresher.read_again(scope.began_ns)
        return await job(self._copy)
