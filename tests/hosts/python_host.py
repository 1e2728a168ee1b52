"""A server that knows nothing of us, for `wrap`."""

import os
import subprocess
import sys

import anyio
from mcp.server.mcpserver import Context, MCPServer
from mcp_types import Completion

server = MCPServer("host")


@server.prompt()
def trip(country: str, own: str = "") -> str:
    return f"To {country}"


@server.resource("geo://lands/{country}")
def land(country: str) -> str:
    return f"About {country}"


@server.completion()
async def complete(ref, argument, context):
    return Completion(values=["the host's"])


@server.tool()
async def chat(ctx: Context) -> str:
    await ctx.report_progress(1, 2)
    await ctx.session.send_ping()
    print("on stderr", file=sys.stderr, flush=True)
    return "é" * 3_000_000


@server.tool()
async def hang() -> str:
    try:
        await anyio.sleep_forever()
    finally:
        print("was cancelled", file=sys.stderr, flush=True)


@server.tool()
def spawn() -> str:
    return f"{os.getpid()} {subprocess.Popen(['sleep', '600']).pid}"


if __name__ == "__main__":
    server.run()
