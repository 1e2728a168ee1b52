"""Marks a request that has passed the guards, so that those inside a FastMCP let it through."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from mcp_typeahead.server.dispatch.proxy import Proxy
from mcp_typeahead.server.wire import Json

_passed = ContextVar[object]("passed")


@contextmanager
def passing(proxy: Proxy, method: str, params: Json) -> Iterator[None]:
    token = _passed.set(_mark(proxy, method, params))
    try:
        yield
    finally:
        _passed.reset(token)


def has_passed(proxy: Proxy, method: str, params: Json) -> bool:
    return _passed.get(None) == _mark(proxy, method, params)


def _mark(proxy: Proxy, method: str, params: Json) -> object:
    return proxy, method, params.get("name"), params.get("uri"), params.get("arguments") or {}
