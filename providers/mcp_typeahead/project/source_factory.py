"""Makes the source that a definition describes. A new kind of source is added here."""

import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Protocol, runtime_checkable

import platformdirs
from sqlalchemy import URL

from mcp_typeahead.completion.deadline import NEVER
from mcp_typeahead.completion.query import Source
from mcp_typeahead.config.definitions import Config, SourceDefinition
from mcp_typeahead.config.model import SourceKind
from mcp_typeahead.index.builder import RowFeed
from mcp_typeahead.index.layout import Layout
from mcp_typeahead.index.reader import Index
from mcp_typeahead.index.refresher import IndexRefresher
from mcp_typeahead.index.store import IndexStore
from mcp_typeahead.index.worker import Job
from mcp_typeahead.observability import telemetry
from mcp_typeahead.rows.files.reader import FileFeed
from mcp_typeahead.rows.loader import LoaderSource
from mcp_typeahead.rows.values import feed_values
from mcp_typeahead.sources.handler import HandlerSource
from mcp_typeahead.sources.indexed import IndexedSource
from mcp_typeahead.sources.live import DatabaseFeed, LiveSource
from mcp_typeahead.sources.wrappers.cached import CachedSource
from mcp_typeahead.sources.wrappers.logged import LoggedSource
from mcp_typeahead.sources.wrappers.measured import MeasuredSource
from mcp_typeahead.sources.wrappers.shared import SharedSource
from mcp_typeahead.sql.pool import Database
from mcp_typeahead.user_code.functions import find_function

LARGEST_FILE_IN_MEMORY = 1024 * 1024
# The keys that decide what an index holds.
_INDEXED_KEYS = {"file", "encoding", "table", "query", "where", "value", "title", "description"}
_INDEXED_KEYS |= {"search", "rank", "match", "typos", "show_title"}


@runtime_checkable
class Loading(Protocol):
    """A source with work to do before it can answer."""

    def start(self) -> None: ...

    async def ready(self) -> None: ...


@runtime_checkable
class Closable(Protocol):
    async def close(self) -> None: ...


class SourceFactory:
    def __init__(self, config: Config, databases: Mapping[str, Database], builds: bool) -> None:
        self._config = config
        self._databases = databases
        self._builds = builds

    def source(self, definition: SourceDefinition) -> Source:
        """Raises a `SourceFailure` for what is already known to be wrong."""
        spec, folder = definition.spec, definition.origin.folder
        match definition.kind:
            case SourceKind.VALUES:
                return Index.in_memory(_layout(definition), partial(feed_values, definition))
            case SourceKind.FILE:
                return self._file_source(definition)
            case SourceKind.TABLE | SourceKind.QUERY:
                return self._sql_source(definition)
            case SourceKind.LOADER:
                function = find_function(spec.loader or "", folder)
                return LoaderSource(function, definition.columns, _layout(definition))
            case SourceKind.HANDLER:
                return HandlerSource(find_function(spec.handler or "", folder))

    def _file_source(self, definition: SourceDefinition) -> Source:
        file = definition.origin.locate(definition.spec.file or "").resolve()
        feed = FileFeed(file, definition.spec.encoding, definition.columns)
        size, changed = feed.stat()
        if size <= LARGEST_FILE_IN_MEMORY:
            return Index.in_memory(_layout(definition), feed)
        job = self._job(definition, feed, str(file), version=(size, changed))
        refresher = IndexRefresher(definition.name, job, refresh=NEVER, count_timeout=NEVER)
        return IndexedSource(definition.name, refresher, live=None, builds=True)

    def _sql_source(self, definition: SourceDefinition) -> Source:
        assert definition.database
        spec, url = definition.spec, definition.database.address.url
        live: Source = SharedSource(
            LiveSource(definition, self._databases[definition.database.name])
        )
        if spec.cache:
            live = CachedSource(live, definition.name, spec.cache)
        if spec.index is None:
            return live
        job = self._job(definition, DatabaseFeed(definition), _identity(url))
        refresher = IndexRefresher(definition.name, job, spec.index.refresh, spec.count_timeout)
        return IndexedSource(definition.name, refresher, live, self._builds)

    def _job(
        self, definition: SourceDefinition, feed: RowFeed, place: object, version: object = None
    ) -> Job:
        origin = self._config.origin
        owner = (str((origin.folder / origin.file.name).resolve()), definition.name, place)
        keys = definition.spec.model_dump_json(include=_INDEXED_KEYS)
        content = (keys, definition.outline.parents, version)
        store = IndexStore(index_folder(self._config), definition.name, owner, content)
        return Job(store, _layout(definition), feed)


def observed(source: Source, name: str) -> Source:
    logged = LoggedSource(source, name)
    return MeasuredSource(logged, name) if telemetry.is_collected() else logged


def index_folder(config: Config) -> Path:
    chosen = config.server.index_dir
    return config.origin.locate(chosen) if chosen else platformdirs.user_cache_path("mcp-typeahead")


def _layout(definition: SourceDefinition) -> Layout:
    parents = tuple(parent for parent in definition.outline.parents if parent.column)
    return Layout(definition.matching, parents, len(definition.spec.search))


def _identity(url: URL) -> object:
    """Which database and role, also where the environment fills in what the URL leaves out."""
    if url.drivername == "sqlite":
        return str(Path(str(url.database)).resolve())
    defaults = ["PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE"]
    return url._replace(password=None).render_as_string(), [os.environ.get(n) for n in defaults]
