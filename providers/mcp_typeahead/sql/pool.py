"""A pool of read-only connections that are opened on first use."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, TypeVar

from sqlalchemy.exc import DBAPIError
from sqlalchemy.ext.asyncio import AsyncConnection

from mcp_typeahead.completion.deadline import until
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.completion.limiter import Limiter

from .dialects.base import Dialect, Disconnected, Session, Unreachable
from .dialects.postgresql import Postgresql
from .dialects.sqlite import Sqlite
from .lexer import DialectName
from .urls import Address

T = TypeVar("T")

DIALECTS: dict[DialectName, Dialect] = {"sqlite": Sqlite(), "postgresql": Postgresql()}
_TIDYING_SECONDS = 2.0


class Database:
    def __init__(self, address: Address) -> None:
        self.address = address
        self.dialect = DIALECTS[address.dialect]
        self.engine = self.dialect.engine(address)
        self._limiter = Limiter(address.pool_size)
        self._returning: set[asyncio.Task[None]] = set()

    async def run(self, work: Callable[[Session], Awaitable[T]], deadline: float) -> T:
        """Do the work, again on another connection if this one turns out to be dead."""
        async with until(deadline):
            for _ in range(self.address.pool_size):
                with suppress(Disconnected):
                    return await self.run_once(work, deadline)
            return await self.run_once(work, deadline)

    async def run_once(self, work: Callable[[Session], Awaitable[T]], deadline: float) -> T:
        await self._limiter.enter()
        try:
            connection, session = await self._connect()
        except BaseException:
            self._limiter.leave()
            raise
        reusable = True
        try:
            await session.begin(deadline)
            return await work(session)
        except Exception as error:
            failure = self.failure(error)
            reusable = not isinstance(failure, Disconnected | Unreachable)
            if failure is None:
                raise
            raise failure from None
        finally:
            # In a task of its own: the answer need not wait, and cancellation cannot cut it short.
            task = asyncio.create_task(self._return(connection, session, reusable))
            self._returning.add(task)
            task.add_done_callback(self._returning.discard)

    def failure(self, error: BaseException) -> SourceFailure | None:
        while isinstance(error, DBAPIError) and error.orig:
            error = error.orig.__cause__ or error.orig
        return error if isinstance(error, SourceFailure) else self.dialect.failure(error)

    async def close(self) -> None:
        await asyncio.gather(*self._returning)
        with suppress(TimeoutError):  # a frozen server never confirms
            await asyncio.wait_for(self.engine.dispose(), _TIDYING_SECONDS)

    async def _connect(self) -> tuple[AsyncConnection, Session]:
        try:
            connection = await self.engine.connect()
        except Exception as error:  # noqa: BLE001 (a bad URL option can raise anything)
            reason = self.failure(error) or error
            raise Unreachable(f"cannot connect to {self.address}: {reason}") from None
        driver: Any = (await connection.get_raw_connection()).driver_connection
        return connection, self.dialect.session(self.address, driver, connection.info)

    async def _return(self, connection: AsyncConnection, session: Session, reusable: bool) -> None:
        try:
            try:
                await asyncio.wait_for(session.end(), _TIDYING_SECONDS)
            except Exception:  # noqa: BLE001 (whatever went wrong, the connection goes)
                reusable = False
            if not reusable:
                await connection.invalidate()
            await connection.close()
        finally:
            self._limiter.leave()
