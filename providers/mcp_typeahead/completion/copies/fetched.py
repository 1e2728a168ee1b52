"""Copies that a request waits for, since the origin can only list its rows. One for each scope."""

from functools import partial
from typing import NamedTuple

from mcp_typeahead.completion.origin import Origin
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.concurrency.threads import Threads
from mcp_typeahead.search.build.memory import index_of
from mcp_typeahead.search.index import Index
from mcp_typeahead.search.storage.layout import Layout

from .copied_rows import CopiedRows
from .copy import Copy
from .readings import Readings


class _List(NamedTuple):
    rows: Index
    is_whole: bool

    @property
    def size(self) -> int:
        return self.rows.size


class FetchedCopies(Copy):
    def __init__(self, origin: Origin, layout: Layout, seconds: float) -> None:
        self._origin = origin
        self._layout = layout
        self._lists = Readings[_List](seconds)
        self._threads = Threads(2)  # so that one large list does not hold up the small ones

    async def kept(self, scope: Scope, patience: float = 0) -> CopiedRows:
        key = self._origin.key_of(scope)
        index, is_whole = await self._lists.result(key, partial(self._fetch, scope), scope)
        return CopiedRows(index, scope, is_current=not scope.may_be_old, is_whole=is_whole)

    async def current(self, scope: Scope) -> CopiedRows:
        return await self.kept(scope)  # for such a scope, it fetches the list again

    async def wait(self) -> None:
        await self._lists.wait()

    def forget(self) -> None:
        self._lists.forget()

    async def close(self) -> None:
        await self._lists.close()

    async def _fetch(self, scope: Scope) -> _List:
        rows, cut_by = await self._origin.rows(scope)
        index = await self._threads.run(partial(index_of, rows, self._layout))
        return _List(index, is_whole=cut_by is None)
