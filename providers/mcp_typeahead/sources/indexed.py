"""Sources that answer from an index file: SQL with `index`, and large files."""

import asyncio
from contextlib import suppress

from mcp_typeahead.core import telemetry
from mcp_typeahead.core.answer import Answer
from mcp_typeahead.core.deadline import until
from mcp_typeahead.core.errors import IndexBuilding, Timeout
from mcp_typeahead.core.source import Question, Source
from mcp_typeahead.index.keeper import IndexKeeper
from mcp_typeahead.index.reader import Damaged, Index


class IndexedSource:
    """Until there is an index, `live` answers. Without `live`, a question waits for the index."""

    def __init__(self, name: str, keeper: IndexKeeper, live: Source | None, builds: bool) -> None:
        self.keeper = keeper
        self._name = name
        self._live = live
        self._builds = builds
        self._live_is_too_slow = False
        self._has_looked = asyncio.Event()  # for a file from an earlier run
        self._keeping: asyncio.Task[None] | None = None

    @property
    def index(self) -> Index | None:
        return self.keeper.index

    def start(self) -> None:
        if self._keeping is None:
            self._keeping = asyncio.create_task(self._keep())
            telemetry.INDEX_AGES[self._name] = self._age

    async def ready(self) -> None:
        """Return when a question would not have to wait, or raise what it would raise."""
        self.start()
        await self._has_looked.wait()
        if self._live is None and self.index is None:
            await self.keeper.has_tried.wait()
            if self.index is None and self.keeper.failure:
                raise self.keeper.failure.with_traceback(None)

    async def close(self) -> None:
        if self._keeping:
            self._keeping.cancel()
            with suppress(asyncio.CancelledError):
                await self._keeping
        if telemetry.INDEX_AGES.get(self._name) == self._age:
            del telemetry.INDEX_AGES[self._name]
        await self.keeper.close()

    async def answer(self, question: Question) -> Answer:
        if self.index is None:
            async with until(question.deadline):
                await self.ready()
        if index := self.index:
            self._live_is_too_slow = False
            try:
                return await index.answer(question)
            except Damaged:
                self.keeper.discard(index)
                return await self.answer(question)
        return await self._answer_live(question)

    async def _answer_live(self, question: Question) -> Answer:
        is_building = self._builds and self.keeper.failure is None
        if self._live is None or (self._live_is_too_slow and is_building):
            raise IndexBuilding("too slow to answer live; waiting for its index to be built")
        try:
            return await self._live.answer(question)
        except Timeout:
            self._live_is_too_slow = True
            raise

    async def _keep(self) -> None:
        await self.keeper.open_newest()
        self._has_looked.set()
        if self._builds:
            await self.keeper.keep_fresh()

    def _age(self) -> float | None:
        return self.keeper.generation.age if self.keeper.generation else None
