"""An open index. Bounded look-ups run on the event loop; all others take a thread."""

import asyncio
import sqlite3
import uuid
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from mcp_typeahead.completion.answer import Answer
from mcp_typeahead.completion.errors import SourceFailure, Timeout
from mcp_typeahead.completion.limiter import Limiter
from mcp_typeahead.completion.query import Query
from mcp_typeahead.rows.row import Row

from .builder import build, no_progress
from .layout import Layout
from .search import Searcher, TakesLonger

_THREADS = 2


class Damaged(SourceFailure):
    """The file changed after it was opened."""


class Index:
    file: Path | None = None

    def __init__(self, uri: str, layout: Layout, count_timeout: float) -> None:
        # All are opened now, since another process may remove the file once it is superseded.
        self._on_loop = Searcher(uri, layout, count_timeout)
        self._idle = [Searcher(uri, layout, count_timeout) for _ in range(_THREADS)]
        self._threads = ThreadPoolExecutor(_THREADS, "typeahead-index")
        self._limiter = Limiter(_THREADS, each=_THREADS)
        self.row_count = self._on_loop.row_count

    @classmethod
    def from_file(cls, file: Path, layout: Layout, count_timeout: float) -> Self:
        index = cls(f"{file.as_uri()}?mode=ro&immutable=1", layout, count_timeout)
        index.file = file
        return index

    @classmethod
    def in_memory(cls, layout: Layout, rows: Iterable[Row]) -> Self:
        uri = f"file:/{uuid.uuid4()}?vfs=memdb"
        database = sqlite3.connect(uri, uri=True)
        try:
            build(database, layout, rows, no_progress)
            return cls(uri, layout, count_timeout=float("inf"))
        finally:
            database.close()

    async def answer(self, query: Query) -> Answer:
        try:
            try:
                return self._on_loop.answer(query, bounded=True)
            except TakesLonger:
                return await self._answer_in_thread(query)
        except (sqlite3.DatabaseError, ValueError) as error:
            raise _as_failure(error) from None

    def repeated_value(self) -> str | None:
        """Any value that breaks `unique`. Reads every row."""
        return self._on_loop.repeated_value()

    async def _answer_in_thread(self, query: Query) -> Answer:
        await self._limiter.enter()
        searcher = self._idle.pop()
        searcher.deadline_check.deadline = query.deadline

        def release(done: asyncio.Future[Answer]) -> None:
            done.exception()  # nobody else looks at it when the question was abandoned
            self._idle.append(searcher)
            self._limiter.leave()

        work = asyncio.wrap_future(self._threads.submit(searcher.answer, query, bounded=False))
        work.add_done_callback(release)
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            if not work.done():
                searcher.deadline_check.deadline = 0
            raise


def _as_failure(error: Exception) -> SourceFailure:
    # Without a name, it is a stored text or bitmap that does not parse.
    name = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT")
    if name == "SQLITE_INTERRUPT":
        return Timeout()
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_IOERR")):
        return Damaged("the index file is damaged", detail=str(error))
    return SourceFailure(f"the index refused the question with {name}", detail=str(error))
