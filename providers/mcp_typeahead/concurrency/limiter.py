"""A bounded queue for connections or threads."""

import asyncio
from collections import Counter, deque

from mcp_typeahead.errors import Overloaded

MAX_WAITING = 256


class Limiter:
    """Admits `total` tasks at a time, and at most `each` of one user. Users take turns."""

    def __init__(self, total: int, each: int) -> None:
        self._free = total
        self._each = each
        self._admitted = Counter[str]()
        self._waiting: dict[str, deque[asyncio.Future[None]]] = {}

    async def enter(self, user: str = "") -> None:
        queue = self._waiting.setdefault(user, deque())
        if len(queue) >= MAX_WAITING:
            raise Overloaded(f"more than {MAX_WAITING} requests are waiting their turn")
        turn = asyncio.get_running_loop().create_future()
        queue.append(turn)
        self._admit()
        try:
            await turn
        except asyncio.CancelledError:
            if not turn.cancelled():  # admitted and cancelled at the same moment
                self.leave(user)
            elif turn in queue:
                queue.remove(turn)
            raise

    def leave(self, user: str = "") -> None:
        self._free += 1
        self._admitted[user] -= 1
        self._admit()

    def _admit(self) -> None:
        for user, queue in list(self._waiting.items()):
            while queue and self._free and self._admitted[user] < self._each:
                if not (turn := queue.popleft()).cancelled():
                    turn.set_result(None)
                    self._free -= 1
                    self._admitted[user] += 1
                    self._waiting[user] = self._waiting.pop(user)  # to the back of the line
            if not queue:
                del self._waiting[user]
