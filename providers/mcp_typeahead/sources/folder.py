"""`folder`: the files below a folder as they are now, one level at a time."""

import asyncio
import heapq
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from mcp_typeahead.completion.answer import FETCH_SIZE, NOTHING, Answer, page_of
from mcp_typeahead.completion.deadline import has_passed
from mcp_typeahead.completion.errors import SourceFailure, Timeout
from mcp_typeahead.completion.limiter import Limiter
from mcp_typeahead.completion.query import Query, QueryKind, Source
from mcp_typeahead.matching.fold import NOT_STORABLE, fold
from mcp_typeahead.observability.throttle import ErrorLogThrottle
from mcp_typeahead.user_code.threads import in_daemon_thread

MAX_THREADS = 8  # a network folder that hangs keeps each of them


class FolderSource(Source):
    def __init__(self, root: Path, patterns: Sequence[str]) -> None:
        self._root = root
        self._patterns = [pattern.lower() for pattern in patterns] or ["*"]
        self._threads = Limiter(MAX_THREADS, each=MAX_THREADS)
        self._error_log = ErrorLogThrottle(f"the folder {root}")
        self._require_folder()

    async def ready(self) -> None:
        await in_daemon_thread(self._require_folder)

    def _require_folder(self) -> None:
        if not self._root.is_dir():
            problem = f"there is no folder {self._root}; paths start from the YAML file's folder"
            raise SourceFailure(problem)

    async def answer(self, query: Query) -> Answer:
        await self._threads.enter()
        work = in_daemon_thread(lambda: self._answer(query))
        work.add_done_callback(lambda _: self._threads.leave())
        return await asyncio.shield(work)

    def _answer(self, query: Query) -> Answer:
        if not self._root.is_dir():
            self._error_log.report("it is gone, so nothing is offered")
            return NOTHING
        self._error_log.clear()
        *upper, last = query.text.lstrip().split("/")
        above = ""
        for name in upper:
            if len(found := self._spelled(above, f"{name}/", query)) != 1:
                return NOTHING
            above += found[0]
        if query.kind is QueryKind.RESOLVE:
            return page_of([above + name for name in self._spelled(above, last, query)[:2]])
        typed, without = fold(last), set(query.without)
        names = self._names(above, typed, query)
        matches = [
            (f != typed, f, above + name) for f, name in names if above + name not in without
        ]
        return page_of([path for *_, path in heapq.nsmallest(FETCH_SIZE, matches)], len(matches))

    def _spelled(self, above: str, text: str, query: Query) -> list[str]:
        """The entry of that name, or else those that differ from it only in case and accents."""
        bare = text.removesuffix("/")
        is_one_name = Path(bare).name == bare and not Path(bare).drive  # not `a\\b` on Windows
        if bare and is_one_name and self._offered_as(self._root / above / bare) == text:
            return [text]
        typed = fold(text.strip())
        return [
            name for f, name in self._names(above, typed.removesuffix("/"), query) if f == typed
        ]

    def _names(self, above: str, start: str, query: Query) -> Iterator[tuple[str, str]]:
        """The fold and the name of each entry that starts so. Only this one level is read."""
        gone = (FileNotFoundError, NotADirectoryError, PermissionError)
        try:
            with suppress(*gone), os.scandir(self._root / above) as entries:
                for entry in entries:
                    if has_passed(query.deadline):
                        raise Timeout
                    if fold(entry.name).startswith(start) and (name := self._offered_as(entry)):
                        yield fold(name), name
        except OSError as error:
            raise SourceFailure(f"cannot read {self._root}: {error.strerror}") from None

    def _offered_as(self, entry: Path | os.DirEntry[str]) -> str | None:
        """Its name, with a `/` for a folder. None for what is hidden, outside or not wanted."""
        name = entry.name
        if name.startswith(".") or NOT_STORABLE.search(name):
            return None
        with suppress(OSError, ValueError):  # the latter for a link that leads outside
            if entry.is_symlink() or os.name == "nt":  # a junction is no symbolic link
                inside = Path(os.path.realpath(entry)).relative_to(os.path.realpath(self._root))
                if any(part.startswith(".") for part in inside.parts):
                    return None
            if entry.is_dir():
                return f"{name}/"
            if entry.is_file() and any(
                fnmatch(name.lower(), pattern) for pattern in self._patterns
            ):
                return name
        return None
