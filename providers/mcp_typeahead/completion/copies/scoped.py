"""Short-lived indexes in memory, for rows that a source has just fetched."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, Protocol, TypeVar

from cachetools import TTLCache

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.concurrency.threads import Threads
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.index import Index
from mcp_typeahead.search.rows import Row, RowReader
from mcp_typeahead.search.storage.layout import Layout

from .store import built_in_memory

MAX_ROWS = 50_000
MAX_CHARACTERS = 16_000_000
MAX_BYTES_OF_COPIES = 256 * 1024 * 1024  # for one source


@dataclass
class _Rows(RowReader):
    rows: Iterable[Row]

    async def describe(self) -> Columns:
        return Columns()

    def stream(self) -> Iterator[Row]:
        return iter(self.rows)


class Sized(Protocol):
    @property
    def size(self) -> int: ...


Copy = TypeVar("Copy", bound=Sized)


def index_of(rows: Iterable[Row], layout: Layout) -> Index:
    """It blocks for some 30 µs a row."""
    return built_in_memory(layout, _Rows(rows))


class Copies(Generic[Copy]):
    """One source's copies, by scope. A fetch outlives the keystroke that began it."""

    def __init__(self, subject: str, seconds: float) -> None:
        self._kept: TTLCache[Hashable, Copy] = TTLCache(
            MAX_BYTES_OF_COPIES, seconds, getsizeof=attrgetter("size")
        )
        self._fetching: dict[Hashable, asyncio.Task[Copy | SourceFailure]] = {}
        self._tasks = BackgroundTasks(subject)
        self._expiring: asyncio.TimerHandle | None = None
        self.threads = Threads(2)  # for building; a large copy does not hold up the small ones

    def get(self, key: Hashable) -> Copy | None:
        return self._kept.get(key)

    def keep(self, key: Hashable, copy: Copy) -> None:
        self._kept[key] = copy
        if self._expiring:
            self._expiring.cancel()
        # The cache itself drops old copies only when it is used.
        self._expiring = asyncio.get_running_loop().call_later(
            self._kept.ttl + 1, self._kept.expire
        )

    def fetch(
        self, key: Hashable, work: Callable[[], Awaitable[Copy]]
    ) -> Awaitable[Copy | SourceFailure]:
        """Begins the work, unless a fetch for this key is under way."""
        if key not in self._fetching:
            self._fetching[key] = self._tasks.start(self._fetched(key, work))
        return asyncio.shield(self._fetching[key])

    async def wait(self) -> None:
        """For the fetches that are under way now."""
        if self._fetching:
            await asyncio.wait(self._fetching.values())

    def forget(self) -> None:
        """Also what is being fetched, though whoever already waits for that still gets it."""
        self._fetching.clear()
        self._kept.clear()

    async def close(self) -> None:
        await self._tasks.cancel()
        self.forget()

    async def _fetched(
        self, key: Hashable, work: Callable[[], Awaitable[Copy]]
    ) -> Copy | SourceFailure:
        outcome: Copy | SourceFailure
        try:
            outcome = await work()
        except SourceFailure as failure:
            outcome = failure
        finally:
            if is_wanted := self._fetching.get(key) is asyncio.current_task():
                del self._fetching[key]
        if is_wanted and not isinstance(outcome, SourceFailure):
            self.keep(key, outcome)
        return outcome
