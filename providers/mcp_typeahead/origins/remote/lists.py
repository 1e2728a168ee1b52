"""Fetches a source's lists, and keeps them for each caller and parents."""

import itertools
import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mcp_typeahead.completion.copies.scoped import MAX_ROWS, Copies, index_of
from mcp_typeahead.completion.resolver import SECONDS_TO_VERIFY
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.concurrency.deadline import NEVER, count_deadline, until
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.config.remote_model import VALUE, FetchSpec
from mcp_typeahead.errors import (
    Declined,
    SourceFailure,
    StillFetching,
    Timeout,
)
from mcp_typeahead.search.index import Index
from mcp_typeahead.search.rows import Row
from mcp_typeahead.search.storage.layout import Layout

from .fetcher import Fetcher
from .paging import ListReader
from .tool import ToolFetcher

MOST_REQUESTS_FOR_PARENTS = 100
DEFAULT_CACHE = 60  # seconds


@dataclass(frozen=True)
class Listing:
    began_ns: int
    ended_ns: int
    cut_by: str | None
    lacking: SourceFailure | None
    rows: Sequence[Row] = ()  # of a search, in the origin's order
    index: Index | None = None  # of a whole list

    @property
    def size(self) -> int:
        texts = (text or "" for row in self.rows for text in row[1:4])
        return self.index.size if self.index else 2000 + 400 * len(self.rows) + sum(map(len, texts))


class Lists:
    def __init__(self, definition: SourceDefinition, layout: Layout) -> None:
        self.definition = definition
        self._layout = layout
        self._columns = definition.columns
        spec = definition.spec
        self._fetchers = _fetchers(spec, spec.get)
        self.get = self._fetchers[1] if spec.get else None
        self._cache_ns = 1e9 * (spec.cache if "cache" in spec.model_fields_set else DEFAULT_CACHE)
        # Even under `cache: off`, a list lasts for the request that fetched it.
        seconds = max(self._cache_ns / 1e9, SECONDS_TO_VERIFY)
        self.copies = Copies[Listing](f'source "{definition.name}"', seconds)

    async def listing(
        self,
        scope: Scope,
        since_ns: int = 0,
        asked: Mapping[str, str] = {},
        most_rows: int = MAX_ROWS,
    ) -> Listing:
        """One that was fetched since then. `asked` has the :text of a search, or the :value to get."""
        fetcher = self.get if self.get and VALUE in asked else self._fetchers[0]
        members = {name: scope.parents[name] for name in fetcher.parents if name in scope.parents}
        key: Hashable = (fetcher.whose(scope.caller), most_rows, *members.items(), *asked.items())
        listing = self.copies.get(key)
        if listing and listing.ended_ns < scope.began_ns - self._cache_ns:
            listing = None
        while listing is None or listing.began_ns < since_ns:
            pages = None if VALUE in asked else self.definition.spec.pages
            reader = ListReader(fetcher, pages, self._columns, scope.caller, most_rows)
            try:
                async with until(count_deadline(scope.deadline, NEVER)):
                    fetched = await self.copies.fetch(
                        key, partial(self._fetched, reader, members, asked)
                    )
            except Timeout:
                raise StillFetching("its list is still being fetched") from None
            if isinstance(fetched, SourceFailure):
                raise fetched.with_traceback(None)
            listing = fetched
        return listing

    async def close(self) -> None:
        await self.copies.close()
        for fetcher in self._fetchers:
            await fetcher.close()

    async def _fetched(
        self, reader: ListReader, members: Mapping[str, Sequence[str]], asked: Mapping[str, str]
    ) -> Listing:
        began_ns = time.time_ns()
        for number, chosen in enumerate(itertools.product(*members.values())):
            if number == MOST_REQUESTS_FOR_PARENTS:
                reader.cut_by = f"its parents have more than {number} combinations"
                break
            try:
                await reader.read({**dict(zip(members, chosen, strict=True)), **asked})
            except Declined:
                if VALUE not in asked:  # there, it is how an origin says that it has no such row
                    raise
        listing = Listing(began_ns, time.time_ns(), reader.cut_by, reader.lacking)
        if asked:
            return replace(listing, rows=reader.rows)
        index = await self.copies.threads.run(partial(index_of, reader.rows, self._layout))
        return replace(listing, index=index)


def _fetchers(spec: FetchSpec, get: FetchSpec | None) -> list[Fetcher]:
    if get and not get.headers and _origin_of(get) == _origin_of(spec):
        get = get.model_copy(update={"headers": spec.headers})
    specs = [spec, get] if get else [spec]
    if not any(each.url for each in specs):
        return list(map(ToolFetcher, specs))
    from .http import HttpFetcher, Origin  # a file without a URL does not load an HTTP client

    origin = Origin()
    return [HttpFetcher(each, origin) if each.url else ToolFetcher(each) for each in specs]


def _origin_of(spec: FetchSpec) -> list[str]:
    return spec.url.get_secret_value().partition("?")[0].split("/")[:3] if spec.url else []
