"""A host's lists of prompts, resources and tools, kept for each caller until they change or age."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import NamedTuple

from cachetools import TTLCache
from mcp import MCPError
from mcp_types import INTERNAL_ERROR, METHOD_NOT_FOUND

from mcp_typeahead.background import BackgroundTasks
from mcp_typeahead.completion.deadline import until
from mcp_typeahead.completion.errors import Timeout
from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.server.wire import Json

MAX_PAGES = 1000
LONGEST_LISTING = 10.0  # seconds; a listing goes on after the request that began it has given up
_MOST_KEPT = 256

Entries = dict[str, Json]  # by name
AskPage = Callable[[Json], Awaitable[Json]]


class Listing(NamedTuple):
    entries: str  # the key of the result that holds the entries
    name: str  # the key of an entry that names it
    kind: RefKind

    def entries_in(self, page: Json) -> Entries:
        listed = page.get(self.entries) or []
        if not isinstance(listed, list):
            raise MCPError(INTERNAL_ERROR, f'the host\'s "{self.entries}" is not a list')
        named = (e for e in listed if isinstance(e, dict) and isinstance(e.get(self.name), str))
        return {entry[self.name]: entry for entry in named}


LISTINGS = {
    "prompts/list": Listing("prompts", "name", RefKind.PROMPT),
    "resources/templates/list": Listing("resourceTemplates", "uriTemplate", RefKind.RESOURCE),
    "resources/list": Listing("resources", "uri", RefKind.RESOURCE),
    "tools/list": Listing("tools", "name", RefKind.TOOL),
}


class HostLists:
    def __init__(self, max_age: float, on_listed: Callable[[str, Entries], None]) -> None:
        self._kept: TTLCache[Hashable, asyncio.Future[Entries | MCPError]] = TTLCache(
            _MOST_KEPT, max_age
        )
        self._on_listed = on_listed
        self._tasks = BackgroundTasks("the host's lists")

    async def entries(self, method: str, whose: Hashable, ask: AskPage, timeout: float) -> Entries:
        """Raises `MCPError`."""
        key = method, whose
        if (listing := self._kept.get(key)) is None or listing.cancelled():
            listing = self._kept[key] = asyncio.get_running_loop().create_future()
            self._tasks.start(self._fill(listing, key, ask))
        if not listing.done():
            await asyncio.wait([listing], timeout=timeout)
        found = listing.result() if listing.done() and not listing.cancelled() else _late(method)
        if isinstance(found, MCPError):
            raise MCPError.from_error_data(found.error)
        return found

    def keep(self, method: str, whose: Hashable, entries: Entries) -> None:
        """For a whole list that the client has asked for itself."""
        self._kept[method, whose] = kept = asyncio.get_running_loop().create_future()
        kept.set_result(entries)
        self._on_listed(method, entries)

    def forget(self) -> None:
        self._kept.clear()

    async def close(self) -> None:
        self.forget()
        await self._tasks.cancel()

    async def _fill(
        self, listing: asyncio.Future[Entries | MCPError], key: tuple[str, Hashable], ask: AskPage
    ) -> None:
        method = key[0]
        try:
            async with until(time.monotonic() + LONGEST_LISTING):
                entries = await _all_pages(LISTINGS[method], ask)
            listing.set_result(entries)
            self._on_listed(method, entries)
        except (MCPError, Timeout) as error:
            listing.set_result(error if isinstance(error, MCPError) else _late(method))
            self._kept.pop(key, None)
        finally:
            listing.cancel()  # if nothing above has settled it


async def _all_pages(listing: Listing, ask: AskPage) -> Entries:
    entries: Entries = {}
    cursors: list[object] = []
    for _ in range(MAX_PAGES):
        try:
            page = await ask({"cursor": cursors[-1]} if cursors else {})
        except MCPError as error:
            if error.code != METHOD_NOT_FOUND:
                raise
            break
        entries |= listing.entries_in(page)
        # An empty cursor is a cursor. One that comes again would lead in a circle.
        if (cursor := page.get("nextCursor")) is None or cursor in cursors:
            break
        cursors.append(cursor)
    return entries


def _late(method: str) -> MCPError:
    return MCPError(INTERNAL_ERROR, f"the host did not answer {method} in time")
