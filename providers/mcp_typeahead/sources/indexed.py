"""Sources that answer from an index file: SQL with `index`, and large files."""

import asyncio
from contextlib import suppress

from mcp_typeahead.completion.answer import Answer
from mcp_typeahead.completion.deadline import until
from mcp_typeahead.completion.errors import IndexBuilding, Timeout
from mcp_typeahead.completion.query import Query, Source
from mcp_typeahead.index.reader import Damaged, Index
from mcp_typeahead.index.refresher import IndexRefresher
from mcp_typeahead.observability import telemetry


class IndexedSource:
    """Until there is an index, `live` answers. Without `live`, a question waits for the index."""

    def __init__(
        self, name: str, refresher: IndexRefresher, live: Source | None, builds: bool
    ) -> None:
        self.refresher = refresher
        self._name = name
        self._live = live
        self._builds = builds
        self._live_is_too_slow = False
        self._has_looked = asyncio.Event()  # for a file from an earlier run
        self._keeping: asyncio.Task[None] | None = None

    @property
    def index(self) -> Index | None:
        return self.refresher.index

    def start(self) -> None:
        if self._keeping is None:
            self._keeping = asyncio.create_task(self._keep())
            telemetry.INDEX_AGES[self._name] = self._age

    async def ready(self) -> None:
        """Return when a question would not have to wait, or raise what it would raise."""
        self.start()
        await self._has_looked.wait()
        if self._live is None and self.index is None:
            await self.refresher.has_tried.wait()
            if self.index is None and self.refresher.failure:
                raise self.refresher.failure.with_traceback(None)

    async def close(self) -> None:
        if self._keeping:
            self._keeping.cancel()
            with suppress(asyncio.CancelledError):
                await self._keeping
        if telemetry.INDEX_AGES.get(self._name) == self._age:
            del telemetry.INDEX_AGES[self._name]
        await self.refresher.close()

    async def answer(self, query: Query) -> Answer:
        if self.index is None:
            async with until(query.deadline):
                await self.ready()
        if index := self.index:
            self._live_is_too_slow = False
            try:
                return await index.answer(query)
            except Damaged:
                self.refresher.discard(index)
                return await self.answer(query)
        return await self._answer_live(query)

    async def _answer_live(self, query: Query) -> Answer:
        is_building = self._builds and self.refresher.failure is None
        if self._live is None or (self._live_is_too_slow and is_building):
            raise IndexBuilding("too slow to answer live; waiting for its index to be built")
        try:
            return await self._live.answer(query)
        except Timeout:
            self._live_is_too_slow = True
            raise

    async def _keep(self) -> None:
        await self.refresher.open_newest()
        self._has_looked.set()
        if self._builds:
            await self.refresher.keep_fresh()

    def _age(self) -> float | None:
        return self.refresher.index_file.age if self.refresher.index_file else None
