"""Everything that one load of a file has opened. A reload makes a new project."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Self, TypeVar

from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.graph import LOADING_TIMEOUT, Ref
from mcp_typeahead.completion.observed import ObservedSource
from mcp_typeahead.completion.row_source import RowSource
from mcp_typeahead.completion.scope import SECONDS_TO_VERIFY
from mcp_typeahead.concurrency.deadline import until
from mcp_typeahead.config.definitions import (
    Config,
    ContentDefinition,
    ResourceDefinition,
    SourceDefinition,
)
from mcp_typeahead.config.guard_rules import repeat_problem, sources_of_tenant_keys
from mcp_typeahead.config.mistakes import ConfigError, Mistake
from mcp_typeahead.config.tool_rules import ToolRules
from mcp_typeahead.errors import RequestError, SourceError, SourceFailure, StillFetching
from mcp_typeahead.origins.opening import Opening, index_folder
from mcp_typeahead.origins.sql.databases import OpenDatabase, open_database
from mcp_typeahead.search.answer import Answer
from mcp_typeahead.search.storage.folder import remove_unused

from .content import ContentReader
from .open_sources import OpenSource, open_or_keep

MAX_URI_LENGTH = 16 * 1024
_MOST_WAITS_FOR_A_COPY = 3  # another copy may have the turn first
T = TypeVar("T")


class Project:
    def __init__(
        self,
        config: Config,
        *,
        builds_indexes: bool = True,
        lenient: bool = False,
        earlier: "Project | None" = None,
    ) -> None:
        """Connects to nothing yet. Unless `lenient`, the file's mistakes raise `ConfigError`.

        The databases and sources that are unchanged since the `earlier` load are shared with it.
        """
        self.config = config
        self.databases: dict[str, OpenDatabase] = {}
        for name, named in config.databases.items():
            kept = earlier.databases.get(name) if earlier else None
            is_same = kept and kept.address == named.address
            self.databases[name] = kept if kept and is_same else open_database(named.address)
        self.sources: dict[str, OpenSource] = {}
        self.mistakes = list(config.mistakes)
        for name, definition in config.sources.items():
            try:
                if definition.database or not (definition.spec.table or definition.spec.query):
                    opening = Opening(definition, config, self.databases, builds_indexes)
                    before = earlier.sources.get(name) if earlier else None
                    self.sources[name] = open_or_keep(opening, before)
            except SourceFailure as failure:
                self.mistakes.append(definition.mistake_for(failure))
        self.mistakes += self._repeated_tenant_keys()
        if self.mistakes and not lenient:
            raise ConfigError(self.mistakes)
        watched = {
            name: ObservedSource(opened.with_names(config.sources[name]), name)
            for name, opened in self.sources.items()
        }
        self.tool_rules = ToolRules(config)
        self.catalog = Catalog((each.ref for each in config.refs), watched, self._ref_by_patterns)
        self.contents = {
            key: ContentReader(each, self.database_of(each))
            for key, each in config.contents.items()
        }
        self._users = 0

    def _ref_by_patterns(self, tool: str) -> Ref | None:
        definition = self.tool_rules.fitted(tool)
        return definition.ref if definition else None

    def enforced(self, ref: Ref) -> Ref:
        """What we act on in front of a host."""
        return ref.enforced if self.config.server.watch else ref

    def _repeated_tenant_keys(self) -> Iterator[Mistake]:
        """In a `values` list. Other sources are tested when they are used."""
        for name in self.sources.keys() & set(sources_of_tenant_keys(self.config)):
            refresher, definition = self.sources[name].refresher, self.config.sources[name]
            if definition.spec.values and definition.spec.unique and refresher:
                refresher.open_newest()
                if (index := refresher.index) and index.breaks_unique:
                    problem = repeat_problem(index.repeated_value() or "")
                    yield definition.mistake_for(SourceFailure(problem, key=("unique",)))

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def start(self) -> None:
        """Begin to load and index now, and not on the first keystroke."""
        for opened in self.sources.values():
            opened.source.start()

    async def ready(self, except_shared_with: "Project | None" = None) -> None:
        """Wait for loaders and large files.

        What is wrong with them raises `ConfigError`.
        """
        self.start()
        mistakes = []
        for name, opened in self.sources.items():
            try:
                if not (except_shared_with and except_shared_with.sources.get(name) is opened):
                    await opened.source.ready()
            except SourceFailure as failure:
                mistakes.append(self.config.sources[name].mistake_for(failure))
        if mistakes:
            raise ConfigError(mistakes)

    def database_of(self, reader: SourceDefinition | ContentDefinition) -> OpenDatabase | None:
        return self.databases[reader.database.name] if reader.database else None

    def reader_of(self, ref: Ref) -> ContentReader:
        return self.contents[ref.kind, ref.name]

    def lacks_index(self, name: str) -> bool:
        refresher = self.sources[name].refresher if name in self.sources else None
        return refresher is not None and refresher.index is None

    @contextmanager
    def in_use(self) -> Iterator[Self]:
        self._users += 1
        try:
            yield self
        finally:
            self._users -= 1

    async def close(self, keep_shared_with: Callable[[], Iterable["Project"]] = tuple) -> None:
        while self._users:  # each of them has a deadline
            await asyncio.sleep(0.01)
        shared = {
            id(p) for o in keep_shared_with() for p in (*o.sources.values(), *o.databases.values())
        }
        sources = [opened.source for opened in self.sources.values() if id(opened) not in shared]
        await asyncio.gather(*(source.close() for source in sources))
        await asyncio.gather(*(d.close() for d in self.databases.values() if id(d) not in shared))

    async def loaded(self, ref: Ref) -> None:
        """Wait for first builds that no database can stand in for, which a keystroke would not."""
        for source in (a.source for a in ref.arguments.values() if a.source):
            if self.lacks_index(source.name) and not self.sources[source.name].source.table:
                with suppress(SourceFailure):  # the request then meets it too
                    async with until(time.monotonic() + LOADING_TIMEOUT):
                        await self.sources[source.name].source.ready()

    async def in_full(self, ask: Callable[[], Awaitable[Answer]]) -> Answer:
        """For one who asks only once: if copies in memory would widen the answer, wait for them."""
        answer = await self.when_fetched(ask, None)
        for _ in range(_MOST_WAITS_FOR_A_COPY):
            if not answer.is_narrow:
                break
            await asyncio.gather(*(each.source.wait() for each in self.sources.values()))
            answer = await ask()
        return answer

    async def when_fetched(
        self, ask: Callable[[], Awaitable[T]], seconds: float | None = SECONDS_TO_VERIFY
    ) -> T:
        """If a list is too late for a keystroke, wait up to that long for it, and ask again."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for _ in self.fetched_lists:  # one may have to be fetched for each parent in turn
                    try:
                        return await ask()
                    except (SourceError, StillFetching) as error:
                        if StillFetching not in (type(error), type(error.__cause__)):
                            raise
                    await asyncio.gather(*(each.wait() for each in self.fetched_lists))
        return await ask()

    @cached_property
    def fetched_lists(self) -> list[RowSource]:
        """The `tool` and `url` sources."""
        sources = (each.source for each in self.sources.values())
        return [each for each in sources if isinstance(each, RowSource) and each.outline.is_remote]

    def remove_unused_indexes(self) -> None:
        """Those of sources that were renamed, removed, or have no index any more."""
        indexed = {name for name, opened in self.sources.items() if opened.refresher}
        remove_unused(index_folder(self.config), self.config.absolute_file, indexed)

    def resources_matching(self, uri: str) -> Iterator[tuple[ResourceDefinition, dict[str, str]]]:
        """A fixed URI comes before the templates that fit it too."""
        if len(uri) > MAX_URI_LENGTH:
            raise RequestError(f"the URI is longer than {MAX_URI_LENGTH:,} characters")
        for resource in sorted(self.config.resources.values(), key=lambda r: bool(r.ref.arguments)):
            found = resource.uri.match(uri)
            if found is None and any(a.separator for a in resource.ref.arguments.values()):
                found = resource.uri.match(uri.replace(",", "%2C"))  # how RFC 6570 writes a list
            if found is not None:
                typed = {n: t if isinstance(t, str) else "/".join(t) for n, t in found.items()}
                yield resource, typed
