"""Everything that one load of a file has opened. A reload makes a new project."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.catalog import Catalog
from mcp_typeahead.completion.errors import RequestError, SourceFailure
from mcp_typeahead.config.definitions import (
    Config,
    PromptDefinition,
    ResourceDefinition,
    SourceDefinition,
)
from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.sql.pool import Database

from .content import ResourceReader, render_prompt
from .source_factory import OpenSource, SourceFactory, observed
from .titles import titles_for

MAX_URI_LENGTH = 16 * 1024


class Project:
    def __init__(
        self, config: Config, *, builds_indexes: bool = True, lenient: bool = False
    ) -> None:
        """Connects to nothing yet. Unless `lenient`, the file's mistakes raise `ConfigError`."""
        self.config = config
        self.databases = {name: Database(d.address) for name, d in config.databases.items()}
        self.sources: dict[str, OpenSource] = {}
        self.mistakes = list(config.mistakes)
        factory = SourceFactory(config, self.databases, builds_indexes)
        for name, definition in config.sources.items():
            try:
                if definition.database or not (definition.spec.table or definition.spec.query):
                    self.sources[name] = factory.open(definition)
            except SourceFailure as failure:
                self.mistakes.append(definition.mistake_for(failure))
        if self.mistakes and not lenient:
            raise ConfigError(self.mistakes)
        watched = {name: observed(opened.source, name) for name, opened in self.sources.items()}
        self.catalog = Catalog((definition.ref for definition in config.refs), watched)
        self.resources = {
            name: ResourceReader(resource, self.database_of(resource))
            for name, resource in config.resources.items()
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

    async def ready(self) -> None:
        """Wait for loaders and large files. What is wrong with them raises `ConfigError`."""
        self.start()
        mistakes = []
        for name, opened in self.sources.items():
            try:
                await opened.source.ready()
            except SourceFailure as failure:
                mistakes.append(self.config.sources[name].mistake_for(failure))
        if mistakes:
            raise ConfigError(mistakes)

    def database_of(self, reader: SourceDefinition | ResourceDefinition) -> Database | None:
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

    async def close(self) -> None:
        while self._users:  # each of them has a deadline
            await asyncio.sleep(0.01)
        await asyncio.gather(*(opened.source.close() for opened in self.sources.values()))
        await asyncio.gather(*(database.close() for database in self.databases.values()))

    async def prompt_messages(
        self, prompt: PromptDefinition, values: dict[str, str], caller: Caller
    ) -> list[tuple[str, str]]:
        templates = (message.template for message in prompt.messages)
        titles = await titles_for(templates, self.catalog, prompt.ref, values, caller)
        return render_prompt(prompt, {**titles, **values})

    async def resource_text(
        self, resource: ResourceDefinition, values: dict[str, str], caller: Caller
    ) -> str | None:
        templates = [resource.spec.template or ""]
        titles = await titles_for(templates, self.catalog, resource.ref, values, caller)
        return await self.resources[resource.ref.name].read(values, titles, caller)

    def resources_matching(self, uri: str) -> Iterator[tuple[ResourceDefinition, dict[str, str]]]:
        """A fixed URI comes before the templates that fit it too."""
        if len(uri) > MAX_URI_LENGTH:
            raise RequestError(f"the URI is longer than {MAX_URI_LENGTH:,} characters")
        for resource in sorted(self.config.resources.values(), key=lambda r: bool(r.ref.arguments)):
            if (found := resource.uri.match(uri)) is not None:
                typed = {n: t if isinstance(t, str) else "/".join(t) for n, t in found.items()}
                yield resource, typed
