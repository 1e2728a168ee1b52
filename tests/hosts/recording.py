"""A host that guards nothing, and tells what it has been asked for."""

import sys

from mcp.server.mcpserver import MCPServer


def recording(kind):
    if kind == "FastMCP":
        from fastmcp import FastMCP

    server = FastMCP("crm") if kind == "FastMCP" else MCPServer("crm")
    asked = []

    @server.resource("crm://customers/{customer}")
    def customer(customer: str) -> str:
        asked.append(customer)
        return customer

    @server.resource("crm://notes{?customer}")
    def notes(customer: str = "all") -> str:
        asked.append(customer)
        return customer

    @server.resource("crm://audits/{year}")
    def audit(year: str) -> str:
        asked.append("an audit")
        return year

    @server.resource("crm://help/{topic}")
    def help_on(topic: str) -> str:
        return topic

    @server.resource("log://asked")
    def log() -> str:
        return "|".join(asked)

    @server.tool()
    def refund(customer: str) -> str:
        return customer

    @server.prompt()
    def letter(customer: str) -> str:
        return customer

    return server


if __name__ == "__main__":
    recording(sys.argv[1]).run()
