"""The product as its users meet it: a command, and a server behind a real client."""

import asyncio
import inspect
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp_types import CompleteRequest, CompleteResult, PromptReference, ResourceTemplateReference
from pydantic import ValidationError

from mcp_typeahead import SourceError

from .fork_server import forked_python, forked_typeahead
from .programs import free_port, listening

# The helpers below fork their process. Give them `command=TYPEAHEAD` where its start, its
# signals or its place among processes is the point.
TYPEAHEAD = [sys.executable, "-m", "mcp_typeahead"]
LEGACY, MODERN = "legacy", "2026-07-28"


def typeahead(*arguments, status=0, command=None, **options):
    command = [*(command or forked_typeahead()), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=200, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def alembic(folder, url, *arguments):
    """Runs the migrations in that folder, as the database's owner."""
    command = [*forked_python(), "-m", "alembic", "-c", folder / "alembic.ini", *arguments]
    environment = {**os.environ, "GEO_URL": url.replace("reader", "owner")}
    subprocess.run(command, check=True, env=environment)


def sqlite(file, script):
    with closing(sqlite3.connect(file)) as database:
        database.executescript(f"PRAGMA synchronous = OFF; {script}")
    return file


def numbers(count):
    """SQL, for both databases, that defines `numbers(n)`."""
    return f"WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})"


@asynccontextmanager
async def over_stdio(*arguments, log=None, command=None, env=None, **options):
    command = command or forked_typeahead()
    server = StdioServerParameters(
        command=str(command[0]), args=[*map(str, [*command[1:], *arguments])], env=env
    )
    with Path(log or "/dev/null").open("w") as errors:
        async with Client(stdio_client(server, errlog=errors), **options) as client:
            yield client


@dataclass
class HttpServer:
    port: int
    process: subprocess.Popen
    log: Path

    def url(self, path="/mcp"):
        return f"http://127.0.0.1:{self.port}{path}"

    @asynccontextmanager
    async def client(self, token=None, transport=None, **options):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        async with (
            httpx2.AsyncClient(
                headers=headers, timeout=30, transport=transport, trust_env=False
            ) as http,
            Client(streamable_http_client(self.url(), http_client=http), **options) as client,
        ):
            yield client

    def post(self, method, params=None, headers=None, timeout=30):
        message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}
        headers = {"Accept": "application/json, text/event-stream", **(headers or {})}
        return httpx2.post(
            self.url(), json=message, headers=headers, timeout=timeout, trust_env=False
        )

    def get(self, path):
        return httpx2.get(self.url(path), timeout=30, trust_env=False)


@contextmanager
def over_http(file, *flags, command=None, **options):
    port = free_port()
    log = Path(file).with_name(f"server-{port}.log")
    command = [*(command or forked_typeahead()), "serve", file, "--http", port, *flags]
    with log.open("w") as errors, listening(command, port, stderr=errors, **options) as process:
        yield HttpServer(port, process, log)


async def complete(client, ref, argument, text="", context=None):
    """The whole result. A ref with :// is a URI template."""
    if "://" in ref:
        reference = ResourceTemplateReference(type="ref/resource", uri=ref)
    else:
        reference = PromptReference(type="ref/prompt", name=ref)
    return await client.complete(reference, {"name": argument, "value": text}, context)


async def values(client, *asked):
    return (await complete(client, *asked)).completion.values


def completion_params(prompt, argument, text=""):
    return {
        "ref": {"type": "ref/prompt", "name": prompt},
        "argument": {"name": argument, "value": text},
    }


async def failure(awaitable):
    """The MCP error that the request ends in."""
    try:
        result = await awaitable
    except MCPError as error:
        return error.error
    raise AssertionError(f"no error, but {result}")


async def eventually(check, expected=True, patience=40):
    """Until `check()`, sync or async, gives the expected result."""
    deadline = time.monotonic() + patience
    while True:
        try:
            result = check()
            result = await result if inspect.isawaitable(result) else result
        except (MCPError, SourceError) as error:
            result = error
        if result == expected:
            return
        assert time.monotonic() < deadline, f"still {result!r}, not {expected!r}"
        await asyncio.sleep(0.02)


async def raw_completion(client, params):
    """The result as it came, before the client's check that `values` holds strings."""
    session = client.session
    seen = []
    send = session._dispatcher.send_raw_request

    async def recording(*arguments, **options):
        seen.append(await send(*arguments, **options))
        return seen[-1]

    session._dispatcher.send_raw_request = recording
    try:
        with suppress(ValidationError):
            request = CompleteRequest.model_validate(
                {"method": "completion/complete", "params": params}
            )
            await session.send_request(request, CompleteResult)
    finally:
        del session._dispatcher.send_raw_request
    return seen[0]
