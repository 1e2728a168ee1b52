"""What we are compared with: `fixed`, `fixed-on-our-streams`, `fixed-http PORT [tuned]`, or a database URL."""

import asyncio
import sys
from urllib.parse import urlsplit

import aiosqlite
import asyncpg
import mcp_types as types
import uvicorn
from mcp.server import Server
from mcp.server.stdio import stdio_server

from mcp_typeahead.server.stdio.pipes import run_with_client
from mcp_typeahead.server.stdio.transport import run_on_stdio

FIXED = [f"Some City {number}" for number in range(100)]


def result(values, total):
    completion = types.Completion(values=values[:100], total=total, has_more=total > 100)
    return types.CompleteResult(completion=completion)


async def fixed(ctx, params):
    return result(FIXED, 1000)


async def echo(ctx, params):
    text = params.arguments["city"]
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)])


async def list_tools(ctx, params):
    arguments = {"country": {"type": "string"}, "city": {"type": "string"}}
    schema = {"type": "object", "properties": arguments}
    tools = [types.Tool(name=name, input_schema=schema) for name in ("checked", "other")]
    return types.ListToolsResult(tools=tools)


def hand_written(fetch, like, first, second):
    """As users write it today: no fold, on an open connection of the raw driver."""

    async def complete(ctx, params):
        country = (params.context.arguments or {}).get("country") if params.context else None
        where = f"name {like} {first}" + (f" AND country = {second}" if country else "")
        bound = [params.argument.value + "%", *([country] if country else [])]
        page = f"SELECT name FROM cities WHERE {where} GROUP BY name ORDER BY max(population) DESC"
        names = [name for (name,) in await fetch(f"{page} LIMIT 101", *bound)]
        if len(names) <= 100:
            return result(names, len(names))
        counted = await fetch(f"SELECT count(DISTINCT name) FROM cities WHERE {where}", *bound)
        return result(names, counted[0][0])

    return complete


def doing_nothing():
    return Server("baseline", on_completion=fixed, on_call_tool=echo, on_list_tools=list_tools)


async def run_stock(server):
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


async def serve(kind):
    if kind.startswith("sqlite"):
        async with aiosqlite.connect(kind.removeprefix("sqlite:///")) as connection:
            handler = hand_written(
                lambda sql, *bound: connection.execute_fetchall(sql, bound), "LIKE", "?", "?"
            )
            await run_stock(Server("baseline", on_completion=handler))
    elif kind.startswith("postgresql"):
        connection = await asyncpg.connect(kind)
        handler = hand_written(connection.fetch, "ILIKE", "$1", "$2")
        await run_stock(Server("baseline", on_completion=handler))
    elif kind.startswith("mariadb"):
        import asyncmy

        url = urlsplit(kind)
        place = {"host": url.hostname, "port": url.port, "database": url.path[1:]}
        cursor = (await asyncmy.connect(user=url.username, autocommit=True, **place)).cursor()

        async def fetch(sql, *bound):
            await cursor.execute(sql, bound)
            return await cursor.fetchall()

        await run_stock(Server("baseline", on_completion=hand_written(fetch, "LIKE", "%s", "%s")))
    else:
        await run_stock(doing_nothing())


if __name__ == "__main__":
    if sys.argv[1] == "fixed-http":
        # The SDK's fastest settings, which are also ours.
        app = Server("baseline", on_completion=fixed).streamable_http_app(
            stateless_http=True, json_response=True
        )
        # uvicorn takes uvloop and httptools if they are installed, as they are for us.
        parts = {} if "tuned" in sys.argv else {"loop": "asyncio", "http": "h11"}
        uvicorn.run(app, port=int(sys.argv[2]), log_level="error", timeout_keep_alive=600, **parts)
    elif sys.argv[1] == "fixed-on-our-streams":
        run_with_client(lambda pipes: run_on_stdio(doing_nothing(), pipes))
    else:
        asyncio.run(serve(sys.argv[1]))
