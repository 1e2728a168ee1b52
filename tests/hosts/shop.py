"""A server with only tools, for `attach` and `wrap`. Each tool echoes what it was given."""

import json
import sys

import mcp_types as types
from mcp.server import Server
from mcp.server.mcpserver import Context, MCPServer
from pydantic import BaseModel

calls = []


class Filter(BaseModel):
    store: int | None = None
    customer: int | None = None
    note: str = ""


def echo(**arguments):
    calls.append(arguments)
    return json.dumps(arguments)


def with_tools(server, context=Context):
    @server.tool()
    def get_customer(customer: int, store: int | None = None, extra: dict | None = None) -> str:
        return echo(customer=customer, store=store, extra=extra)

    @server.tool()
    def mail(customers: list[int], size: str = "") -> str:
        return echo(customers=customers, size=size)

    @server.tool()
    def search(filter: Filter) -> str:
        return echo(**filter.model_dump())

    @server.tool()
    def batch(lines: list[Filter], share: float = 0) -> str:
        return echo(customers=[line.customer for line in lines], share=share)

    @server.tool()
    def other(customer: str) -> str:
        return echo(customer=customer)

    @server.tool()
    def delete(customer: int, ctx: context) -> str | types.InputRequiredResult:
        if ctx.request_state == "asked" and "sure" in (ctx.input_responses or {}):
            return echo(deleted=customer)
        schema = {"type": "object", "properties": {}}
        question = types.ElicitRequestFormParams(message="Sure?", requested_schema=schema)
        asking = {"sure": types.ElicitRequest(params=question)}
        return types.InputRequiredResult(input_requests=asking, request_state="asked")

    return server


def low_level():
    inner = with_tools(MCPServer("inner"))

    async def list_tools(ctx, params):
        tools = await inner.list_tools()
        page = tools[1:] if params and params.cursor else tools[:1]
        return types.ListToolsResult(tools=page, next_cursor=None if page[1:] else "2")

    async def call_tool(ctx, params):
        return await inner.call_tool(params.name, params.arguments or {})

    return Server("shop", on_list_tools=list_tools, on_call_tool=call_tool)


if __name__ == "__main__":
    shop = with_tools(MCPServer("shop"))
    if not sys.argv[1:]:
        sys.exit(shop.run())
    import uvicorn

    app = shop.streamable_http_app()

    async def behind_a_key(scope, receive, send):
        if scope["type"] == "http" and (b"x-key", b"s3cret") not in scope["headers"]:
            await send({"type": "http.response.start", "status": 401})
            await send({"type": "http.response.body"})
        else:
            await app(scope, receive, send)

    uvicorn.run(behind_a_key, port=int(sys.argv[1]), timeout_graceful_shutdown=1)
