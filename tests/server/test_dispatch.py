"""`serve` and `attach` answer alike, except where the host has the last word."""

from contextlib import asynccontextmanager

import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer

from mcp_typeahead import Caller, Completer
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.standalone import TypeaheadServer
from support.product import LEGACY, MODERN, completion_params, failure, raw_completion, values

FILE = """
server: {lookup_tool: true}
sources: {land: {values: [{value: FR, title: France}]}}
prompts:
  trip: {arguments: {country: {source: land, strict: true}}, template: "To {{ country }}"}
  secret: {scopes: [spy], arguments: {country: land}, template: x}
resources:
  "geo://lands/{country}": {variables: {country: land}, template: "About {{ country }}"}
  "geo://secret": {scopes: [spy], template: x}
"""
eras = pytest.mark.parametrize("mode", [LEGACY, MODERN])


@asynccontextmanager
async def served(file, **options):
    reloading = ReloadingProject(file)
    async with (
        reloading.running(),
        Client(TypeaheadServer(reloading, Caller(), "off"), **options) as client,
    ):
        yield client


def attached(file, **options):
    server = MCPServer("host")

    @server.prompt()
    def trip(country: str) -> str:
        return f"To {country}"

    @server.resource("geo://lands/{country}")
    def land(country: str) -> str:
        return f"About {country}"

    Completer.from_file(file).attach(server)
    return Client(server, **options)


@eras
@pytest.mark.parametrize("connect", [served, attached])
async def test_both_resolve_refuse_and_look_up_alike(write, connect, mode):
    async with connect(write(FILE), mode=mode) as client:
        assert await values(client, "trip", "country", "fra") == ["FR"]
        assert await values(client, "geo://lands/{country}", "country") == ["FR"]
        rich = completion_params("trip", "country") | {"_meta": {"typeahead/rich-values": {}}}
        inline = (await raw_completion(client, rich))["completion"]["values"]
        assert inline == [{"value": "FR", "title": "France"}]
        prompt = await client.get_prompt("trip", {"country": "france"})
        assert prompt.messages[0].content.text == "To FR"
        refused = await failure(client.get_prompt("trip", {"country": "Frnace"}))
        assert (
            refused.message == '"Frnace" is not a value of "country".\n'
            'If one of these is meant, send it as "country":\n- "FR" (France)'
        )
        assert (await client.read_resource("geo://lands/france")).contents[0].text == "About FR"
        hidden = await failure(client.read_resource("geo://secret"))
        assert hidden.message == "resource not found"
        assert hidden.code == (-32602 if mode == MODERN else -32002)
        found = await client.call_tool("lookup", {"ref": "trip", "argument": "country"})
        assert found.structured_content["values"] == inline
        assert (await client.call_tool("lookup", {"ref": "secret", "argument": "country"})).is_error


@pytest.mark.parametrize("connect", [served, attached])
async def test_both_refuse_a_resource_whose_guard_is_unset(write, connect):
    file = write("""
        sources: {land: {values: [{value: FR, tenant: a}], depends_on: {claim_tenant: tenant}}}
        resources: {"geo://lands/{country}": {variables: {country: land}, template: x}}
    """)
    async with connect(file) as client:
        refused = await failure(client.read_resource("geo://lands/%20"))
    assert (refused.code, 'needs the argument "country"' in refused.message) == (-32602, True)


@pytest.mark.parametrize("name", ["nope", "secret"])
async def test_only_serve_refuses_to_complete_an_unknown_prompt(write, name):
    async with served(write(FILE)) as client:
        for request in (values(client, name, "country"), client.get_prompt(name)):
            assert (await failure(request)).message.startswith(f'unknown prompt "{name}"')
        assert (await failure(client.call_tool(name))).message == f'unknown tool "{name}"'
    async with attached(write(FILE)) as client:
        assert await values(client, name, "country") == []
    async with served(write(FILE.replace("lookup_tool: true", "unknown_ref: empty"))) as client:
        assert await values(client, name, "country") == []
