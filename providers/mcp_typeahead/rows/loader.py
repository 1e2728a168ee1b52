"""`loader`: a user's function that is called once and yields all the rows."""

import asyncio
import inspect
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator, Mapping
from typing import Any

from mcp_typeahead.completion.answer import Answer
from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.deadline import until
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.completion.query import Query
from mcp_typeahead.index.builder import RowSink
from mcp_typeahead.index.layout import Layout
from mcp_typeahead.index.reader import Index
from mcp_typeahead.user_code.functions import user_code_failure
from mcp_typeahead.user_code.objects import plain
from mcp_typeahead.user_code.threads import in_daemon_thread

from .records import BadRecord, RowMaker

RETRY_SECONDS = 5.0
_BATCH = 1000


class LoaderSource:
    def __init__(self, function: Callable[[], Any], columns: Columns, layout: Layout) -> None:
        self._function = function
        self._columns = columns
        self._layout = layout
        self._loading: asyncio.Future[Index] | None = None
        self.index: Index | None = None

    def start(self) -> None:
        if self._loading is None:
            self._loop = asyncio.get_running_loop()
            self._loading = in_daemon_thread(lambda: Index.in_memory(self._layout, self._feed))
            self._loading.add_done_callback(self._loaded)

    async def ready(self) -> None:
        self.start()
        assert self._loading
        self.index = await asyncio.shield(self._loading)

    async def close(self) -> None:
        if self.index:
            await self.index.close()

    async def answer(self, query: Query) -> Answer:
        if self.index is None:
            async with until(query.deadline):
                await self.ready()
        assert self.index
        return await self.index.answer(query)

    def _loaded(self, loading: asyncio.Future[Index]) -> None:
        if loading.exception():  # what it reads may be down for now
            self._loop.call_later(RETRY_SECONDS, setattr, self, "_loading", None)
        else:
            self.index = loading.result()

    def _feed(self, sink: RowSink) -> None:
        records = map(_named_cells, self._records())
        try:
            sink(RowMaker(self._columns).rows(enumerate(records, 1), again=list))
        except BadRecord as bad:
            raise SourceFailure(
                f"record {bad.number} of the loader: {bad}", detail=bad.detail
            ) from None
        except SourceFailure:
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001 (the user's code)
            raise user_code_failure("the loader", error) from None

    def _records(self) -> Iterator[Any]:
        """Runs in the thread. Async code goes back to the event loop, where its clients live."""
        result = self._function()
        if inspect.iscoroutine(result):
            result = asyncio.run_coroutine_threadsafe(result, self._loop).result()
        if isinstance(result, str | Mapping | None):
            raise SourceFailure(
                f"the loader returned a {type(result).__name__}; yield one mapping a row"
            )
        if not isinstance(result, AsyncIterable):
            yield from result
            return
        stream = aiter(result)
        while batch := asyncio.run_coroutine_threadsafe(_next_batch(stream), self._loop).result():
            yield from batch


def _named_cells(record: Any) -> Any:
    record = plain(record)
    if isinstance(record, tuple | list):
        raise SourceFailure("the loader gave cells without names; yield one mapping a row")
    return record


async def _next_batch(stream: AsyncIterator[Any]) -> list[Any]:
    batch = []
    async for record in stream:
        batch.append(record)
        if len(batch) == _BATCH:
            break
    return batch
