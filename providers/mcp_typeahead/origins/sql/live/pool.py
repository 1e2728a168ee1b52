"""A pool of read-only connections with a bounded queue."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Generator, Sequence
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.copies.background import CopyTurn
from mcp_typeahead.completion.session_settings import SettingValues
from mcp_typeahead.concurrency.deadline import NEVER, until
from mcp_typeahead.concurrency.limiter import Limiter
from mcp_typeahead.config.sql.lexer import DialectName
from mcp_typeahead.config.sql.urls import Address
from mcp_typeahead.errors import SourceFailure, Timeout

from .connections import Connections
from .dialect import Cells, Dialect, Disconnected, Session, Statement, Unreachable
from .relation import Relation

if TYPE_CHECKING:
    from sqlalchemy import ClauseElement

T = TypeVar("T")
Work = Callable[[Session], Awaitable[T]]

COMMAND_TIMEOUT = 10.0  # for the queries of `check` and its like
_WARMING_TIMEOUT = 5.0

# Hears of each statement of a task and of the tasks that it starts: where, for whom, and how long.
statement_listener: ContextVar[Callable[["Database", str, Statement, float], None] | None] = (
    ContextVar("statement_listener", default=None)
)


def _dialect(name: DialectName) -> Dialect:
    """Only the driver that a file needs is loaded."""
    if name == "mysql":
        from .mysql.dialect import Mysql

        return Mysql()
    if name == "postgresql":
        from .postgresql.dialect import Postgresql

        return Postgresql()
    from .sqlite import Sqlite

    return Sqlite()


class Database:
    def __init__(self, address: Address) -> None:
        self.address = address
        self.dialect = _dialect(address.dialect)
        # One connection is left to the other sources, so that a slow one cannot block them all.
        self._limiter = Limiter(address.pool_size, each=max(1, address.pool_size - 1))
        self._connections = Connections(self._connect, address.pool_size, f"database {address}")
        self.warming = asyncio.Lock()  # sources warm up in turn, and leave the pool to requests
        self.copy_turn = CopyTurn()
        self._for_copies: Database | None = None
        # For work that brings no settings. While `session` needs a caller, such work is refused.
        self.settings = None if address.session.claims else address.session.constants

    def act_as(self, caller: Caller) -> None:
        """For a command, which has one caller. If they lack a claim, only constants are set."""
        session = self.address.session
        settings = session.for_caller(caller)
        self.settings = session.constants if settings is None else settings
        self.for_copies.settings = self.settings

    @property
    def for_copies(self) -> "Database":
        """One more connection, so that no keystroke waits while rows are copied."""
        self._for_copies = self._for_copies or Database(replace(self.address, pool_size=1))
        return self._for_copies

    def __reduce__(self) -> tuple[type["Database"], tuple[Address]]:
        return Database, (self.address,)  # another process opens its own connections

    async def warmed(self) -> None:
        """Give the sources that were started a few seconds to connect and learn their columns."""
        await asyncio.sleep(0)  # their tasks queue for the lock first
        with suppress(TimeoutError):
            async with asyncio.timeout(_WARMING_TIMEOUT), self.warming:
                pass

    async def run(
        self, work: Work[T], deadline: float, user: str = "", settings: SettingValues | None = None
    ) -> T:
        """Do the work, again on another connection if this one turns out to be dead.

        The database is told the deadline. The caller must enforce it too, as the link may hang.
        """
        for _ in range(self.address.pool_size):
            with suppress(Disconnected):
                async with self.session(deadline, user, settings) as session:
                    return await work(session)
        async with self.session(deadline, user, settings) as session:
            return await work(session)

    async def run_within(
        self,
        work: Work[T],
        seconds: float = COMMAND_TIMEOUT,
        user: str = "",
        settings: SettingValues | None = None,
    ) -> T:
        deadline = time.monotonic() + seconds
        async with until(deadline):
            return await self.run(work, deadline, user, settings)

    async def fetch(
        self, statement: Statement, seconds: float = COMMAND_TIMEOUT
    ) -> Sequence[Cells]:
        return await self.run_within(lambda session: session.fetch(statement), seconds)

    async def count_rows(self, table: str, limit: int) -> int:
        """Gives `limit + 1` for more rows than that, and for a view that is slow to give them."""
        rows = f"SELECT 1 AS one {Relation(self.dialect, table).sql} LIMIT {limit + 1}"
        try:
            [(count,)] = await self.fetch(Statement(f"SELECT count(*) FROM ({rows}) AS t"), 2)
        except Timeout:
            return limit + 1
        return int(count)

    async def select(
        self, select: "ClauseElement", seconds: float, user: str = ""
    ) -> Sequence[Cells]:
        statement = self.compiled(select)
        return await self.run_within(lambda session: session.fetch(statement), seconds, user)

    def batches(self, select: "ClauseElement") -> Generator[Sequence[Cells]]:
        """Blocks, on an event loop of its own, and closes the pool at the end."""

        async def read() -> AsyncGenerator[Sequence[Cells]]:
            async with self.session(NEVER) as session:
                async for batch in session.stream(self.compiled(select)):
                    yield batch

        with asyncio.Runner() as runner:
            batches, run = read(), runner.get_loop().run_until_complete
            try:
                while batch := run(anext(batches, None)):
                    yield batch
            finally:
                run(batches.aclose())
                run(self.close())

    def compiled(self, select: "ClauseElement") -> Statement:
        compiled = select.compile(dialect=self.dialect.writer)
        return Statement(str(compiled), compiled.params or {})

    @asynccontextmanager
    async def session(
        self, deadline: float, user: str = "", settings: SettingValues | None = None
    ) -> AsyncIterator[Session]:
        if settings is None:
            settings = self.settings
        if settings is None:
            raise SourceFailure("the database's `session` needs the claims of a caller")
        await self._limiter.enter(user)
        try:
            session = await self._connections.take()
        except BaseException:
            self._limiter.leave(user)
            raise
        reusable, listener = True, statement_listener.get()
        session.on_statement = partial(listener, self, user) if listener else None
        session.settings = settings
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
            self._connections.give_back(session, reusable)
            self._limiter.leave(user)

    def failure(self, error: BaseException) -> SourceFailure | None:
        return error if isinstance(error, SourceFailure) else self.dialect.failure(error)

    async def close(self) -> None:
        if self._for_copies:
            await self._for_copies.close()
        await self._connections.close()
        self.warming = asyncio.Lock()  # the next use may be on another event loop

    async def _connect(self) -> Session:
        try:
            return await self.dialect.connect(self.address)
        except Exception as error:  # noqa: BLE001 (a bad URL option can raise anything)
            reason = self.failure(error) or error
            raise Unreachable(f"cannot connect to {self.address}: {reason}") from None
