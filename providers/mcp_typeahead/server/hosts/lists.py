"""A host's lists of prompts, resources and tools, kept for each caller until they change or age."""

import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, assert_never

from cachetools import TTLCache
from mcp import MCPError
from mcp_types import INTERNAL_ERROR, METHOD_NOT_FOUND

from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.concurrency.shared_jobs import SharedJobs, Work
from mcp_typeahead.errors import Timeout
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.wire import Json

MAX_PAGES = 1000
LONGEST_LISTING = 10.0  # seconds; a listing goes on after the request that began it has given up
_MOST_KEPT = 256

Entries = dict[str, Json]  # by name
ListKey = tuple[str, Hashable]  # the method, and whose list it is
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
        self._kept: TTLCache[ListKey, Entries] = TTLCache(_MOST_KEPT, max_age)
        self._listings = SharedJobs[Entries](outlive_waiters=False)
        self._waiting = BackgroundTasks("the host's lists")
        self._on_listed = on_listed

    async def entries(self, method: str, whose: Hashable, ask: AskPage, timeout: float) -> Entries:
        """Raises `MCPError`."""
        key = method, whose
        kept = self._kept.get(key)
        if kept is not None:
            return kept
        work = partial(self._list, key, ask)
        if key not in self._listings:
            self._waiting.start(self._keep_waiting(key, work))
        return await in_time(self._listings.run(key, work), timeout, method)

    def keep(self, method: str, whose: Hashable, page: Json) -> None:
        """For a whole list that the client has asked for itself."""
        entries = LISTINGS[method].entries_in(page)
        self._kept[method, whose] = entries
        self._on_listed(method, entries)

    def forget(self) -> None:
        self._kept.clear()
        self._listings.forget()

    async def close(self) -> None:
        """A listing goes on while a request waits for it: some hosts close once per connection."""
        self.forget()
        await self._waiting.cancel()

    async def _keep_waiting(self, key: ListKey, work: Work[Entries]) -> None:
        """Keeps a slow listing going after its request has given up, for the next one to use."""
        with suppress(MCPError):
            await self._listings.run(key, work)

    async def _list(self, key: ListKey, ask: AskPage) -> Entries:
        method, _ = key
        entries = await in_time(all_pages(LISTINGS[method], ask), LONGEST_LISTING, method)
        if self._listings.is_wanted(key):
            self._kept.setdefault(key, entries)  # a list that `keep` has stored meanwhile is newer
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
        cursor = page.get("nextCursor")  # an empty string is a valid cursor
        if cursor is None or cursor in cursors:  # a repeated one would lead in a circle
            break
        cursors.append(cursor)
    return entries


async def in_time(asking: Awaitable[Json], seconds: float, method: str) -> Json:
    try:
        async with until(time.monotonic() + seconds):
            return await asking
    except Timeout:
        raise MCPError(INTERNAL_ERROR, f"the host did not answer {method} in time") from None
