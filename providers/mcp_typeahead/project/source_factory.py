"""Makes the source that a definition describes. A new kind of source is added here."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from mcp_typeahead.completion.deadline import NEVER
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.completion.graph import SourceOutline
from mcp_typeahead.completion.query import Source
from mcp_typeahead.config.definitions import Config, SourceDefinition
from mcp_typeahead.config.model import IndexSpec, SourceKind
from mcp_typeahead.index.build.worker import Job
from mcp_typeahead.index.refresher import IndexRefresher
from mcp_typeahead.index.storage.folder import IndexFiles, Owner
from mcp_typeahead.index.storage.layout import Layout
from mcp_typeahead.index.store import FileStore, MemoryStore
from mcp_typeahead.observability import telemetry
from mcp_typeahead.rows.database import DatabaseRows
from mcp_typeahead.rows.files.reader import FileRows
from mcp_typeahead.rows.index_only import IndexOnlyRows
from mcp_typeahead.rows.levels import LEVEL_PARENTS, LevelRows
from mcp_typeahead.rows.loader import LoaderRows
from mcp_typeahead.rows.row import RowReader
from mcp_typeahead.rows.values import ListRows
from mcp_typeahead.sources.folder import FolderSource
from mcp_typeahead.sources.handler import HandlerSource
from mcp_typeahead.sources.indexed import IndexedSource
from mcp_typeahead.sources.live import LiveSource
from mcp_typeahead.sources.value_lookup import ValueLookup
from mcp_typeahead.sources.wrappers.cached import CachedSource
from mcp_typeahead.sources.wrappers.confirmed import ConfirmedSource
from mcp_typeahead.sources.wrappers.levelled import LevelledSource
from mcp_typeahead.sources.wrappers.list_resolving import ListResolvingSource
from mcp_typeahead.sources.wrappers.logged import LoggedSource
from mcp_typeahead.sources.wrappers.measured import MeasuredSource
from mcp_typeahead.sources.wrappers.shared import SharedSource
from mcp_typeahead.sources.wrappers.time_limited import TimeLimitedSource
from mcp_typeahead.sql.databases import OpenDatabase
from mcp_typeahead.sql.reading.base import IndexOnlyDatabase
from mcp_typeahead.user_code.functions import find_function

if TYPE_CHECKING:  # a file without a database does not load SQLAlchemy
    from sqlalchemy import URL

LARGEST_FILE_IN_MEMORY = 1024 * 1024
LARGEST_FILE_TO_WAIT_FOR = 3 * 1024 * 1024  # its index takes a few seconds
# A change to any other key of a source makes a new index.
_KEYS_THAT_KEEP_THE_INDEX = {"timeout", "count_timeout", "cache", "index", "unique", "database"}


@dataclass(frozen=True)
class OpenSource:
    source: Source
    rows: RowReader | None = None  # a handler has none
    refresher: IndexRefresher | None = None
    live: LiveSource | None = None  # of a SQL source, also where it has an index
    made_from: object = None  # a reload keeps the source while this stays equal


class SourceFactory:
    def __init__(self, config: Config, databases: Mapping[str, OpenDatabase], builds: bool) -> None:
        self._config = config
        self._databases = databases
        self._builds = builds

    def open(self, definition: SourceDefinition, earlier: OpenSource | None) -> OpenSource:
        """Raises a `SourceFailure` for what is already known to be wrong."""
        try:
            made_from = self._inputs_of(definition)
            if earlier and earlier.made_from == made_from:
                return earlier
            opened = self._open(definition)
            if separator := definition.spec.levels:
                opened = replace(opened, source=LevelledSource(opened.source, separator))
            lookup = ValueLookup(opened.rows) if isinstance(opened.rows, IndexOnlyRows) else None
            if (database := opened.live or lookup) and opened.refresher:
                confirmed = ConfirmedSource(opened.source, database, opened.refresher)
                opened = replace(opened, source=confirmed)
            return replace(opened, made_from=made_from)
        except (OSError, ValueError) as error:  # such as a path that is too long, or holds a NUL
            raise SourceFailure(f"cannot be opened: {getattr(error, 'strerror', error)}") from None

    def _inputs_of(self, definition: SourceDefinition) -> object:
        if definition.kind is SourceKind.LOADER:
            return object()  # its rows may have changed unseen, so every load calls it
        file = definition.spec.file and definition.origin.locate(definition.spec.file).resolve()
        status = file.stat() if file and file.exists() else None
        return (
            definition.spec,
            definition.outline,
            definition.origin.folder,
            index_folder(self._config),
            definition.database and self._databases[definition.database.name],
            status and (file, status.st_mtime_ns, status.st_size, status.st_ino),
        )

    def _open(self, definition: SourceDefinition) -> OpenSource:
        spec, folder = definition.spec, definition.origin.folder
        match definition.kind:
            case SourceKind.VALUES:
                return _in_memory(definition, ListRows(spec.values or [], definition.columns))
            case SourceKind.FILE:
                return self._file_source(definition)
            case SourceKind.TABLE | SourceKind.QUERY:
                return self._sql_source(definition)
            case SourceKind.LOADER:
                rows = LoaderRows(find_function(spec.loader or "", folder), definition.columns)
                return _in_memory(definition, rows, at_once=False)
            case SourceKind.HANDLER:
                return OpenSource(HandlerSource(find_function(spec.handler or "", folder)))
            case SourceKind.FOLDER:
                root = definition.origin.locate(spec.folder or "")
                return OpenSource(FolderSource(root, spec.glob))

    def _file_source(self, definition: SourceDefinition) -> OpenSource:
        spec = definition.spec
        file = definition.origin.locate(spec.file or "").resolve()
        rows = FileRows(
            file, spec.encoding, definition.columns, spec.quoting, spec.sheet, spec.rows
        )
        version, size = rows.stat(), rows.text_size()  # a small packed file may hold many rows
        if size <= LARGEST_FILE_IN_MEMORY:
            return _in_memory(definition, rows)
        store = FileStore(self._job(definition, rows, str(file), version), counts=True)
        refresher = IndexRefresher(definition.name, store)
        waits = size <= LARGEST_FILE_TO_WAIT_FOR
        return OpenSource(IndexedSource(refresher, waits_for_build=waits), rows, refresher)

    def _sql_source(self, definition: SourceDefinition) -> OpenSource:
        assert definition.database
        spec, name = definition.spec, definition.name
        database = self._databases[definition.database.name]
        if isinstance(database, IndexOnlyDatabase):
            copied = IndexOnlyRows(definition, database)
            refresher = self._refresher(definition, copied, is_needed=True)
            return OpenSource(IndexedSource(refresher), copied, refresher)
        rows = DatabaseRows(definition, database)
        table = LiveSource(rows)
        live: Source = SharedSource(table)
        if spec.cache:
            live = CachedSource(live, name, spec.cache)
        if spec.index is None:
            return OpenSource(live, rows, live=table)
        refresher = self._refresher(definition, rows, is_needed=False)
        indexed = IndexedSource(refresher, None if spec.levels else live)
        return OpenSource(indexed, rows, refresher, table)

    def _refresher(
        self, definition: SourceDefinition, rows: RowReader, is_needed: bool
    ) -> IndexRefresher:
        """If the index `is_needed` for any answer, even a short command builds the first one."""
        assert definition.database
        index = definition.spec.index or IndexSpec()
        job = self._job(definition, rows, _identity(definition.database.address.url))
        store = FileStore(job, counts=bool(definition.spec.count_timeout))
        builds = self._builds or (is_needed and not store.newest_ns())
        return IndexRefresher(definition.name, store, index.refresh, index.poll, builds=builds)

    def _job(
        self, definition: SourceDefinition, rows: RowReader, place: object, version: object = None
    ) -> Job:
        owner = Owner(self._config.absolute_file, definition.name, place)
        kept = dict.fromkeys(_KEYS_THAT_KEEP_THE_INDEX, True)
        left_out: Any = {**kept, "depends_on": {"__all__": {"missing"}}}
        keys = definition.spec.model_dump(exclude=left_out, exclude_defaults=True)
        if (index := definition.spec.index) and index.changed:
            keys["index"] = index.changed, index.key
        files = IndexFiles(index_folder(self._config), owner, (keys, version))
        return Job(files, _layout(definition), _by_level(definition, rows))


def observed(source: Source, outline: SourceOutline) -> Source:
    """The source as requests reach it: with a deadline, a log and metrics."""
    name, waits = outline.name, outline.is_live or not outline.has_rows
    logged = LoggedSource(TimeLimitedSource(ListResolvingSource(source, waits)), name)
    return MeasuredSource(logged, name) if telemetry.is_collected() else logged


def index_folder(config: Config) -> Path:
    chosen = config.server.index_dir
    return config.origin.locate(chosen) if chosen else platformdirs.user_cache_path("mcp-typeahead")


def _in_memory(definition: SourceDefinition, rows: RowReader, at_once: bool = True) -> OpenSource:
    store = MemoryStore(_layout(definition), _by_level(definition, rows))
    if at_once:  # so that bad rows are a mistake of the file
        store.build_now()
    refresher = IndexRefresher(definition.name, store, definition.spec.refresh or NEVER)
    return OpenSource(IndexedSource(refresher), rows, refresher)


def _by_level(definition: SourceDefinition, rows: RowReader) -> RowReader:
    return LevelRows(rows, definition.spec.levels) if definition.spec.levels else rows


def _layout(definition: SourceDefinition) -> Layout:
    parents = tuple(parent.name for parent in definition.outline.parents if parent.column)
    parents += LEVEL_PARENTS if definition.spec.levels else ()
    has_keys = bool(definition.spec.index and definition.spec.index.changed)
    return Layout(definition.matching, parents, len(definition.spec.search), has_keys)


def _identity(url: "URL") -> object:
    """Which database and role, also where the environment fills in what the URL leaves out."""
    if url.drivername in ("sqlite", "duckdb"):
        return str(Path(str(url.database)).resolve())
    defaults = ["PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE"]
    return url._replace(password=None).render_as_string(), [os.environ.get(n) for n in defaults]
