"""Starts a new entry once, as its client would."""

import asyncio
import os
import tempfile

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from mcp_typeahead.server.connections.connecting import SECONDS_TO_START

from .servers import Server, UnfitError


async def require_start(server: Server) -> None:
    program, *arguments = map(server.expanded, server.command)
    inherited = dict(os.environ) if server.client.passes_environment else {}
    parameters = StdioServerParameters(
        command=program, args=arguments, env=inherited | server.env, cwd=server.folder
    )
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        try:
            async with (
                asyncio.timeout(SECONDS_TO_START),
                Client(stdio_client(parameters, errlog=log)) as client,
            ):
                await client.list_tools()
        except Exception as error:
            log.seek(0)
            last_words = log.read().strip().rpartition("\n")[2][:300] or "it gave no answer"
            problem = f"it does not start behind `wrap`, as {server.client.name} would run it"
            raise UnfitError(f"{problem}: {last_words}") from error
