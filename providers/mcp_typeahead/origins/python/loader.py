"""`loader`: a user's function that yields all the rows."""

import inspect
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.origin import Origin
from mcp_typeahead.concurrency.threads import on_calling_loop
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.records.row_maker import BadRecord, RowMaker
from mcp_typeahead.search.rows import Row

from .functions import user_code_failure
from .objects import plain

_BATCH = 1000


@dataclass(frozen=True)
class LoaderRows(Origin):
    function: Callable[[], Any]
    columns: Columns
    passes_kept_values = True

    async def describe(self) -> Columns:
        return self.columns  # only calling the function would tell more

    def stream(self) -> Iterator[Row]:
        records = map(_named_cells, self._records())
        try:
            yield from RowMaker(self.columns).rows(enumerate(records, 1), again=list)
        except BadRecord as bad:
            problem = f"record {bad.number} of the loader: {bad}"
            raise SourceFailure(problem, detail=bad.detail) from None
        except SourceFailure:
            raise
        except (Exception, SystemExit) as error:  # noqa: BLE001 (the user's code)
            raise user_code_failure("the loader", error) from None

    def _records(self) -> Iterator[Any]:
        """Async code runs on the server's event loop, which its connections belong to."""
        result = self.function()
        if inspect.iscoroutine(result):
            result = on_calling_loop(result)
        if isinstance(result, str | Mapping | None):
            returned = type(result).__name__
            raise SourceFailure(f"the loader returned a {returned}; yield one mapping a row")
        if not isinstance(result, AsyncIterable):
            yield from result
            return
        stream = aiter(result)
        while batch := on_calling_loop(_next_batch(stream)):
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
