"""Opens a `table` or a `query`."""

import os
from dataclasses import replace

from mcp_typeahead.completion.copies.background import BackgroundCopies
from mcp_typeahead.completion.copies.refresher import IndexRefresher
from mcp_typeahead.completion.copies.whole import WholeCopy
from mcp_typeahead.completion.recent import RecentAnswers
from mcp_typeahead.completion.source import Source
from mcp_typeahead.config.sql.urls import Address
from mcp_typeahead.origins.opening import Opening

from .index_only_rows import IndexOnlyRows
from .live_origin import LiveOrigin
from .reading.base import IndexOnlyDatabase
from .rows import SqlRows


def open_source(opening: Opening) -> Source:
    definition, spec = opening.definition, opening.definition.spec
    assert definition.database
    database = opening.databases[definition.database.name]
    if isinstance(database, IndexOnlyDatabase):
        rows = IndexOnlyRows(definition, database)
        # Without `index`, the file has a mistake that is already reported.
        return opening.row_source(rows, _index_of(rows, opening) if spec.index else None)
    origin, recent = LiveOrigin(definition, database), RecentAnswers(definition.name, spec.cache)
    if spec.index:
        return replace(opening.row_source(origin, _index_of(origin, opening)), recent=recent)
    layout = replace(opening.layout, parents=())  # each copy has the rows under one set of parents
    copies = BackgroundCopies(origin, layout, database.copy_turn, spec.timeout)
    return replace(opening.row_source(origin, copies), is_live=True, recent=recent)


def _index_of(rows: SqlRows, opening: Opening) -> WholeCopy:
    index = opening.definition.spec.index
    assert index
    address = rows.database.address
    identity = _identity(address)
    if address.session.written:  # another role or setting may see other rows
        identity = (identity, address.session.written)
    store = opening.on_disk(rows, identity)
    # If the database cannot answer meanwhile, even a short command builds the first index.
    builds = opening.builds_indexes or not (rows.can_search or store.newest_ns())
    name = opening.definition.name
    refresher = IndexRefresher(name, store, index.refresh, index.poll, builds=builds)
    return WholeCopy(refresher, is_optional=rows.can_search and not opening.definition.spec.levels)


def _identity(address: Address) -> object:
    """Which database and role, also where the environment fills in what the URL leaves out."""
    if address.dialect in ("sqlite", "duckdb"):
        return str(address.file.resolve())
    url = address.url
    defaults = ["PGHOST", "PGPORT", "PGDATABASE", "PGUSER", "PGSERVICE"]
    return url._replace(password=None).render_as_string(), [os.environ.get(n) for n in defaults]
