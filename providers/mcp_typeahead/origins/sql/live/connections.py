"""The open connections of one database. Opening and returning them outlives any request."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.errors import SourceFailure

from .dialect import Session

_CLOSING_TIMEOUT = 2.0


class Connections:
    def __init__(self, connect: Callable[[], Awaitable[Session]], most: int, owner: str) -> None:
        self._connect = connect
        self._most = most
        # Idle connections, and failures to connect that a waiting request is about to raise.
        self._ready = asyncio.LifoQueue[Session | SourceFailure]()
        self._waiting = 0
        self._count = 0  # in any state
        self._opening = 0
        self._returning = 0
        self._openers = BackgroundTasks(owner)
        self._returners = BackgroundTasks(owner)

    async def take(self) -> Session:
        """An idle connection, else a new one or one that comes back sooner."""
        while not self._waiting and not self._ready.empty():
            if isinstance(idle := self._ready.get_nowait(), Session):  # skips an old failure
                return idle
        self._waiting += 1
        try:
            self._open_for_waiters()
            outcome = await self._ready.get()
        finally:
            self._waiting -= 1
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
        left = [self._ready.get_nowait() for _ in range(self._ready.qsize())]
        if not self._waiting:
            self._ready = asyncio.LifoQueue()  # the next use may be on another event loop
        await asyncio.gather(*(self._drop(each) for each in left if isinstance(each, Session)))

    def _open_for_waiters(self) -> None:
        while self._ready.qsize() + self._opening < self._waiting and self._count < self._most:
            self._count += 1
            self._opening += 1
            self._openers.start(self._open())

    async def _open(self) -> None:
        try:
            self._ready.put_nowait(await self._connect())
            self._opening -= 1
        except SourceFailure as failure:
            self._opening -= 1
            self._count -= 1
            if self._waiting > self._ready.qsize() + self._opening + self._returning:
                self._ready.put_nowait(failure)
                self._open_for_waiters()

    async def _return(self, session: Session, reusable: bool) -> None:
        try:
            async with asyncio.timeout(_CLOSING_TIMEOUT):
                await session.end()
        except Exception:  # noqa: BLE001 (whatever went wrong, the connection is dropped)
            reusable = False
        if reusable:
            self._ready.put_nowait(session)
        else:
            await self._drop(session)
        self._returning -= 1
        self._open_for_waiters()

    async def _drop(self, session: Session) -> None:
        with suppress(Exception):  # a frozen server never confirms
            await asyncio.wait_for(session.close(), _CLOSING_TIMEOUT)
        self._count -= 1
