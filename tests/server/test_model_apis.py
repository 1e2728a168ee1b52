"""What we list is what the APIs of Anthropic, OpenAI and Gemini take."""

import re

from google.genai._mcp_utils import mcp_to_gemini_tool
from mcp import Client
from mcp.client.extension import advertise
from mcp.server.mcpserver import MCPServer

from mcp_typeahead import Completer
from mcp_typeahead.server.wire import APPS
from support.product import over_stdio, typeahead

SOURCES = """
server: {lookup_tool: true, form_tool: true}
sources:
  shop: {values: [{value: 1, title: North}]}
  floor: {values: [1, 2]}
"""


def assert_taken(tool):
    assert re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", tool.name)
    assert mcp_to_gemini_tool(tool).function_declarations[0].name == tool.name
    schemas = [tool.input_schema]
    for schema in schemas:
        assert "type" in schema or schema.keys() == {"anyOf"}
        assert "anyOf" not in schema or len(schema) == 1
        assert all(isinstance(value, str) for value in schema.get("enum", []))
        assert schema.get("additionalProperties") is not False
        schemas += [*schema.get("properties", {}).values(), *schema.get("anyOf", [])]
        schemas += [schema["items"]] if "items" in schema else []


async def test_our_own_tools(write):
    arguments = "{shop: {source: shop, type: integer}, floor: {source: floor, type: integer}}"
    file = write(SOURCES + f"tools: {{show: {{template: x, arguments: {arguments}}}}}")
    async with over_stdio("serve", file, extensions=[advertise(APPS)]) as client:
        tools = (await client.list_tools()).tools
        assert not (await client.call_tool("show", {"shop": 1, "floor": "2"})).is_error
    assert [tool.name for tool in tools] == ["show", "lookup", "form", "form_page"]
    for tool in tools:
        assert_taken(tool)


async def test_a_hosts_ids_are_listed_as_text_and_arrive_as_numbers(write):
    server = MCPServer("host")

    @server.tool()
    def visit(a: int | None, b: int | list[int], c: int = 1, d: list[int] | None = None) -> str:
        return "visited"

    async def record(ctx, call_next):
        if ctx.method == "tools/call":
            received.append(ctx.params["arguments"])
        return await call_next(ctx)

    arguments = "{a: shop, b: shop, c: floor, d: {source: shop, strict: false}}"
    file, received = write(SOURCES + f"tools: {{visit: {{arguments: {arguments}}}}}"), []
    Completer.from_file(file).attach(server)
    server.middleware.append(record)
    async with Client(server) as client:
        tool = (await client.list_tools()).tools[0]
        await client.call_tool("visit", {"a": 1, "b": ["north"], "c": "2", "d": ["1", "99"]})
        await client.call_tool("visit", {"a": None, "b": "1", "c": 2, "d": ["99"]})
    assert_taken(tool)
    assert tool.input_schema["properties"]["a"]["type"] == ["string", "null"]
    assert tool.input_schema["properties"]["c"]["default"] == "1"
    assert received == [
        {"a": 1, "b": [1], "c": 2, "d": [1, 99]},
        {"a": None, "b": 1, "c": 2, "d": [99]},
    ]


def test_check_names_what_they_refuse(write):
    done = typeahead("check", write("tools: {kunden suchen: {template: x, arguments: {größe: }}}"))
    assert 'refuse a tool called "kunden suchen"' in done.stdout + done.stderr
    assert 'refuse an argument called "größe"' in done.stdout + done.stderr
