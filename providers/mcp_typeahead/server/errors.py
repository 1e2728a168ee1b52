"""Our exceptions as JSON-RPC errors."""

from collections.abc import Iterator
from contextlib import contextmanager

from mcp import MCPError
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS

from mcp_typeahead.completion.errors import RequestError, SourceError, UnknownRefError

RATE_LIMITED = -31029
_LEGACY_RESOURCE_NOT_FOUND = -32002
_FIRST_MODERN_REVISION = "2026-07-28"


def is_modern(protocol_version: str | None) -> bool:
    return (protocol_version or "") >= _FIRST_MODERN_REVISION


@contextmanager
def as_protocol_errors() -> Iterator[None]:
    try:
        yield
    except RequestError as error:
        raise MCPError(INVALID_PARAMS, str(error)) from None
    except SourceError as error:
        raise MCPError(INTERNAL_ERROR, str(error)) from None


@contextmanager
def as_resource_errors(uri: str, modern: bool) -> Iterator[None]:
    with as_protocol_errors():
        try:
            yield
        except UnknownRefError as error:
            code = INVALID_PARAMS if modern else _LEGACY_RESOURCE_NOT_FOUND
            raise MCPError(code, str(error), {"uri": uri}) from None
