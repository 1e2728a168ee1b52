"""Opens a database of any kind, without connecting yet."""

from mcp_typeahead.config.sql.urls import Address

from .live.pool import Database
from .reading.base import IndexOnlyDatabase

OpenDatabase = Database | IndexOnlyDatabase


def open_database(address: Address) -> OpenDatabase:
    """Only the driver that a file needs is loaded."""
    if address.can_be_live:
        return Database(address)
    if address.dialect == "duckdb":
        from .reading.duckdb_file import DuckDbFile

        return DuckDbFile(address)
    from .reading.any_url import AnyDatabase

    return AnyDatabase(address)
