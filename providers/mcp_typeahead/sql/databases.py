"""Opens a database of any kind, without connecting yet."""

from .live.pool import Database
from .reading.base import IndexOnlyDatabase
from .urls import Address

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
