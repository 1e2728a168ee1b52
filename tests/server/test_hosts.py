"""`attach` and `wrap`: completions for servers that exist already."""

import asyncio
import signal
import subprocess
import sys
from pathlib import Path

import fastmcp
import mcp_types as types
import psutil
import pytest
import uvicorn
from fastmcp.server.middleware import AuthMiddleware
from mcp import Client
from mcp.server import Server
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer

from mcp_typeahead import Caller, Completer
from support.product import (
    LEGACY,
    TYPEAHEAD,
    HttpServer,
    complete,
    completion_params,
    eventually,
    failure,
    over_stdio,
    raw_completion,
    typeahead,
    values,
)
from support.programs import free_port

LAND = "geo://lands/{country}"
RICH = "typeahead/rich-values"
HOST = [sys.executable, Path(__file__).parents[1] / "hosts" / "python_host.py"]
FILE = """
server: {lookup_tool: true}
sources:
  country: {values: [{value: FR, title: France}, {value: a/b, title: Slash}]}
prompts:
  trip: {arguments: {country: {source: country, strict: true}}}
  hidden: {arguments: {country: {source: country, strict: true}}}
resources:
  "geo://lands/{country}": {variables: {country: country}}
"""
eras = pytest.mark.parametrize("mode", [LEGACY, "auto"])


def decorated(server):
    @server.prompt()
    def trip(country: str, own: str = "") -> str:
        return f"To {country}"

    @server.resource(LAND)
    def land(country: str) -> str:
        return f"About {country}"

    return server


def low_level():
    async def list_prompts(ctx, params):
        if not (params and params.cursor):
            return types.ListPromptsResult(prompts=[], next_cursor="2")
        return types.ListPromptsResult(prompts=[types.Prompt(name="trip")])

    async def get_prompt(ctx, params):
        content = types.TextContent(type="text", text=f"To {params.arguments['country']}")
        return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])

    return Server("host", on_list_prompts=list_prompts, on_get_prompt=get_prompt)


async def assert_completes_and_resolves(client):
    assert client.server_capabilities.completions is not None
    found = await complete(client, "trip", "country", "fra")
    assert (found.completion.values, found.meta[RICH]["items"]) == (
        ["FR"],
        [{"value": "FR", "title": "France"}],
    )
    inline = await raw_completion(
        client, completion_params("trip", "country", "fra") | {"_meta": {RICH: {}}}
    )
    assert inline["completion"]["values"] == [{"value": "FR", "title": "France"}]
    assert (await client.get_prompt("trip", {"country": "france"})).messages[
        0
    ].content.text == "To FR"
    assert (await failure(client.get_prompt("trip", {"country": "Atlantis"}))).code == -32602
    assert (await failure(complete(client, "trip", "country", "\0"))).code == -32602
    lookup = (await client.list_tools()).tools[-1]
    assert "- trip:" in lookup.description
    assert "hidden" not in lookup.description
    looked_up = await client.call_tool("lookup", {"ref": "trip", "argument": "country"})
    assert looked_up.structured_content["total"] == 2


@eras
@pytest.mark.parametrize(
    "host",
    [low_level, lambda: decorated(MCPServer("host")), lambda: decorated(fastmcp.FastMCP("host"))],
    ids=["Server", "MCPServer", "FastMCP"],
)
async def test_attach(write, host, mode):
    server = host()
    Completer.from_file(write(FILE)).attach(server)
    async with Client(getattr(server, "_mcp_server", server), mode=mode) as client:
        await assert_completes_and_resolves(client)
        assert (
            await values(client, "trip", "own") == await values(client, "hidden", "country") == []
        )
        if not isinstance(server, Server):
            assert await values(client, LAND, "country", "sl") == ["a/b"]
            assert (await client.read_resource("geo://lands/france")).contents[0].text == "About FR"


async def test_the_hosts_own_completions_go_on(write):
    server = decorated(MCPServer("host"))
    Completer.from_file(write(FILE)).attach(server)

    @server.completion()
    async def own(ref, argument, context):
        return types.Completion(values=["the host's"])

    async with Client(server) as client:
        assert await values(client, "trip", "own") == ["the host's"]
        assert await values(client, "trip", "country", "f") == ["FR"]


@pytest.mark.parametrize("how", ["disabled", "denied"])
async def test_a_prompt_that_fastmcp_hides_leaks_nothing(write, how):
    server = decorated(fastmcp.FastMCP("host"))
    Completer.from_file(write(FILE)).attach(server)
    if how == "disabled":
        server.disable(names={"trip"})
    else:
        server.add_middleware(AuthMiddleware(auth=lambda ctx: ctx.component.name != "trip"))
    async with fastmcp.Client(server) as client:
        found = await client.complete_mcp(
            types.PromptReference(type="ref/prompt", name="trip"), {"name": "country", "value": ""}
        )
        assert "FR" not in found.model_dump_json()
        assert "FR" not in (await failure(client.get_prompt("trip", {"country": "Fr4nce"}))).message


async def test_connections_close_with_the_host(write, postgres):
    name, server = postgres.create(), low_level()
    source = "sources: {s: {query: SELECT 1 AS value}}\nprompts: {trip: {arguments: {country: s}}}"
    Completer.from_file(write(f"databases: {{d: '{postgres.url(name)}'}}\n{source}")).attach(server)
    for _ in range(2):
        async with Client(server) as client:
            assert await values(client, "trip", "country") == ["1"]
            assert postgres.connections(name)
        await eventually(lambda: postgres.connections(name), 0)


GUARDED = """
sources:
  country: {values: [{value: FR, tenant: a}, {value: IT, tenant: b}], depends_on: {claim_tenant: tenant}}
prompts:
  trip: {scopes: [travel], arguments: {country: country}}
resources:
  "geo://lands/{country}": {variables: {country: country}}
"""


@pytest.mark.parametrize("way", ["attach", "wrap"])
async def test_guards_hold_in_front_of_a_host(write, way):
    def connect(*scopes):
        if way == "wrap":
            flags = ["--claim", "tenant=a", *(f"--scope={scope}" for scope in scopes)]
            return over_stdio("wrap", write(GUARDED), *flags, "--", *HOST)
        server = decorated(MCPServer("host"))
        Completer.from_file(write(GUARDED)).attach(
            server, caller=Caller("me", scopes, {"tenant": "a"})
        )
        return Client(server)

    async with connect("travel") as client:
        assert await values(client, "trip", "country") == ["FR"]
        for refused in (
            client.get_prompt("trip", {"country": "IT"}),
            client.get_prompt("trip", {"country": " "}),
            client.read_resource("geo://lands/IT"),
        ):
            assert (await failure(refused)).code == -32602
    async with connect() as client:
        assert (await client.list_prompts()).prompts == []
        assert await values(client, "trip", "country") == []
        assert (await failure(client.get_prompt("trip", {"country": "FR"}))).code == -32602


async def test_attach_takes_the_caller_from_the_hosts_token(write):
    class Tokens:
        async def verify_token(self, token):
            claims = {"tenant": token}
            return AccessToken(token=token, client_id="c", scopes=["travel"], claims=claims)

    settings = AuthSettings(issuer_url="https://login.example.com", resource_server_url=None)
    server, port = decorated(MCPServer("host", token_verifier=Tokens(), auth=settings)), free_port()
    Completer.from_file(write(GUARDED)).attach(server)
    web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), port=port, log_config=None))
    serving = asyncio.create_task(web.serve())
    await eventually(lambda: web.started)
    for mode, tenant, country in [(LEGACY, "a", "FR"), ("auto", "b", "IT")]:
        async with HttpServer(port, None, None).client(tenant, mode=mode) as client:
            assert await values(client, "trip", "country") == [country]
    web.should_exit = True
    await serving


@eras
async def test_wrap(write, mode):
    async with over_stdio("wrap", write(FILE), "--", *HOST, mode=mode) as client:
        await assert_completes_and_resolves(client)
        assert await values(client, "trip", "own") == ["the host's"]
        assert (await client.read_resource("geo://lands/slash")).contents[0].text == "About a/b"


async def test_wrap_passes_everything_else_and_leaves_no_process(write, tmp_path):
    log, progress = tmp_path / "log", []

    async def note(*step):
        progress.append(step[:2])

    async with over_stdio("wrap", write(FILE), "--", *HOST, mode=LEGACY, log=log) as client:
        assert (await client.call_tool("chat", progress_callback=note)).content[
            0
        ].text == "é" * 3_000_000
        hanging = asyncio.create_task(client.call_tool("hang"))
        family = (await client.call_tool("spawn")).content[0].text.split()
        hanging.cancel()
        await eventually(lambda: "was cancelled" in log.read_text())
    assert progress == [(1, 2)]
    assert "on stderr" in log.read_text()
    await eventually(lambda: any(map(is_alive, family)), False)


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_wrap_keeps_bytes_and_the_exit_status(write):
    odd = '{"id":1.0e0 , "method":"x"}\nnot JSON\n'
    assert (
        typeahead("wrap", write(FILE), "--", "sh", "-c", "cat; exit 7", input=odd, status=7).stdout
        == odd
    )
    assert (
        "no-such-program"
        in typeahead("wrap", write(FILE), "--", "no-such-program", input="", status=1).stderr
    )


def test_wrap_ends_a_child_that_ignores_signals(write):
    command = [
        *TYPEAHEAD,
        "wrap",
        write(FILE),
        "--",
        "sh",
        "-c",
        "trap '' TERM; echo $$; sleep 600",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as wrapper:
        child = wrapper.stdout.readline()
        wrapper.terminate()
        assert wrapper.wait(30) == 128 + signal.SIGKILL
    assert not is_alive(child)
