"""`folder`: the files below a folder as they are now, one level at a time."""

import heapq
import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from mcp_typeahead.completion.meanings import Found, Meaning, Unknown
from mcp_typeahead.completion.misplaced import (
    MOST_NAMESAKES,
    end_of_search,
    last_name,
    with_namesakes,
)
from mcp_typeahead.completion.name_rules import NameRule
from mcp_typeahead.completion.sampled import near_among_suggestions
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.completion.source import Source
from mcp_typeahead.concurrency.deadline import has_passed
from mcp_typeahead.concurrency.threads import Threads
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.search.answer import FETCH_SIZE, NOTHING, Answer, Item, page_of
from mcp_typeahead.search.names import NamedRow
from mcp_typeahead.search.text.fold import NOT_STORABLE, fold

MAX_THREADS = 8  # a network folder that hangs keeps each of them


class FolderSource(Source):
    def __init__(
        self, root: Path, patterns: Sequence[str], *, folders: bool, hidden: bool, outside: bool
    ) -> None:
        self._root = root
        self._takes_folders = folders
        self._takes_hidden = hidden
        self._takes_outside = outside
        self._patterns = [pattern.lower() for pattern in patterns] or ["*"]
        self._threads = Threads(MAX_THREADS)
        self._require_folder()

    async def ready(self) -> None:
        await self._threads.run(self._require_folder)

    def _require_folder(self) -> None:
        if not self._root.is_dir():
            problem = f"there is no folder {self._root}; paths start from the YAML file's folder"
            raise SourceFailure(problem)

    async def suggest(self, text: str, scope: Scope) -> Answer:
        return await self._threads.run(lambda: self._page(text, scope))

    async def near(self, text: str, scope: Scope) -> Answer:
        text = self._from_root(text.strip())
        near = await near_among_suggestions(
            partial(self.suggest, scope=scope), text, scope.deadline, "/"
        )
        search = replace(scope, deadline=end_of_search(scope.deadline))
        namesakes = await self._threads.run(lambda: self._namesakes(text, search))
        return with_namesakes(text, near, namesakes, "/")

    async def resolve(self, texts: Sequence[str], scope: Scope, rule: NameRule) -> list[Meaning]:
        return await self._threads.run(lambda: [self._meaning(text) for text in texts])

    def _page(self, text: str, scope: Scope) -> Answer:
        *upper, last = text.lstrip().split("/")
        if (above := self._path_of(upper, scope)) is None:
            return NOTHING
        typed, without = fold(last), set(scope.without)
        names = self._names(above, typed, scope)
        matches = [
            (f != typed, f, above + name) for f, name in names if above + name not in without
        ]
        return page_of([path for *_, path in heapq.nsmallest(FETCH_SIZE, matches)], len(matches))

    def _meaning(self, text: str) -> Meaning:
        """Any spelling of a path stands for itself, but its names must be exact."""
        path = self._relative(text)
        self._require_folder()
        if self._takes_outside and self._may_lead_outside(path):
            return Found(text, NamedRow(Item(text)))
        if not text or path.anchor:
            return Unknown(text)
        entry, is_folder = self._root, True
        for name in path.parts:
            entry /= name
            if (offered := self._offered_as(entry)) is None:
                return Unknown(text)
            is_folder = offered.endswith("/")
        is_taken = self._takes_folders if is_folder else not text.endswith(("/", "/."))
        return Found(text, NamedRow(Item(text))) if is_taken else Unknown(text)

    def _may_lead_outside(self, path: Path) -> bool:
        if path.anchor or ".." in path.parts or path.parts[:1] == ("~",):
            return True
        real = Path(os.path.realpath(self._root / path))
        return not real.is_relative_to(os.path.realpath(self._root))

    def _relative(self, text: str) -> Path:
        path = Path(text)
        for root in (self._root.absolute(), os.path.realpath(self._root)):
            if path.is_relative_to(root):
                path = path.relative_to(root)
        return path

    def _from_root(self, text: str) -> str:
        """The text as suggestions would spell it."""
        path = self._relative(text)
        return path.as_posix() + ("/" if text.endswith("/") else "") if path.parts else text

    def _namesakes(self, text: str, scope: Scope) -> list[Item]:
        """As many as there is time to find. Those below the text's own folders are found first."""
        *upper, _ = text.split("/")
        name, found, seen = fold(last_name(text, "/")), list[Item](), set[str]()
        with suppress(SourceFailure):  # the time is up
            starts = [""]
            for folder in upper:
                if len(spelled := self._spelled(starts[-1], f"{folder}/", scope)) != 1:
                    break
                starts.append(starts[-1] + spelled[0])
            for start in reversed(starts):
                for path in self._walk(start, name, seen, scope):
                    if path not in scope.without:
                        found.append(Item(path))
                    if len(found) >= MOST_NAMESAKES:
                        return found
        return found

    def _walk(self, start: str, name: str, seen: set[str], scope: Scope) -> Iterator[str]:
        """Paths whose last name has that fold, the shallowest first. Links may lead in a circle."""
        waiting = deque([start])
        while waiting:
            if (above := waiting.popleft()) in seen:
                continue
            seen.add(above)
            with suppress(OSError), os.scandir(self._root / above) as entries:
                for entry in entries:
                    if has_passed(scope.deadline):
                        raise Timeout
                    is_folder = entry.is_dir(follow_symlinks=False)
                    is_namesake = fold(entry.name) == name
                    if (is_folder or is_namesake) and (offered := self._offered_as(entry)):
                        if is_folder:
                            waiting.append(above + offered)
                        if is_namesake and (self._takes_folders or not offered.endswith("/")):
                            yield above + offered

    def _path_of(self, folders: Sequence[str], scope: Scope) -> str | None:
        self._require_folder()
        path = ""
        for name in folders:
            if len(found := self._spelled(path, f"{name}/", scope)) != 1:
                return None
            path += found[0]
        return path

    def _spelled(self, above: str, text: str, scope: Scope) -> list[str]:
        """The entry of that name, or else those that differ from it only in case and accents."""
        bare = text.removesuffix("/")
        is_one_name = Path(bare).name == bare and not Path(bare).drive  # not `a\\b` on Windows
        if bare and is_one_name and self._offered_as(self._root / above / bare) == text:
            return [text]
        typed = fold(text.strip())
        return [
            name for f, name in self._names(above, typed.removesuffix("/"), scope) if f == typed
        ]

    def _names(self, above: str, start: str, scope: Scope) -> Iterator[tuple[str, str]]:
        """The fold and the name of each entry that starts so. Only this one level is read."""
        gone = (FileNotFoundError, NotADirectoryError, PermissionError)
        try:
            with suppress(*gone), os.scandir(self._root / above) as entries:
                for entry in entries:
                    if has_passed(scope.deadline):
                        raise Timeout
                    if fold(entry.name).startswith(start) and (name := self._offered_as(entry)):
                        yield fold(name), name
        except OSError as error:
            raise SourceFailure(f"cannot read {self._root}: {error.strerror}") from None

    def _offered_as(self, entry: Path | os.DirEntry[str]) -> str | None:
        """Its name, with a `/` for a folder. None for what is hidden, outside or not wanted."""
        name = entry.name
        if name == ".." or self._hides(name) or NOT_STORABLE.search(name):
            return None
        with suppress(OSError, ValueError):  # the latter for a link that leads outside
            if entry.is_symlink() or os.name == "nt":  # a junction is no symbolic link
                inside = Path(os.path.realpath(entry)).relative_to(os.path.realpath(self._root))
                if any(map(self._hides, inside.parts)):
                    return None
            if entry.is_dir():
                return f"{name}/"
            if entry.is_file() and any(
                fnmatch(name.lower(), pattern) for pattern in self._patterns
            ):
                return name
        return None

    def _hides(self, name: str) -> bool:
        return name.startswith(".") and not self._takes_hidden
