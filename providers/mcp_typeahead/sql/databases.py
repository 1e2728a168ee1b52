"""Opens a database of any kind, without connecting yet."""

from .live.pool import Database
from .reading.any_url import AnyDatabase
from .reading.base import IndexOnlyDatabase
from .urls import Address

OpenDatabase = Database | IndexOnlyDatabase


def open_database(address: Address) -> OpenDatabase:
    if address.dialect == "duckdb":
        from .reading.duckdb_file import DuckDbFile  # its driver is an extra

        return DuckDbFile(address)
    return Database(address) if address.can_be_live else AnyDatabase(address)
