"""Remembers which page of a list held each value, so that one request can confirm it."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.concurrency.second_try import note_progress
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.rows import Row

from .fetcher import Fetcher
from .replies import Reply


class PageRequest(NamedTuple):
    arguments: dict[str, Any]
    filling: Mapping[str, str]
    url: str | None
    rows_before: int


class Recording(Fetcher):
    """Notes each request, with the number of rows that had been read before it."""

    def __init__(self, fetcher: Fetcher, count_rows: Callable[[], int]) -> None:
        super().__init__(fetcher.spec)
        self._fetcher = fetcher
        self._count_rows = count_rows
        self.requests: list[PageRequest] = []

    async def fetch(
        self, arguments: dict[str, Any], filling: Mapping[str, str], caller: Caller, url: str | None
    ) -> Reply:
        self.requests.append(PageRequest(deepcopy(arguments), filling, url, self._count_rows()))
        note_progress()
        return await self._fetcher.fetch(arguments, filling, caller, url)


class Repeating(Fetcher):
    """Sends an earlier request again, whatever it is asked for."""

    def __init__(self, fetcher: Fetcher, request: PageRequest) -> None:
        super().__init__(fetcher.spec)
        self._fetcher = fetcher
        self._request = request

    async def fetch(
        self, arguments: dict[str, Any], filling: Mapping[str, str], caller: Caller, url: str | None
    ) -> Reply:
        earlier = self._request
        return await self._fetcher.fetch(earlier.arguments, earlier.filling, caller, earlier.url)


class PageMap:
    def __init__(
        self,
        rows: Sequence[Row],
        requests: Sequence[PageRequest],
        read_page: Callable[[PageRequest, Scope], Awaitable[Sequence[Row]]],
    ) -> None:
        self._requests = requests
        self._read_page = read_page
        self._parents = _parents_by_value(rows)
        self._pages: dict[int, int] = {}  # by the value's hash, which takes less memory
        ends = [*(each.rows_before for each in requests[1:]), len(rows)]
        for number, (request, end) in enumerate(zip(requests, ends, strict=True)):
            self._pages.update((hash(row.value), number) for row in rows[request.rows_before : end])

    @property
    def size(self) -> int:
        return 200 * len(self._pages) + 1000 * len(self._requests)

    async def still_has(self, values: Sequence[str], scope: Scope) -> bool:
        keys = set(map(hash, values))
        if not keys <= self._pages.keys():
            return False
        for number in {self._pages[key] for key in keys}:
            try:
                now = _parents_by_value(await self._read_page(self._requests[number], scope))
            except SourceFailure:  # its cursor may have expired
                return False
            on_page = (key for key in keys if self._pages[key] == number)
            if any(now.get(key) != self._parents[key] for key in on_page):
                return False
        return True


def _parents_by_value(rows: Iterable[Row]) -> Counter[int]:
    """As hashes. A row that has moved to another parent is not the row that we kept."""
    digests = Counter[int]()
    for row in rows:
        digests[hash(row.value)] += hash(tuple(row.parents))
    return digests
