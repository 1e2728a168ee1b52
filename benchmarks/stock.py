"""A minimal SDK server that does no work: on stdio, or with `PORT LOOP PARSER` over HTTP.

Its start is timed against ours, so it imports only the SDK.
"""

import asyncio
import sys

import mcp_types as types
from mcp.server import Server
from mcp.server.stdio import stdio_server

FIXED = [f"Some City {number}" for number in range(100)]


async def complete(ctx, params):
    completion = types.Completion(values=FIXED, total=1000, has_more=True)
    return types.CompleteResult(completion=completion)


async def echo(ctx, params):
    text = str(params.arguments["city"])
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)])


async def list_tools(ctx, params):
    arguments = {"country": {"type": "string"}, "city": {"type": "integer"}}
    schema = {"type": "object", "properties": arguments}
    return types.ListToolsResult(tools=[types.Tool(name="visit", input_schema=schema)])


async def run_stock(server):
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


if __name__ == "__main__":
    server = Server("stock", on_completion=complete, on_call_tool=echo, on_list_tools=list_tools)
    if sys.argv[1:]:
        import uvicorn

        port, loop, parser = sys.argv[1:]
        # The SDK's fastest settings, which are also ours.
        app = server.streamable_http_app(stateless_http=True, json_response=True)
        uvicorn.run(
            app, port=int(port), loop=loop, http=parser, log_level="error", timeout_keep_alive=600
        )
    else:
        asyncio.run(run_stock(server))
