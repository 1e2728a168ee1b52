"""What a tool call does to the lists that we keep."""

from types import SimpleNamespace

import pytest
from fastmcp import FastMCP
from mcp import Client
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

from mcp_typeahead import Completer
from mcp_typeahead.server.sdk_internals import low_level_server
from support.product import values

PAGES = 20
FILE = """
    sources:
      item: {tool: list_items, rows: items, value: id, pages: {page: page}}
    prompts:
      show: {arguments: {item: item}}
    tools:
      comment: {arguments: {item: item}}
      touch: {arguments: {item: item}}
      delete: {arguments: {item: item}}
"""


@pytest.fixture(params=[MCPServer, FastMCP])
def host(request, write):
    server = request.param("store")
    host = SimpleNamespace(ids=list(range(1, 2 * PAGES + 1)), fetches=0)

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    def list_items(page: int) -> dict:
        host.fetches += 1
        return {"items": [{"id": id} for id in host.ids[2 * page - 2 : 2 * page]]}

    @server.tool(annotations=ToolAnnotations(destructive_hint=False))
    def comment(item: int) -> str:
        return "done"

    @server.tool()
    def touch(item: int) -> str:
        return "done"

    @server.tool()
    def delete(item: int) -> str:
        host.ids.remove(item)
        return "done"

    @server.tool()
    def purge(where: dict) -> str:
        host.ids = [id for id in host.ids if id not in where["ids"]]
        return "done"

    @server.prompt()
    def show(item: str) -> str:
        return item

    Completer.from_file(write(FILE)).attach(server)
    host.server = low_level_server(server)
    return host


async def said(client, tool, item):
    return (await client.call_tool(tool, {"item": item})).content[0].text


@pytest.mark.parametrize(("tool", "further"), [("comment", 0), ("touch", 9)])
async def test_writing_calls_with_a_valid_id_read_the_list_once(host, tool, further):
    async with Client(host.server) as client:
        for _ in range(10):
            assert await said(client, tool, 17) == "done"
    assert host.fetches == PAGES + 1 + further


async def test_only_the_destroyed_value_is_forgotten(host):
    async with Client(host.server) as client:
        for item in (17, 3, 30):
            assert await said(client, "delete", item) == "done"
        assert host.fetches == PAGES + 1
        assert "was not run" in await said(client, "delete", 17)


async def test_a_value_that_has_moved_to_another_page_still_passes(host):
    async with Client(host.server) as client:
        await said(client, "touch", 17)
        del host.ids[:4]
        assert await said(client, "touch", 17) == "done"


async def test_a_tool_that_the_file_does_not_name_makes_us_forget_too(host):
    async with Client(host.server) as client:
        await said(client, "comment", 17)
        await client.call_tool("purge", {"where": {"ids": [17]}})
        assert "was not run" in await said(client, "comment", 17)


async def test_a_keystroke_after_a_write_gets_a_new_list(host):
    async with Client(host.server) as client:
        await said(client, "comment", 17)
        host.ids = [5]
        assert await values(client, "show", "item") == ["5"]
