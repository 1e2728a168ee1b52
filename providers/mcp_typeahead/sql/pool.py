"""A pool of read-only connections that are opened on first use."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from mcp_typeahead.background import BackgroundTasks
from mcp_typeahead.completion.deadline import until
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.completion.limiter import Limiter

from .dialects.base import Cells, Dialect, Disconnected, Session, Statement, Unreachable
from .dialects.postgresql import Postgresql
from .dialects.sqlite import Sqlite
from .lexer import DialectName
from .urls import Address

T = TypeVar("T")
Work = Callable[[Session], Awaitable[T]]

DIALECTS: dict[DialectName, Dialect] = {"sqlite": Sqlite(), "postgresql": Postgresql()}
COMMAND_TIMEOUT = 10.0  # for the queries of `check` and its like
_CLOSING_TIMEOUT = 2.0


class Database:
    def __init__(self, address: Address) -> None:
        self.address = address
        self.dialect = DIALECTS[address.dialect]
        self.engine = self.dialect.engine(address)
        # One connection is left to the other sources, so that a slow one cannot block them all.
        self._limiter = Limiter(address.pool_size, each=max(1, address.pool_size - 1))
        self._tasks = BackgroundTasks(f"database {address}")

    def __reduce__(self) -> tuple[type["Database"], tuple[Address]]:
        return Database, (self.address,)  # another process opens its own connections

    async def run(self, work: Work[T], deadline: float, user: str = "") -> T:
        """Do the work, again on another connection if this one turns out to be dead.

        The database is told the deadline. The caller must enforce it too, as the link may hang.
        """
        for _ in range(self.address.pool_size):
            with suppress(Disconnected):
                async with self.session(deadline, user) as session:
                    return await work(session)
        async with self.session(deadline, user) as session:
            return await work(session)

    async def run_within(
        self, work: Work[T], seconds: float = COMMAND_TIMEOUT, user: str = ""
    ) -> T:
        deadline = time.monotonic() + seconds
        async with until(deadline):
            return await self.run(work, deadline, user)

    async def fetch(
        self, statement: Statement, seconds: float = COMMAND_TIMEOUT
    ) -> Sequence[Cells]:
        return await self.run_within(lambda session: session.fetch(statement), seconds)

    @asynccontextmanager
    async def session(self, deadline: float, user: str = "") -> AsyncIterator[Session]:
        await self._limiter.enter(user)
        try:
            connection, session = await self._connect()
        except BaseException:
            self._limiter.leave(user)
            raise
        reusable = True
        try:
            await session.stop_at(deadline)
            yield session
        except Exception as error:
            failure = self.failure(error)
            reusable = not isinstance(failure, Disconnected | Unreachable)
            if failure is None:
                raise
            raise failure from None
        finally:
            # In a task of its own: the answer need not wait, and cancellation cannot cut it short.
            self._tasks.start(self._return(connection, session, reusable, user))

    def failure(self, error: BaseException) -> SourceFailure | None:
        while isinstance(error, DBAPIError) and error.orig:
            error = error.orig.__cause__ or error.orig
        return error if isinstance(error, SourceFailure) else self.dialect.failure(error)

    async def close(self) -> None:
        await self._tasks.wait()
        with suppress(TimeoutError):  # a frozen server never confirms
            await asyncio.wait_for(self.engine.dispose(), _CLOSING_TIMEOUT)

    async def _connect(self) -> tuple[AsyncConnection, Session]:
        try:
            connection = await self.engine.connect()
        except Exception as error:  # noqa: BLE001 (a bad URL option can raise anything)
            reason = self.failure(error) or error
            raise Unreachable(f"cannot connect to {self.address}: {reason}") from None
        driver: Any = (await connection.get_raw_connection()).driver_connection
        return connection, self.dialect.session(self.address, driver, connection.info)

    async def _return(
        self, connection: AsyncConnection, session: Session, reusable: bool, user: str
    ) -> None:
        try:
            try:
                await asyncio.wait_for(session.end(), _CLOSING_TIMEOUT)
            except Exception:  # noqa: BLE001 (whatever went wrong, the connection is dropped)
                reusable = False
            if not reusable:
                await connection.invalidate()
            await connection.close()
        finally:
            self._limiter.leave(user)
