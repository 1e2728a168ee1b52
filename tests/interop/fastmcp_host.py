"""A FastMCP server with one tool, for `wrap`."""

from fastmcp import FastMCP

server = FastMCP("host")


@server.tool
def visit(stop: int) -> str:
    return f"Stop {stop}"


server.run(show_banner=False)
