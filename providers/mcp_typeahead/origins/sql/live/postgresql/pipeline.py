"""Sends commands ahead of a statement, in the same round trip.

The protocol allows this, but asyncpg has no call for it. So we write the messages ourselves, with
no Sync after them. The server holds back their replies until asyncpg's next statement, and asyncpg
passes over them since they have no rows. If one fails, the server skips that statement, and asyncpg
raises the error.

With asyncpg's own calls, each statement would need a second round trip to begin its transaction and
set its deadline: 200 ms in place of 100 for a keystroke, if the database is 100 ms away.
"""

import struct
from collections.abc import Iterable
from typing import Any

from .connecting import transport_of


def send_ahead(connection: Any, commands: Iterable[str]) -> None:
    """No command may give rows, and a statement must follow."""
    if connection.is_closed():
        raise ConnectionError("the connection is closed")
    transport_of(connection).write(b"".join(map(_messages, commands)))


def _messages(command: str) -> bytes:
    """Parse, Bind and Execute, all unnamed and without parameters."""
    bodies = {b"P": b"\0" + command.encode() + bytes(3), b"B": bytes(8), b"E": bytes(5)}
    return b"".join(kind + struct.pack("!i", len(body) + 4) + body for kind, body in bodies.items())
