"""A host's tool or an HTTP API. It lists all rows under the parents, or with :text it searches."""

import itertools
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from mcp_typeahead.completion.copies.copy import MAX_ROWS
from mcp_typeahead.completion.copies.fetches import Fetches
from mcp_typeahead.completion.origin import Origin, Rows
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.concurrency.backoff import Backoff
from mcp_typeahead.concurrency.limiter import Limiter
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.config.remote_model import TEXT, VALUE, FetchSpec
from mcp_typeahead.errors import Declined, RateLimited, SourceFailure
from mcp_typeahead.search.answer import FETCH_SIZE, PAGE_SIZE, Answer, Item
from mcp_typeahead.search.names import Candidates, NamedRow, Reach
from mcp_typeahead.search.rows import Row

from .fetcher import Fetcher
from .page_map import PageMap, PageRequest, Recording, Repeating
from .paging import ListReader
from .signs.failure import says_not_there, says_trouble
from .tool import ToolFetcher

MOST_REQUESTS_FOR_PARENTS = 100
MOST_ROWS_OF_A_SEARCH = 1000  # to resolve a name; a keystroke needs only its page
_MOST_FETCHES, _MOST_FETCHES_OF_A_CALLER = 500, 100  # at a time


@dataclass(frozen=True)
class Listing:
    rows: Sequence[Row]  # in the origin's order
    cut_by: str | None
    lacking: SourceFailure | None  # for `check`
    pages_problem: str | None  # likewise
    requests: Sequence[PageRequest] = ()

    @property
    def size(self) -> int:
        texts = (text or "" for row in self.rows for text in row[1:4])
        return 2000 + 400 * len(self.rows) + sum(map(len, texts))


class RemoteOrigin(Origin):
    passes_kept_values = True

    def __init__(self, definition: SourceDefinition, seconds_to_keep: float) -> None:
        self.definition = definition
        self.can_search = TEXT in definition.spec.placeholders
        self._columns = definition.columns
        self._fetchers = _fetchers(definition.spec, definition.spec.get)
        self.get = self._fetchers[1] if definition.spec.get else None
        self._replies = Fetches[Listing](seconds_to_keep)  # to searches, and to `get`
        self._backoff = Backoff()
        self._turns = Limiter(_MOST_FETCHES, _MOST_FETCHES_OF_A_CALLER)

    def key_of(self, scope: Scope) -> Hashable:
        return _key_of(self._fetchers[0], scope)

    async def rows(self, scope: Scope) -> Rows:
        listing = await self._fetch_in_turn(scope, {}, MAX_ROWS)
        if len(listing.requests) < 2:
            return Rows(listing.rows, listing.cut_by)
        pages = PageMap(listing.rows, listing.requests, self._page_again)
        return Rows(listing.rows, listing.cut_by, pages)

    async def page(self, text: str, scope: Scope) -> Answer:
        listing = await self._reply(scope, {TEXT: text.strip()}, FETCH_SIZE)
        found: dict[str, Item] = {}
        for row in self._rows_under(listing, scope):
            found.setdefault(row.item.value, row.item)
        items = [item for value, item in found.items() if value not in scope.without]
        # Only the origin knows whether it has given all that match.
        return Answer(items[:PAGE_SIZE], None, bool(listing.cut_by) or len(items) > PAGE_SIZE)

    async def named(self, texts: Sequence[str], reach: Reach, scope: Scope) -> list[Candidates]:
        gathered = []
        for text in texts:
            listing = await self._reply(scope, {TEXT: text.strip()}, MOST_ROWS_OF_A_SEARCH)
            is_cut = listing.cut_by is not None
            found = Candidates(self._rows_under(listing, scope), not is_cut, may_lack_values=is_cut)
            gathered.append(await self.with_unlisted(found, text, scope))
        return gathered

    async def with_unlisted(self, found: Candidates, value: str, scope: Scope) -> Candidates:
        if not self._can_get_under(scope) or any(row.item.value == value for row in found.rows):
            return found
        got = self._rows_under(await self._reply(scope, {VALUE: value}, FETCH_SIZE), scope)
        rows = [*found.rows, *(row for row in got if row.item.value == value)]
        return Candidates(rows, found.is_whole)

    async def fetch(self, scope: Scope, asked: Mapping[str, str], most_rows: int) -> Listing:
        """`asked` has the :text of a search, or the :value to get. Nothing is kept."""
        fetcher = self._fetcher_for(asked)
        pages = None if VALUE in asked else self.definition.spec.pages
        recording = Recording(fetcher, lambda: len(reader.rows))
        reader: ListReader = ListReader(recording, pages, self._columns, scope.caller, most_rows)
        members = _members(fetcher, scope)
        for number, chosen in enumerate(itertools.product(*members.values())):
            if number == MOST_REQUESTS_FOR_PARENTS:
                reader.cut_by = f"its parents have more than {number} combinations"
                break
            try:
                await reader.read({**dict(zip(members, chosen, strict=True)), **asked})
            except Declined as error:
                if VALUE not in asked or not says_not_there(error, asked[VALUE]):
                    raise
        return Listing(
            reader.rows, reader.cut_by, reader.lacking, reader.pages_problem, recording.requests
        )

    async def wait(self) -> None:
        await self._replies.wait()

    def forget(self, values: Collection[str]) -> None:
        self._replies.forget(values)

    async def close(self) -> None:
        await self._replies.close()
        for fetcher in self._fetchers:
            await fetcher.close()

    async def _reply(self, scope: Scope, asked: Mapping[str, str], most_rows: int) -> Listing:
        key = (_key_of(self._fetcher_for(asked), scope), most_rows, *asked.items())
        fetch = partial(self._fetch_in_turn, scope, asked, most_rows)
        return await self._replies.result(key, fetch, scope)

    async def _fetch_in_turn(
        self, scope: Scope, asked: Mapping[str, str], most_rows: int
    ) -> Listing:
        """A failure delays only the fetches that are likely to meet it too."""
        caller = scope.caller.key
        # A search may fail for what one caller has typed, so it does not delay the others.
        whose = (_key_of(self._fetcher_for(asked), scope), *asked, caller if asked else None)
        await self._backoff.wait_for_turn(whose, scope.deadline)
        await self._turns.enter(caller)
        try:
            listing = await self.fetch(scope, asked, most_rows)
        except RateLimited:
            raise  # the origin has said itself how long to wait
        except SourceFailure as failure:
            is_answer = isinstance(failure, Declined) and not says_trouble(failure.detail)
            if asked and is_answer:  # such as that the text is too short
                self._backoff.note_success(whose)
            else:
                self._backoff.note_failure(whose, failure)
            raise
        finally:
            self._turns.leave(caller)
        self._backoff.note_success(whose)
        return listing

    async def _page_again(self, request: PageRequest, scope: Scope) -> Sequence[Row]:
        fetcher = Repeating(self._fetchers[0], request)
        reader = ListReader(fetcher, None, self._columns, scope.caller, MAX_ROWS)
        await reader.read(request.filling)
        return reader.rows

    def _fetcher_for(self, asked: Mapping[str, str]) -> Fetcher:
        return self.get if self.get and VALUE in asked else self._fetchers[0]

    def _can_get_under(self, scope: Scope) -> bool:
        """Only if its answer shows that the row lies under each parent."""
        if self.get is None:
            return False
        return scope.parents.keys() <= {*self.get.parents, *self._columns.parents}

    def _rows_under(self, listing: Listing, scope: Scope) -> list[NamedRow]:
        wanted = [scope.parents.get(name) for name in self._columns.parents]

        def is_under(row: Row) -> bool:
            cells = zip(row.parents, wanted, strict=True)
            return all(members is None or cell in members for cell, members in cells)

        aliases = len(self._columns.aliases)
        return [row.named(aliases) for row in listing.rows if row.value and is_under(row)]


def _members(fetcher: Fetcher, scope: Scope) -> dict[str, tuple[str, ...]]:
    """Of the parents that are sent to the origin."""
    return {name: scope.parents[name] for name in fetcher.parents if name in scope.parents}


def _key_of(fetcher: Fetcher, scope: Scope) -> Hashable:
    return (fetcher.whose(scope.caller), *_members(fetcher, scope).items())


def _fetchers(spec: FetchSpec, get: FetchSpec | None) -> list[Fetcher]:
    if get and not get.headers and _site_of(get) == _site_of(spec):
        get = get.model_copy(update={"headers": spec.headers})
    specs = [spec, get] if get else [spec]
    if not any(each.url for each in specs):
        return list(map(ToolFetcher, specs))
    from .http import HttpFetcher, Site  # a file without a URL does not load an HTTP client

    site = Site()
    return [HttpFetcher(each, site) if each.url else ToolFetcher(each) for each in specs]


def _site_of(spec: FetchSpec) -> list[str]:
    return spec.url.get_secret_value().partition("?")[0].split("/")[:3] if spec.url else []
