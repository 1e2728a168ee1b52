"""Opens a database of any kind, without connecting yet."""

from .index_only.any_url import AnyDatabase
from .index_only.base import IndexOnlyDatabase
from .pool import Database
from .urls import Address

OpenDatabase = Database | IndexOnlyDatabase


def open_database(address: Address) -> OpenDatabase:
    if address.dialect == "duckdb":
        from .index_only.duckdb_file import DuckDbFile  # its driver is an extra

        return DuckDbFile(address)
    return Database(address) if address.can_be_live else AnyDatabase(address)
