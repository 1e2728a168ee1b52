"""Copies that a request waits for, since the origin can only list its rows. One for each scope."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from mcp_typeahead.completion.origin import Origin, Pages
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.concurrency.threads import Threads
from mcp_typeahead.search.build.memory import index_of
from mcp_typeahead.search.storage.layout import Layout

from .copied_rows import CopiedRows
from .copy import Copy
from .fetches import Fetches

if TYPE_CHECKING:  # NumPy is loaded with the first index
    from mcp_typeahead.search.index import Index

_SECONDS_UNTIL_HUNG = 2  # without a new page; a retry then asks again, beside the late fetch


class _List(NamedTuple):
    rows: "Index"
    is_whole: bool
    pages: Pages | None

    @property
    def size(self) -> int:
        return self.rows.size + (self.pages.size if self.pages else 0)

    async def still_has(self, values: Sequence[str], scope: Scope) -> bool:
        return self.pages is not None and await self.pages.still_has(values, scope)


class FetchedCopies(Copy):
    def __init__(self, origin: Origin, layout: Layout, seconds: float) -> None:
        self._origin = origin
        self._layout = layout
        self._lists = Fetches[_List](seconds, _SECONDS_UNTIL_HUNG, _List.still_has)
        self._threads = Threads(4, each=2)  # so that large lists do not hold up the others

    async def kept(self, scope: Scope, patience: float = 0) -> CopiedRows:
        key = self._origin.key_of(scope)
        index, is_whole, _ = await self._lists.result(key, partial(self._fetch, scope), scope)
        return CopiedRows(index, scope, is_current=not scope.may_be_old, is_whole=is_whole)

    async def current(self, scope: Scope) -> CopiedRows:
        return await self.kept(scope)  # for such a scope, it fetches the list again

    async def wait(self) -> None:
        await self._lists.wait()

    def forget(self, values: Collection[str]) -> None:
        self._lists.forget(values)

    async def close(self) -> None:
        await self._lists.close()

    async def _fetch(self, scope: Scope) -> _List:
        rows, cut_by, pages = await self._origin.rows(scope)
        index = await self._threads.run(partial(index_of, rows, self._layout), scope.caller.key)
        return _List(index, is_whole=cut_by is None, pages=pages)
