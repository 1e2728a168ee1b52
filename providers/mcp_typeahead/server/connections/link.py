"""The connection from `wrap` to its host, as lines of JSON-RPC."""

import asyncio
from collections.abc import AsyncIterable
from typing import Any, Protocol

# Clients wait about two seconds for us before they send a signal of their own.
SECONDS_TO_EXIT = 1.5


class Link(Protocol):
    async def send(self, line: bytes) -> None: ...

    def lines(self) -> AsyncIterable[bytes]: ...

    async def ended(self) -> None:
        """Return when the host has ended by itself."""

    async def end(self, ended: asyncio.Future[None], stopped: asyncio.Future[Any]) -> int:
        """Returns our exit status. `stopped` has the number of any signal that we received."""
