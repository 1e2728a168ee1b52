"""Everything that one load of a file has opened. A reload makes a new project."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.deadline import until
from mcp_typeahead.completion.errors import RequestError, SourceFailure
from mcp_typeahead.completion.graph import LOADING_TIMEOUT, Ref
from mcp_typeahead.completion.item_lists import with_lists
from mcp_typeahead.config.definitions import (
    Config,
    ContentDefinition,
    PromptDefinition,
    ResourceDefinition,
    SourceDefinition,
)
from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.index.storage.folder import remove_unused
from mcp_typeahead.sql.databases import OpenDatabase, open_database

from .content import ContentReader, render_prompt
from .source_factory import OpenSource, SourceFactory, index_folder, observed
from .titles import titles_for

MAX_URI_LENGTH = 16 * 1024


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
        factory = SourceFactory(config, self.databases, builds_indexes)
        for name, definition in config.sources.items():
            try:
                if definition.database or not (definition.spec.table or definition.spec.query):
                    self.sources[name] = factory.open(
                        definition, earlier.sources.get(name) if earlier else None
                    )
            except SourceFailure as failure:
                self.mistakes.append(definition.mistake_for(failure))
        if self.mistakes and not lenient:
            raise ConfigError(self.mistakes)
        watched = {
            name: observed(opened.source, config.sources[name].outline)
            for name, opened in self.sources.items()
        }
        tables = {name: opened.live for name, opened in self.sources.items() if opened.live}
        self.catalog = Catalog((definition.ref for definition in config.refs), watched, tables)
        self.contents = {
            key: ContentReader(each, self.database_of(each))
            for key, each in config.contents.items()
        }
        self._users = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def start(self) -> None:
        """Begin to load and index now, and not on the first keystroke."""
        for opened in self.sources.values():
            opened.source.start()

    async def ready(self, but_for: "Project | None" = None) -> None:
        """Wait for loaders and large files, but for those that another project shares.

        What is wrong with them raises `ConfigError`.
        """
        self.start()
        mistakes = []
        for name, opened in self.sources.items():
            try:
                if but_for is None or but_for.sources.get(name) is not opened:
                    await opened.source.ready()
            except SourceFailure as failure:
                mistakes.append(self.config.sources[name].mistake_for(failure))
        if mistakes:
            raise ConfigError(mistakes)

    def database_of(self, reader: SourceDefinition | ContentDefinition) -> OpenDatabase | None:
        return self.databases[reader.database.name] if reader.database else None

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

    async def close(self, but_for: Callable[[], Iterable["Project"]] = tuple) -> None:
        """What it shares with the projects that `but_for` gives stays open."""
        while self._users:  # each of them has a deadline
            await asyncio.sleep(0.01)
        shared = {id(p) for o in but_for() for p in (*o.sources.values(), *o.databases.values())}
        sources = [opened.source for opened in self.sources.values() if id(opened) not in shared]
        await asyncio.gather(*(source.close() for source in sources))
        await asyncio.gather(*(d.close() for d in self.databases.values() if id(d) not in shared))

    async def loaded(self, ref: Ref) -> None:
        """Wait for first builds that no database can stand in for, which a keystroke would not."""
        for source in (a.source for a in ref.arguments.values() if a.source):
            if self.lacks_index(source.name) and not self.sources[source.name].live:
                with suppress(SourceFailure):  # the request then meets it too
                    async with until(time.monotonic() + LOADING_TIMEOUT):
                        await self.sources[source.name].source.ready()

    def remove_unused_indexes(self) -> None:
        """Those of sources that were renamed, removed, or have no index any more."""
        indexed = {name for name, opened in self.sources.items() if opened.refresher}
        remove_unused(index_folder(self.config), self.config.absolute_file, indexed)

    async def prompt_messages(
        self, prompt: PromptDefinition, values: dict[str, str], caller: Caller
    ) -> list[tuple[str, str]]:
        templates = (message.template for message in prompt.messages)
        titles = await titles_for(templates, self.catalog, prompt.ref, values, caller)
        return await render_prompt(prompt, {**titles, **with_lists(prompt.ref, values)})

    async def resource_text(self, ref: Ref, values: dict[str, str], caller: Caller) -> str | None:
        reader, titles = await self._reader_and_titles(ref, values, caller)
        return await reader.resource_text(values, titles, caller)

    async def tool_result(
        self, ref: Ref, values: dict[str, str], caller: Caller
    ) -> tuple[str, dict[str, Any]]:
        reader, titles = await self._reader_and_titles(ref, values, caller)
        return await reader.tool_result(values, titles, caller)

    async def _reader_and_titles(
        self, ref: Ref, values: dict[str, str], caller: Caller
    ) -> tuple[ContentReader, dict[str, Any]]:
        reader = self.contents[ref.kind, ref.name]
        templates = [reader.definition.spec.template or ""]
        return reader, await titles_for(templates, self.catalog, ref, values, caller)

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
