"""The private parts of the SDK and FastMCP that we use are still where we expect them."""

import fastmcp
import pytest
from mcp import Client
from mcp.server import Server
from mcp.server.mcpserver import MCPServer

from mcp_typeahead.server.sdk_internals import connection_stack, low_level_server


@pytest.mark.parametrize("kind", [Server, MCPServer, fastmcp.FastMCP])
def test_each_kind_of_host_has_a_low_level_server(kind):
    assert low_level_server(kind("host")).name == "host"


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="not a str"):
        low_level_server("host")


async def test_the_connection_stack_closes_when_the_client_leaves():
    server, closed = Server("host"), []

    async def note_closing(ctx, call_next):
        if ctx.method == "initialize":
            connection_stack(ctx).callback(closed.append, True)
        return await call_next(ctx)

    server.middleware.append(note_closing)
    async with Client(server, mode="legacy"):
        assert not closed
    assert closed
