"""Begins a transaction in the round trip of its first statement.

PostgreSQL answers several statements at once if no Sync message stands between them. asyncpg ends
each of its own with one, so we write the messages for BEGIN ourselves, just ahead of the driver's.
"""

import struct
from typing import Any

import asyncpg
from asyncpg.prepared_stmt import PreparedStatement

from mcp_typeahead.origins.sql.live.dialect import Disconnected

from .connecting import transport_of


def _message(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!i", 4 + len(body)) + body


# Parse, Bind and Execute. The zeros are empty names, no parameters and no limit on rows.
_BEGIN = (
    _message(b"P", b"\0BEGIN READ ONLY\0" + bytes(2))
    + _message(b"B", bytes(8))
    + _message(b"E", bytes(5))
)


async def begin_with(
    connection: "asyncpg.Connection[Any]", first: "PreparedStatement[Any]", *arguments: object
) -> None:
    if connection.is_closed():
        raise Disconnected("the connection is closed")
    transport_of(connection).write(_BEGIN)
    await first.fetch(*arguments)
    if not connection.is_in_transaction():
        raise Disconnected("the transaction did not begin")
