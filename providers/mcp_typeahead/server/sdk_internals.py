"""Every use of a private part of the SDK or FastMCP. A test fails when one of them moves."""

from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from typing import Any

from mcp.server import Server
from mcp.server.context import ServerRequestContext


def low_level_server(host: object) -> Server[Any]:
    inner = (getattr(host, name, None) for name in ("_lowlevel_server", "_mcp_server"))
    for server in (host, *inner):
        if isinstance(server, Server):
            return server
    raise TypeError(
        f"attach takes an MCPServer, a Server or a FastMCP, not a {type(host).__name__}"
    )


def is_fastmcp(host: object) -> bool:
    return hasattr(host, "_mcp_server") and hasattr(host, "add_middleware")


def connection_stack(ctx: ServerRequestContext[Any, Any]) -> AsyncExitStack:
    """The SDK closes this stack when the client's connection ends."""
    return ctx.session._connection.exit_stack


def is_initialized(ctx: ServerRequestContext[Any, Any]) -> bool:
    """Whether the SDK lets this connection's requests reach their handlers."""
    return ctx.session._connection.initialize_accepted


@contextmanager
def fastmcp_params_changed(changes: dict[str, Any]) -> Iterator[None]:
    """A FastMCP tool reads its request's state from there, and not from what middleware passes."""
    from fastmcp.server.dependencies import fastmcp_request_ctx

    if request := fastmcp_request_ctx.get():
        ctx = replace(request._srctx, params={**(request._srctx.params or {}), **changes})
        request = replace(request, _srctx=ctx)
    token = fastmcp_request_ctx.set(request)
    try:
        yield
    finally:
        fastmcp_request_ctx.reset(token)
