"""What such a database must provide: a blocking read, and its keys."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import NamedTuple, Self, TypeVar

from sqlalchemy import Select, TextClause

from mcp_typeahead.completion.deadline import until
from mcp_typeahead.completion.limiter import Limiter
from mcp_typeahead.sql.live.dialect import Cells
from mcp_typeahead.sql.live.pool import COMMAND_TIMEOUT
from mcp_typeahead.sql.live.via import Join
from mcp_typeahead.sql.urls import Address
from mcp_typeahead.user_code.threads import in_daemon_thread

T = TypeVar("T")
AnySelect = Select[*tuple[object, ...]] | TextClause


class Reading(NamedTuple):
    names: Sequence[str]
    batches: Iterator[Sequence[Cells]]


class IndexOnlyDatabase(ABC):
    """Methods that are not async block, and raise a `SourceFailure`."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self._threads = Limiter(address.pool_size, each=max(1, address.pool_size - 1))

    def __reduce__(self) -> tuple[type[Self], tuple[Address]]:
        return type(self), (self.address,)  # another process opens its own connections

    @abstractmethod
    def reading(self, select: AnySelect, deadline: float) -> AbstractContextManager[Reading]:
        """The statement is stopped at the deadline, if the database has a way to do that."""

    @abstractmethod
    def primary_key(self, table: str) -> list[str]: ...

    @abstractmethod
    def foreign_keys(self, table: str, referred: str) -> list[Join]: ...

    def padded_columns(self, table: str) -> set[str]:
        """Those of type CHAR, in lower case."""
        return set()

    def read(
        self, select: AnySelect, most: int | None, deadline: float
    ) -> tuple[Sequence[str], list[Cells]]:
        with self.reading(select, deadline) as (names, batches):
            return names, list(islice(chain.from_iterable(batches), most))

    async def run(
        self, work: Callable[[float], T], seconds: float = COMMAND_TIMEOUT, user: str = ""
    ) -> T:
        """In a thread, which is given its deadline. One that overruns it keeps its turn."""
        deadline = time.monotonic() + seconds
        async with until(deadline):
            await self._threads.enter(user)
            running = in_daemon_thread(lambda: work(deadline))
            running.add_done_callback(lambda _: self._threads.leave(user))
            return await asyncio.shield(running)

    async def warmed(self) -> None:  # noqa: B027
        """It connects only when it is read."""

    async def close(self) -> None:  # noqa: B027
        pass
