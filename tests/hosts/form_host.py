"""A server with a prompt that has an argument of its own, and a tool that counts its calls."""

from itertools import count

from mcp.server.mcpserver import MCPServer


def furnished(server):
    calls = count(1)

    @server.prompt()
    def trip(country: str, days: str) -> str:
        return f"{days} days in {country}"

    @server.tool()
    def erase(
        country: str, also: list[str] | None = None, days: int = 1, tags: dict | None = None
    ) -> str:
        return f"call {next(calls)}"

    return server


if __name__ == "__main__":
    furnished(MCPServer("host")).run()
