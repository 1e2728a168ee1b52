"""Hosts that are broken, slow or reached by a side door: the guards hold, and a reply comes."""

import sys
from pathlib import Path

import fastmcp
import pytest
from fastmcp.server.transforms import PromptsAsTools, ResourcesAsTools

from mcp_typeahead import Completer
from mcp_typeahead.config.remote_model import HostSpec
from mcp_typeahead.server.connections.connecting import connected
from support.product import LEGACY, complete, eventually, failure, over_stdio, values

HOST = [sys.executable, Path(__file__).parents[1] / "hosts" / "malformed_host.py"]
FILE = """
server: {lookup_tool: true}
sources:
  country: {values: [{value: FR, title: France}]}
  own: {values: [{value: FR, tenant: a}], depends_on: {claim_tenant: tenant}}
prompts:
  trip: {arguments: {country: {source: country, strict: true}}}
  secret: {scopes: [admin]}
resources:
  "geo://lands/{country}": {variables: {country: {source: country, strict: true}}}
"""


@pytest.fixture
def wrapped(write, tmp_path):
    def start(fault, file=FILE):
        command = ["wrap", write(file), "--claim=tenant=a", "--", *HOST, fault]
        return over_stdio(*command, mode=LEGACY, log=tmp_path / "log")

    start.log = lambda: (tmp_path / "log").read_text()
    return start


async def trip(client, country, name="trip"):
    return (await client.get_prompt(name, {"country": country})).messages[0].content.text


@pytest.mark.parametrize("fault", ["empty cursor", "circle", "null"])
async def test_strict_holds_however_the_host_lists(wrapped, fault):
    async with wrapped(fault) as client:
        assert client.server_capabilities.completions is not None
        assert (await failure(trip(client, "Atlantis"))).code == -32602
        assert await trip(client, "france") == "FR"
        offered = await values(client, "trip", "country")
    assert offered == (["FR"] if fault == "empty cursor" else ["the host's"])
    assert wrapped.log().count("asked prompts/list") <= 2
    assert ('does not list the prompt "trip"' in wrapped.log()) == (fault != "empty cursor")


@pytest.mark.parametrize("fault", ["no list", "no object", "no code", "text error", "silent"])
async def test_a_host_that_cannot_list_gets_no_request_and_the_client_an_error(wrapped, fault):
    async with wrapped(fault) as client:
        assert (await failure(complete(client, "trip", "country"))).code == -32603
        assert (await failure(trip(client, "FR"))).code == -32603
    assert "asked prompts/get" not in wrapped.log()


async def test_a_host_that_ends_leaves_no_request_waiting(wrapped):
    async with wrapped("ends") as client:
        assert (await failure(trip(client, "FR"))).message == "the host has ended"


async def test_a_list_is_kept_until_the_host_says_that_it_has_changed(wrapped):
    async with wrapped("none") as client:
        for text in ("", "f", "fr"):
            assert await values(client, "trip", "country", text) == ["FR"]
        assert wrapped.log().count("asked prompts/list") == 1
        await client.session._dispatcher.send_raw_request("change", {})
        assert await values(client, "trip", "country") == ["the host's"]


async def test_what_depends_on_the_caller_is_private_on_every_page(wrapped):
    guarded = FILE.replace(
        "{variables: {country: {source: country,", "{variables: {country: {source: own,"
    )
    async with wrapped("none", guarded) as client:
        send = client.session._dispatcher.send_raw_request
        for method, params in [
            ("tools/list", {}),
            ("tools/list", {"cursor": "2"}),
            ("resources/read", {"uri": "geo://lands/FR"}),
        ]:
            assert (await send(method, params))["cacheScope"] == "private"


def attached(file):
    server = fastmcp.FastMCP("child")

    @server.prompt
    def trip(country: str) -> str:
        return f"To {country}"

    @server.prompt
    def secret() -> str:
        return "for admins"

    @server.resource("geo://lands/{country}")
    def land(country: str) -> str:
        return f"About {country}"

    Completer.from_file(file).attach(server)
    return server


async def test_a_mounted_server_is_per_caller_and_follows_edits(write, caplog):
    parent = fastmcp.FastMCP("parent")
    parent.mount(attached(write(FILE)), namespace="geo")
    async with fastmcp.Client(parent) as client:
        assert [prompt.name for prompt in await client.list_prompts()] == ["geo_trip"]
        assert await trip(client, "france", "geo_trip") == "To FR"
        assert '"FR" (France)' in (await failure(trip(client, "Frnace", "geo_trip"))).message
        assert "admins" not in (await failure(client.get_prompt("geo_secret"))).message
        assert (await client.read_resource("geo://geo/lands/france"))[0].text == "About FR"
        await failure(client.read_resource("geo://geo/lands/Atlantis"))
        write(FILE.replace("value: FR, title", "value: F, title"))
        await eventually(lambda: trip(client, "france", "geo_trip"), "To F")
    assert "attach to the outer server" in caplog.text


async def test_prompts_and_resources_as_tools_are_guarded(write):
    server = attached(write(FILE))
    server.add_transform(PromptsAsTools(server))
    server.add_transform(ResourcesAsTools(server))
    async with fastmcp.Client(server) as client:

        async def call(tool, **arguments):
            return await client.call_tool(tool, arguments, raise_on_error=False)

        found = await call("get_prompt", name="trip", arguments={"country": "france"})
        assert "To FR" in found.content[0].text
        assert (await call("get_prompt", name="trip", arguments={"country": "Mu"})).is_error
        assert (await call("get_prompt", name="secret")).is_error
        assert (await call("read_resource", uri="geo://lands/Mu")).is_error
        assert "secret" not in (await call("list_prompts")).content[0].text


async def test_a_command_that_refuses_the_older_handshake_gets_the_newer(tmp_path):
    script = """
from mcp import MCPError
from mcp.server.mcpserver import MCPServer

async def only_modern(ctx, call_next):
    if ctx.method == "initialize":
        raise MCPError(-32022, "Unsupported protocol version")
    return await call_next(ctx)

server = MCPServer("host")
server.middleware.append(only_modern)
server.add_tool(lambda: "Hello", name="hello")
server.run()
"""
    async with connected(HostSpec(command=[sys.executable, "-c", script]), tmp_path) as host:
        assert list(host.lists["tools/list"]) == ["hello"]
