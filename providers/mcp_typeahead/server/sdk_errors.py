"""Turns the SDK's errors into ours and back, where a request passes between the two."""

from collections.abc import Iterator
from contextlib import contextmanager

from mcp import MCPError

from .protocol import ProtocolError


@contextmanager
def from_sdk() -> Iterator[None]:
    try:
        yield
    except MCPError as error:
        raise ProtocolError(error.code, error.message, error.data) from error


@contextmanager
def to_sdk() -> Iterator[None]:
    try:
        yield
    except ProtocolError as error:
        if isinstance(error.__cause__, MCPError):
            raise error.__cause__ from None  # a host's own, whose class may matter to it
        raise MCPError(error.code, error.message, error.data) from None
