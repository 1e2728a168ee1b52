"""A host's lists of prompts, resources and tools, kept for each caller until they change or age."""

import math
import time
from collections.abc import Awaitable, Callable, Hashable, Iterable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, assert_never

from cachetools import TLRUCache, TTLCache

from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.concurrency.shared_jobs import SharedJobs, Work
from mcp_typeahead.errors import Timeout
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.protocol import INTERNAL_ERROR, METHOD_NOT_FOUND, ProtocolError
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
            raise ProtocolError(INTERNAL_ERROR, f'the host\'s "{self.entries}" is not a list')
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


def seconds_fresh(pages: Iterable[Json]) -> float:
    """How long the host lets us keep a list. Hosts from before 2026 do not say."""
    stated = (page.get("ttlMs") for page in pages)
    return min((ms / 1000 for ms in stated if isinstance(ms, int | float)), default=math.inf)


class _Kept(NamedTuple):
    entries: Entries
    seconds: float


class HostLists:
    def __init__(self, max_age: float, on_listed: Callable[[str, Entries], None]) -> None:
        self.heeds_ttl = False  # in its own process, a host's `ttlMs` is meant for its clients
        self._kept: TLRUCache[ListKey, _Kept] = TLRUCache(
            _MOST_KEPT, lambda _, kept, now: now + min(kept.seconds, max_age)
        )
        # Lists that took too long for a request. Unless we keep them, no request would succeed.
        self._late: TTLCache[ListKey, bool] = TTLCache(_MOST_KEPT, LONGEST_LISTING)
        self.last_seen: TTLCache[ListKey, Entries] = TTLCache(_MOST_KEPT, max_age)  # kept or not
        self._listings = SharedJobs[Entries](outlive_waiters=False)
        self._waiting = BackgroundTasks("the host's lists")
        self._on_listed = on_listed

    async def entries(self, method: str, whose: Hashable, ask: AskPage, timeout: float) -> Entries:
        """Raises `ProtocolError`."""
        key = method, whose
        kept = self._kept.get(key)
        if kept is not None:
            return kept.entries
        work = partial(self._list, key, ask)
        if key not in self._listings:
            self._waiting.start(self._keep_waiting(key, work))
        try:
            return await in_time(self._listings.run(key, work), timeout, method)
        except ProtocolError:
            if key in self._listings:
                self._late[key] = True
            raise

    def keep(self, method: str, whose: Hashable, page: Json) -> None:
        """For a whole list that the client has asked for itself."""
        entries = LISTINGS[method].entries_in(page)
        self._kept.pop((method, whose), None)
        self._kept[method, whose] = _Kept(entries, self._seconds_to_keep([page]))
        self.last_seen[method, whose] = entries
        self._on_listed(method, entries)

    def forget(self) -> None:
        self._kept.clear()
        self.last_seen.clear()
        self._listings.forget()

    async def close(self) -> None:
        """A listing goes on while a request waits for it: some hosts close once per connection."""
        self.forget()
        await self._waiting.cancel()

    async def _keep_waiting(self, key: ListKey, work: Work[Entries]) -> None:
        """Keeps a slow listing going after its request has given up, for the next one to use."""
        with suppress(ProtocolError):
            await self._listings.run(key, work)

    async def _list(self, key: ListKey, ask: AskPage) -> Entries:
        method, _ = key
        pages: list[Json] = []

        async def ask_and_note(params: Json) -> Json:
            pages.append(await ask(params))
            return pages[-1]

        entries = await in_time(all_pages(LISTINGS[method], ask_and_note), LONGEST_LISTING, method)
        seconds = math.inf if self._late.pop(key, False) else self._seconds_to_keep(pages)
        # A list that `keep` has stored meanwhile is newer.
        if self._listings.is_wanted(key) and key not in self._kept:
            self._kept[key] = _Kept(entries, seconds)
            self.last_seen[key] = entries
        self._on_listed(method, entries)
        return entries

    def _seconds_to_keep(self, pages: list[Json]) -> float:
        return seconds_fresh(pages) if self.heeds_ttl else math.inf


async def all_pages(listing: Listing, ask: AskPage) -> Entries:
    entries: Entries = {}
    cursors: list[object] = []
    for _ in range(MAX_PAGES):
        try:
            page = await ask({"cursor": cursors[-1]} if cursors else {})
        except ProtocolError as error:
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
        raise ProtocolError(INTERNAL_ERROR, f"the host did not answer {method} in time") from None
