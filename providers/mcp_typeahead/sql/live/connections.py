"""The open connections of one database. Opening and returning them outlives any request."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mcp_typeahead.background import BackgroundTasks
from mcp_typeahead.completion.errors import SourceFailure

from .dialect import Session

_CLOSING_TIMEOUT = 2.0


class Connections:
    def __init__(self, connect: Callable[[], Awaitable[Session]], most: int, owner: str) -> None:
        self._connect = connect
        self._most = most
        self._idle: list[Session] = []
        self._waiting: deque[asyncio.Future[Session | SourceFailure]] = deque()
        self._count = 0  # in any state
        self._opening = 0
        self._returning = 0
        self._openers = BackgroundTasks(owner)
        self._returners = BackgroundTasks(owner)

    def warm(self) -> None:
        if not self._count:
            self._open_one()

    async def take(self) -> Session:
        """A new connection, or one that comes back sooner."""
        if self._idle:
            return self._idle.pop()
        turn: asyncio.Future[Session | SourceFailure] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        self._open_for_waiters()
        try:
            outcome = await turn
        except asyncio.CancelledError:
            if turn in self._waiting:
                self._waiting.remove(turn)
            elif not turn.cancelled() and isinstance(given := turn.result(), Session):
                self._offer(given)
            raise
        if isinstance(outcome, SourceFailure):
            raise outcome
        return outcome

    def give_back(self, session: Session, reusable: bool) -> None:
        # In a task of its own: the answer need not wait, and cancellation cannot cut it short.
        self._returning += 1
        self._returners.start(self._return(session, reusable))

    async def close(self) -> None:
        await self._returners.wait()
        with suppress(TimeoutError):  # a driver's thread cannot be cancelled, but is quick
            await asyncio.wait_for(self._openers.wait(), 0.2)
        await self._openers.cancel()
        self._count -= self._opening
        self._opening = 0
        idle, self._idle = self._idle, []
        await asyncio.gather(*map(self._drop, idle))

    def _open_for_waiters(self) -> None:
        while self._opening < len(self._waiting) and self._count < self._most:
            self._open_one()

    def _open_one(self) -> None:
        self._count += 1
        self._opening += 1
        self._openers.start(self._open())

    async def _open(self) -> None:
        try:
            session = await self._connect()
        except SourceFailure as failure:
            self._opening -= 1
            self._count -= 1
            if len(self._waiting) > self._opening + self._returning:
                self._tell_next(failure)
                self._open_for_waiters()
        else:
            self._opening -= 1
            self._offer(session)

    async def _return(self, session: Session, reusable: bool) -> None:
        try:
            async with asyncio.timeout(_CLOSING_TIMEOUT):
                await session.end()
        except Exception:  # noqa: BLE001 (whatever went wrong, the connection is dropped)
            reusable = False
        if reusable:
            self._offer(session)
        else:
            await self._drop(session)
        self._returning -= 1
        self._open_for_waiters()

    async def _drop(self, session: Session) -> None:
        with suppress(Exception):  # a frozen server never confirms
            await asyncio.wait_for(session.close(), _CLOSING_TIMEOUT)
        self._count -= 1

    def _offer(self, session: Session) -> None:
        if not self._tell_next(session):
            self._idle.append(session)

    def _tell_next(self, outcome: Session | SourceFailure) -> bool:
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(outcome)
                return True
        return False
