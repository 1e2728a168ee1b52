"""A host's lists of prompts, resources and tools, kept for each caller until they change or age."""

import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from typing import NamedTuple, assert_never

from async_lru import alru_cache
from mcp import MCPError
from mcp_types import INTERNAL_ERROR, METHOD_NOT_FOUND

from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.errors import Timeout
from mcp_typeahead.project.project import Project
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


def list_method(ref: Ref) -> str:
    match ref.kind:
        case RefKind.PROMPT:
            return "prompts/list"
        case RefKind.RESOURCE:
            return "resources/templates/list" if ref.arguments else "resources/list"
        case RefKind.TOOL:
            return "tools/list"
        case _:
            assert_never(ref.kind)


def refs_in(project: Project, method: str) -> list[Ref]:
    return [ref for ref in project.catalog.refs.values() if list_method(ref) == method]


class HostLists:
    def __init__(self, max_age: float, on_listed: Callable[[str, Entries], None]) -> None:
        self._cached = alru_cache(_MOST_KEPT, ttl=max_age, key=lambda *asked: asked[:2])
        self._listing = self._cached(self._list)
        self._on_listed = on_listed
        self._tasks = BackgroundTasks("the host's lists")

    async def entries(self, method: str, whose: Hashable, ask: AskPage, timeout: float) -> Entries:
        """Raises `MCPError`."""
        if not self._listing.cache_contains(method, whose):
            self._tasks.start(self._keep_waiting(method, whose, ask))
        return await in_time(self._listing(method, whose, ask), timeout, method)

    async def keep(self, method: str, whose: Hashable, page: Json) -> None:
        """For a whole list that the client has asked for itself."""

        async def ask(_: Json) -> Json:
            return page

        self._listing.cache_invalidate(method, whose)
        await self._listing(method, whose, ask)

    def forget(self) -> None:
        self._listing.cache_clear()

    async def close(self) -> None:
        self.forget()
        self._listing = self._cached(self._list)  # the host may start again, on another loop
        await self._tasks.cancel()

    async def _keep_waiting(self, method: str, whose: Hashable, ask: AskPage) -> None:
        """Keeps a slow listing going: the cache cancels one that nobody waits for."""
        with suppress(MCPError):
            await self._listing(method, whose, ask)

    async def _list(self, method: str, whose: Hashable, ask: AskPage) -> Entries:
        entries = await in_time(all_pages(LISTINGS[method], ask), LONGEST_LISTING, method)
        self._on_listed(method, entries)
        return entries


async def all_pages(listing: Listing, ask: AskPage) -> Entries:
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


async def in_time(asking: Awaitable[Json], seconds: float, method: str) -> Json:
    try:
        async with until(time.monotonic() + seconds):
            return await asking
    except Timeout:
        raise MCPError(INTERNAL_ERROR, f"the host did not answer {method} in time") from None
