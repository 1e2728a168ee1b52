"""What a database without a live dialect must provide: a blocking read, and its keys."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple, Self, TypeVar

from mcp_typeahead.concurrency.deadline import NEVER, until
from mcp_typeahead.concurrency.threads import Threads, in_daemon_thread
from mcp_typeahead.config.sql.urls import Address
from mcp_typeahead.origins.sql.live.dialect import Cells
from mcp_typeahead.origins.sql.live.pool import COMMAND_TIMEOUT
from mcp_typeahead.origins.sql.live.via import Join

if TYPE_CHECKING:
    from .statements import AnySelect

T = TypeVar("T")


class Reading(NamedTuple):
    names: Sequence[str]
    batches: Iterator[Sequence[Cells]]


class IndexOnlyDatabase(ABC):
    """Methods that are not async block, and raise a `SourceFailure`."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._threads = Threads(address.pool_size, each=max(1, address.pool_size - 1))

    def __reduce__(self) -> tuple[type[Self], tuple[Address]]:
        return type(self), (self.address,)  # another process opens its own connections

    @abstractmethod
    def reading(self, select: "AnySelect", deadline: float) -> AbstractContextManager[Reading]:
        """The statement is stopped at the deadline, if the database has a way to do that."""

    @abstractmethod
    def primary_key(self, table: str) -> list[str]: ...

    @abstractmethod
    def foreign_keys(self, table: str, referred: str) -> list[Join]: ...

    def padded_columns(self, table: str) -> set[str]:
        """The names of the CHAR columns, in lower case."""
        return set()

    def read(
        self, select: "AnySelect", most: int | None, deadline: float
    ) -> tuple[Sequence[str], list[Cells]]:
        with self.reading(select, deadline) as (names, batches):
            return names, list(islice(chain.from_iterable(batches), most))

    async def run(
        self, work: Callable[[float], T], seconds: float = COMMAND_TIMEOUT, user: str = ""
    ) -> T:
        """Run `work(deadline)` in a thread. It counts against the limit until it really ends."""
        deadline = time.monotonic() + seconds
        async with until(deadline):
            return await self._threads.run(lambda: work(deadline), user)

    async def select(self, select: "AnySelect", seconds: float, user: str = "") -> Sequence[Cells]:
        return await self.run(lambda deadline: self.read(select, None, deadline)[1], seconds, user)

    def batches(self, select: "AnySelect") -> Generator[Sequence[Cells]]:
        """Closes the connections at the end."""
        try:
            with self.reading(select, NEVER) as (_, batches):
                yield from batches
        finally:
            self.disconnect()

    async def warmed(self) -> None:  # noqa: B027
        """It connects only when it is read."""

    async def close(self) -> None:
        await in_daemon_thread(self.disconnect)

    def disconnect(self) -> None:  # noqa: B027
        """Closes the connections that it keeps, if any."""
