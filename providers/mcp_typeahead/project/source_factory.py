"""Makes the source that a definition describes. A new kind of source is added here."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from mcp_typeahead.completion.copies.paths import LevelledSource
from mcp_typeahead.completion.copies.refresher import IndexRefresher
from mcp_typeahead.completion.copies.store import FileStore, MemoryStore
from mcp_typeahead.completion.recent import CachedSource
from mcp_typeahead.completion.source import Source, SourceAccess
from mcp_typeahead.concurrency.deadline import NEVER
from mcp_typeahead.config.definitions import Config, SourceDefinition
from mcp_typeahead.config.model import IndexSpec, SourceKind
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.files.reader import FileRows
from mcp_typeahead.origins.files.values import ListRows
from mcp_typeahead.origins.folder.source import FolderSource
from mcp_typeahead.origins.old.indexed import IndexedSource
from mcp_typeahead.origins.old.live_copies import CopiedLiveSource
from mcp_typeahead.origins.old.reread import FileSource, VerifiedFile, VerifiedLoader
from mcp_typeahead.origins.old.verified import VerifiedSource, Verifier
from mcp_typeahead.origins.python.functions import find_function
from mcp_typeahead.origins.python.handler import HandlerSource
from mcp_typeahead.origins.python.loader import LoaderRows
from mcp_typeahead.origins.remote.lists import Lists
from mcp_typeahead.origins.remote.source import RemoteSource
from mcp_typeahead.origins.sql.databases import OpenDatabase
from mcp_typeahead.origins.sql.index_only_rows import IndexOnlyRows
from mcp_typeahead.origins.sql.live_origin import LiveSource
from mcp_typeahead.origins.sql.lookup_origin import RowLookup
from mcp_typeahead.origins.sql.reading.base import IndexOnlyDatabase
from mcp_typeahead.origins.sql.rows import DatabaseRows, SqlRows
from mcp_typeahead.search.levels import LEVEL_PARENTS
from mcp_typeahead.search.rows import RowReader
from mcp_typeahead.search.storage.folder import IndexFiles, Owner
from mcp_typeahead.search.storage.layout import Layout
from mcp_typeahead.search.text.tiers import Match

if TYPE_CHECKING:  # a file without a database does not load SQLAlchemy
    from sqlalchemy import URL

LARGEST_FILE_IN_MEMORY = 1024 * 1024
LARGEST_FILE_TO_WAIT_FOR = 3 * 1024 * 1024  # its index takes a few seconds
# A change to any other key of a source makes a new index.
_KEYS_THAT_KEEP_THE_INDEX = {"timeout", "count_timeout", "cache", "index", "unique", "database"}


@dataclass(frozen=True)
class OpenSource:
    source: Source  # the one to start and to wait for
    access: SourceAccess
    rows: RowReader | None = None  # a handler has none
    refresher: IndexRefresher | None = None
    copies: CopiedLiveSource | None = None
    lists: Lists | None = None  # of a `tool` or `url`
    made_from: object = None  # a reload keeps the source while this stays equal

    async def close(self) -> None:
        await self.source.close()
        if self.access.table:
            await self.access.table.close()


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
            return replace(self._open(definition), made_from=made_from)
        except (OSError, ValueError) as error:  # such as a path that is too long, or holds a NUL
            raise SourceFailure(f"cannot be opened: {getattr(error, 'strerror', error)}") from None

    def _inputs_of(self, definition: SourceDefinition) -> object:
        if definition.kind is SourceKind.LOADER:
            return object()  # its rows may have changed unseen, so every load calls it
        return (
            definition.spec,
            definition.outline,
            definition.origin.folder,
            definition.spec.handler and definition.settings,
            index_folder(self._config),
            definition.database and self._databases[definition.database.name],
            definition.spec.file and _fits_in_memory(_file_rows(definition)),
        )

    def _open(self, definition: SourceDefinition) -> OpenSource:
        spec = definition.spec
        match definition.kind:
            case SourceKind.VALUES:
                rows = ListRows(spec.values or [], definition.columns)
                refresher = _in_memory(definition, rows)
                copy = IndexedSource(refresher)
                return OpenSource(copy, _by_path(definition, copy, copy), rows, refresher)
            case SourceKind.FILE:
                return self._file_source(definition)
            case SourceKind.TABLE | SourceKind.QUERY:
                return self._sql_source(definition)
            case SourceKind.LOADER:
                return _loader_source(definition)
            case SourceKind.TOOL | SourceKind.URL:
                lists = Lists(definition, _layout(definition))
                quick, verified = (
                    RemoteSource(lists, verifies=False),
                    RemoteSource(lists, verifies=True),
                )
                return OpenSource(quick, SourceAccess(quick, verified), lists=lists)
            case SourceKind.HANDLER:
                source: Source = HandlerSource(_function_of(definition))
            case SourceKind.FOLDER:
                root = definition.origin.locate(spec.folder or "")
                source = FolderSource(root, spec.glob, folders=spec.folders, hidden=spec.hidden)
        return OpenSource(source, SourceAccess(source, source))

    def _file_source(self, definition: SourceDefinition) -> OpenSource:
        rows = _file_rows(definition)
        if _fits_in_memory(rows):
            refresher = _in_memory(definition, rows)
        else:
            store = self._file_store(definition, rows, str(rows.file))
            refresher = IndexRefresher(definition.name, store)
        copy = FileSource(refresher, waits_for_build=rows.text_size() <= LARGEST_FILE_TO_WAIT_FOR)
        return OpenSource(copy, _by_path(definition, copy, VerifiedFile(copy)), rows, refresher)

    def _sql_source(self, definition: SourceDefinition) -> OpenSource:
        assert definition.database
        spec, database = definition.spec, self._databases[definition.database.name]
        rows: SqlRows
        live = copied = cached = None
        if isinstance(database, IndexOnlyDatabase):
            rows = IndexOnlyRows(definition, database)
        else:
            rows = DatabaseRows(definition, database)
            live = LiveSource(rows)
            copied = CopiedLiveSource(live, rows)
            cached = CachedSource(copied, definition.name, spec.cache or 0)
            if spec.index is None:
                return OpenSource(copied, SourceAccess(cached, copied, live), rows, copies=copied)
        refresher = self._refresher(definition, rows, is_needed=live is None)
        copy = IndexedSource(refresher, None if spec.levels else cached)
        quick = _by_path(definition, copy, copy).quick
        origin: Verifier = live or RowLookup(rows, quick)
        verified = VerifiedSource(quick, refresher, origin, loosely=spec.match is Match.SMART)
        return OpenSource(copy, SourceAccess(quick, verified, live), rows, refresher, copied)

    def _refresher(
        self, definition: SourceDefinition, rows: RowReader, is_needed: bool
    ) -> IndexRefresher:
        """If the index `is_needed` for any answer, even a short command builds the first one."""
        assert definition.database
        index = definition.spec.index or IndexSpec()
        store = self._file_store(definition, rows, _identity(definition.database.address.url))
        builds = self._builds or (is_needed and not store.newest_ns())
        return IndexRefresher(definition.name, store, index.refresh, index.poll, builds=builds)

    def _file_store(
        self, definition: SourceDefinition, rows: RowReader, place: object
    ) -> FileStore:
        owner = Owner(self._config.absolute_file, definition.name, place)
        kept = dict.fromkeys(_KEYS_THAT_KEEP_THE_INDEX, True)
        left_out: Any = {**kept, "depends_on": {"__all__": {"missing"}}}
        keys = definition.spec.model_dump(exclude=left_out, exclude_defaults=True)
        if (index := definition.spec.index) and index.changed:
            keys["index"] = index.changed, index.key
        files = IndexFiles(index_folder(self._config), owner, keys)
        return FileStore(files, _layout(definition), rows, bool(definition.spec.count_timeout))


def index_folder(config: Config) -> Path:
    chosen = config.server.index_dir
    return config.origin.locate(chosen) if chosen else platformdirs.user_cache_path("mcp-typeahead")


def _file_rows(definition: SourceDefinition) -> FileRows:
    spec = definition.spec
    file = definition.origin.locate(spec.file or "").absolute()
    return FileRows(file, spec.encoding, definition.columns, spec.quoting, spec.sheet, spec.rows)


def _fits_in_memory(rows: FileRows) -> bool:
    rows.require_file()
    return rows.text_size() <= LARGEST_FILE_IN_MEMORY  # a small packed file may hold many rows


def _function_of(definition: SourceDefinition) -> Callable[..., Any]:
    spec = definition.spec
    function = find_function(spec.loader or spec.handler or "", definition.origin.folder)
    return definition.settings.bound(function) if definition.settings else function


def _loader_source(definition: SourceDefinition) -> OpenSource:
    spec = definition.spec
    rows = LoaderRows(_function_of(definition), definition.columns)
    refresher = _in_memory(definition, rows, at_once=False)
    copy = IndexedSource(refresher)
    verified = copy if spec.refresh == 0 else VerifiedLoader(copy, refresher)
    return OpenSource(copy, _by_path(definition, copy, verified), rows, refresher)


def _in_memory(
    definition: SourceDefinition, rows: RowReader, at_once: bool = True
) -> IndexRefresher:
    store = MemoryStore(_layout(definition), rows)
    if at_once:  # so that bad rows are a mistake of the file
        store.build_now()
    return IndexRefresher(definition.name, store, definition.spec.refresh or NEVER)


def _by_path(definition: SourceDefinition, quick: Source, verified: Source) -> SourceAccess:
    if separator := definition.spec.levels:
        quick, verified = LevelledSource(quick, separator), LevelledSource(verified, separator)
    return SourceAccess(quick, verified)


def _layout(definition: SourceDefinition) -> Layout:
    spec = definition.spec
    parents = tuple(parent.name for parent in definition.outline.parents if parent.column)
    parents += LEVEL_PARENTS if spec.levels else ()
    has_keys = bool(spec.index and spec.index.changed)
    counts = len(spec.aliases), len(definition.columns.searched)
    return Layout(definition.matching, parents, *counts, has_keys, spec.levels)


def _identity(url: "URL") -> object:
    """Which database and role, also where the environment fills in what the URL leaves out."""
    if url.drivername in ("sqlite", "duckdb"):
        return str(Path(str(url.database)).resolve())
    defaults = ["PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE"]
    return url._replace(password=None).render_as_string(), [os.environ.get(n) for n in defaults]
