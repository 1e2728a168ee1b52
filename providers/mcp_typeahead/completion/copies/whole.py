"""One index of all of an origin's rows: a list's, a file's, a loader's, or a table's with `index`."""

import asyncio
import time
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from mcp_typeahead.completion.scope import SECONDS_TO_VERIFY, Scope
from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.concurrency.deadline import halfway_to, until
from mcp_typeahead.errors import IndexBuilding, SourceFailure, Timeout
from mcp_typeahead.search.text.keys import KeyKind
from mcp_typeahead.search.versions import SECONDS_TO_SETTLE

from .copied_rows import CopiedRows
from .copy import Copy
from .paths import CopiedPaths

if TYPE_CHECKING:  # NumPy is loaded with the first index
    from mcp_typeahead.search.index import Index

    from .refresher import IndexRefresher

_SECONDS_TO_ANSWER = 0.02
_SECONDS_TO_CATCH_UP = 30.0
_SECONDS_A_KEYSTROKE_WAITS = 0.3  # for a file that has changed to be read again


class Reread(Enum):
    """When the origin is read again, beside the refresher's own schedule."""

    NEVER = auto()
    IF_CHANGED = auto()  # its version shows that
    FOR_EACH_REQUEST = auto()  # nothing shows whether it has changed


class WholeCopy(Copy):
    def __init__(
        self,
        refresher: "IndexRefresher",
        reread: Reread = Reread.NEVER,
        *,
        is_optional: bool = False,
        waits_for_build: bool = True,
    ) -> None:
        """If it `is_optional`, the origin answers until there is an index."""
        self.refresher = refresher
        self._reread = reread
        self._is_optional = is_optional
        self._waits_for_build = waits_for_build
        self._tasks: BackgroundTasks | None = None
        self._prepared: Path | None = None  # the index file whose close matches are ready

    @property
    def has_expired(self) -> bool:
        return self.refresher.has_expired

    @property
    def value_kind(self) -> KeyKind | None:
        return self.refresher.index.value_kind if self.refresher.index else None

    async def kept(self, scope: Scope, patience: float = 0) -> CopiedRows | None:
        if (
            self._reread is Reread.IF_CHANGED
            and self.refresher.index
            and not self.refresher.is_current
        ):
            with suppress(SourceFailure):  # until it can be read, we suggest the rows that it had
                async with until(time.monotonic() + _SECONDS_A_KEYSTROKE_WAITS):
                    await self._catch_up()
        if (index := await self._index(scope)) is None:
            return None
        if self._tasks and index.file != self._prepared and index.view.layout.matching.typos:
            self._prepared = index.file
            self._tasks.start(_prepare_after_answer(index))
        # A join may repeat a row in the index, so only the origin can tell what really repeats.
        # An index by levels does not know its repeats at all.
        may_repeat = scope.is_tenant_key and (index.view.layout.separator or index.breaks_unique)
        is_current = not (scope.may_be_old or may_repeat) and self.refresher.is_current
        return _rows_of(index, scope, is_current)

    async def current(self, scope: Scope) -> CopiedRows:
        await self._index(scope)
        async with until(time.monotonic() + SECONDS_TO_VERIFY):
            if self._reread is Reread.IF_CHANGED:
                await self._catch_up()
            elif self._reread is Reread.FOR_EACH_REQUEST:
                await self.refresher.read_again(scope.began_ns)
        index = await self._index(scope)
        assert index
        return _rows_of(index, scope, is_current=True)

    def start(self) -> None:
        if self._tasks is None:
            self.refresher.open_newest()
            self._tasks = BackgroundTasks(self.refresher.subject)
            self._tasks.start(self.refresher.run())

    async def ready(self) -> None:
        await self._opened()
        await self._polled(time.monotonic() + _SECONDS_TO_CATCH_UP)
        if self._reread is Reread.IF_CHANGED:
            await self._catch_up()

    async def close(self) -> None:
        tasks, self._tasks = self._tasks, None
        if tasks:
            await tasks.cancel()

    async def _index(self, scope: Scope) -> "Index | None":
        self.refresher.discard_if_damaged()
        if self.refresher.index is None:
            # The wait ends just before the deadline, so that the error can name the cause.
            patience = scope.deadline - 0.01 if self._waits_for_build else time.monotonic() + 0.1
            try:
                async with until(patience):
                    await self._opened()
            except Timeout:
                raise IndexBuilding("waiting for its index to be built") from None
        if self.refresher.awaits_first_poll:
            await self._polled(halfway_to(scope.deadline))
        if self.refresher.index is None and not self._is_optional:
            raise IndexBuilding("waiting for its index to be built")
        return self.refresher.index

    async def _opened(self) -> None:
        self.start()
        if self.refresher.index is None and not self._is_optional:
            await self.refresher.has_tried.wait()
            if self.refresher.index is None and self.refresher.failure:
                raise self.refresher.failure.with_traceback(None)

    async def _polled(self, deadline: float) -> None:
        """An index that has just been opened lacks the changes since it was built."""
        if self.refresher.polling and self.refresher.index:
            with suppress(Timeout):
                async with until(deadline):
                    await self.refresher.polling.has_tried.wait()

    async def _catch_up(self) -> None:
        self.start()
        while not self.refresher.is_current:
            if self.refresher.store.origin.version() is None:  # it may be half written
                await asyncio.sleep(SECONDS_TO_SETTLE)
            else:
                await self.refresher.read_again(time.time_ns())


async def _prepare_after_answer(index: "Index") -> None:
    await asyncio.sleep(_SECONDS_TO_ANSWER)
    await index.prepare_close_matches()


def _rows_of(index: "Index", scope: Scope, is_current: bool) -> CopiedRows:
    kind = CopiedPaths if index.view.layout.separator else CopiedRows
    return kind(index, scope, is_current=is_current)
