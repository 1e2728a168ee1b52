"""What the folder of each origin is given, and the parts from which it makes a source."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import platformdirs

from mcp_typeahead.completion.copies.copy import Copy
from mcp_typeahead.completion.origin import Origin
from mcp_typeahead.completion.row_source import RowSource
from mcp_typeahead.completion.source import Source
from mcp_typeahead.concurrency.deadline import NEVER
from mcp_typeahead.config.definitions import Config, SourceDefinition
from mcp_typeahead.search.levels import LEVEL_PARENTS
from mcp_typeahead.search.storage.folder import IndexFiles, Owner
from mcp_typeahead.search.storage.layout import Layout

if TYPE_CHECKING:  # NumPy is loaded with the first index
    from mcp_typeahead.completion.copies.refresher import IndexRefresher
    from mcp_typeahead.completion.copies.store import FileStore

# A change to any other key of a source makes a new index.
_KEYS_THAT_KEEP_THE_INDEX = {"timeout", "count_timeout", "cache", "index", "unique", "database"}


@dataclass(frozen=True)
class Opening:
    definition: SourceDefinition
    config: Config
    databases: Mapping[str, Any]  # open, by name
    builds_indexes: bool  # a short command does not

    def open(self) -> Source:
        """Raises a `SourceFailure` for what is already known to be wrong."""
        module = import_module(f"{__package__}.{self.definition.registered_kind.folder}.opening")
        open_source: Callable[[Opening], Source] = module.open_source
        return open_source(self)

    def row_source(self, origin: Origin, copy: Copy | None) -> RowSource:
        return RowSource(self.definition.outline, self.definition.matching, origin, copy)

    @property
    def layout(self) -> Layout:
        definition, spec = self.definition, self.definition.spec
        parents = tuple(parent.name for parent in definition.outline.parents if parent.column)
        if spec.levels:
            parents += LEVEL_PARENTS
        has_keys = bool(spec.index and spec.index.changed)
        counts = len(spec.aliases), len(definition.columns.searched)
        return Layout(definition.matching, parents, *counts, has_keys, spec.levels)

    def in_memory(self, origin: Origin, *, at_once: bool) -> "IndexRefresher":
        """If the rows are read `at_once`, a bad one is a mistake of the file."""
        from mcp_typeahead.completion.copies.refresher import IndexRefresher
        from mcp_typeahead.completion.copies.store import MemoryStore

        store = MemoryStore(self.layout, origin)
        if at_once:
            store.build_now()
        return IndexRefresher(self.definition.name, store, self.definition.spec.refresh or NEVER)

    def on_disk(self, origin: Origin, place: object) -> "FileStore":
        """`place` tells the origin from others that the same file may name at other times."""
        from mcp_typeahead.completion.copies.store import FileStore

        definition = self.definition
        owner = Owner(self.config.absolute_file, definition.name, place)
        kept = dict.fromkeys(_KEYS_THAT_KEEP_THE_INDEX, True)
        left_out: Any = {**kept, "depends_on": {"__all__": {"missing"}}}
        keys = definition.spec.model_dump(exclude=left_out, exclude_defaults=True)
        if (index := definition.spec.index) and index.changed:
            keys["index"] = index.changed, index.key
        files = IndexFiles(index_folder(self.config), owner, keys)
        return FileStore(files, self.layout, origin, bool(definition.spec.count_timeout))


def index_folder(config: Config) -> Path:
    chosen = config.server.index_dir
    return (
        config.location.locate(chosen) if chosen else platformdirs.user_cache_path("mcp-typeahead")
    )
