"""What we cannot show to be checked never reaches a host."""

import random
from contextlib import asynccontextmanager, suppress

import mcp_types as types
import pytest
from mcp import Client, MCPError

from hosts import recording
from mcp_typeahead import Caller, Completer
from mcp_typeahead.config.mistakes import ConfigError
from support.fork_server import forked_python
from support.product import LEGACY, eventually, failure, over_http, over_stdio

SOURCES = """sources:
  customer: {values: [{value: 1, tenant: north}, {value: 2, tenant: south}], depends_on: {claim_tenant: tenant}}
"""
TEMPLATES = """resources:
  "crm://customers/{customer}": {variables: {customer: customer}}
  "crm://notes{?customer}": {variables: {customer: customer}}
  "crm://audits/{year}": {scopes: [audit]}
"""
AUTH = f"server: {{auth: {{issuer: 'https://id.example', audience: a, secret: {'s' * 32}}}}}\n"
URIS = ["crm://customers/2", "crm://customers/1", "crm://notes?customer=2", "crm://audits/2020"]
ENDINGS = ["?x=1", "?", "#a", "\n", "/", " ", "\t", "/.", "/../2", "?customer=2", "&customer=1"]
MUTATIONS = [
    *(lambda uri, ending=ending: uri + ending for ending in ENDINGS),
    lambda uri: " " + uri,
    lambda uri: uri.replace("crm", "CRM"),
    lambda uri: uri.replace("crm", "c\trm"),
    lambda uri: uri.replace("2", "%32"),
    lambda uri: uri.replace("s", "%73", 1),
    lambda uri: uri.replace("//", "//help/../"),
    lambda uri: uri.replace("s/", "s/./"),
    lambda uri: uri.replace("?", "?customer=1&"),
]


@pytest.fixture
def connect(write):
    @asynccontextmanager
    async def connect(text, kind="SDK", way="attach", **options):
        file = write(SOURCES + text)
        if way == "wrap":
            host = [*forked_python(), recording.__file__, kind]
            connecting = over_stdio("wrap", file, "--claim=tenant=north", "--", *host, **options)
        else:
            server = recording.recording(kind)
            Completer.from_file(file).attach(server, caller=Caller(claims={"tenant": "north"}))
            connecting = Client(getattr(server, "_mcp_server", server), **options)
        async with connecting as client:
            yield client

    return connect


async def read(client, uri):
    return (await client.read_resource(uri)).contents[0].text


@pytest.mark.parametrize("way", ["attach", "wrap"])
@pytest.mark.parametrize("kind", ["SDK", "FastMCP"])
async def test_no_spelling_of_a_uri_reaches_what_is_not_the_callers(connect, kind, way):
    chance = random.Random(1)
    once = [mutate(uri) for uri in URIS for mutate in MUTATIONS]
    twice = [chance.choice(MUTATIONS)(chance.choice(once)) for _ in range(80)]
    async with connect(TEMPLATES, kind, way, mode=LEGACY) as client:
        for uri in URIS + once + twice:
            with suppress(MCPError):
                await read(client, uri)
        assert set((await read(client, "log://asked")).split("|")) == {"1"}
        assert await read(client, "crm://help/refunds") == "refunds"
        assert await read(client, "crm://notes?customer=1") == "1"


async def test_subscriptions_are_checked_as_reads_are(connect):
    async with connect(TEMPLATES, mode=LEGACY) as client:
        for uri, code in [(URIS[0], -32602), (URIS[0] + "?", -32002), (URIS[1], -32601)]:
            request = types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri))
            error = await failure(client.session.send_request(request, types.EmptyResult))
            assert error.code == code  # the last one is the host's own answer
    async with connect(TEMPLATES) as client:
        async with client.listen(resource_subscriptions=[URIS[1]]):
            pass
        listening = client.listen(resource_subscriptions=[URIS[0]])
        assert (await failure(listening.__aenter__())).code == -32602


@pytest.mark.parametrize(("kind", "way"), [("FastMCP", "attach"), ("SDK", "wrap")])
async def test_a_misspelt_argument_refuses_its_tool_or_prompt(connect, kind, way):
    text = "tools: {refund: {arguments: {custmer: customer}}}\n"
    text += "prompts: {letter: {arguments: {custmer: customer}}}"
    async with connect(text, kind, way) as client:
        result = await client.call_tool("refund", {"customer": "2"})
        error = await failure(client.get_prompt("letter", {"customer": "2"}))
    assert result.is_error
    assert ':3: the host\'s tool "refund" has no argument "custmer"' in result.content[0].text
    assert ':4: the host\'s prompt "letter" has no argument "custmer"' in error.message


@pytest.mark.parametrize(("kind", "way"), [("FastMCP", "attach"), ("SDK", "wrap")])
async def test_a_misspelt_name_refuses_its_namesakes(connect, kind, way):
    text = """tools: {refnd: {arguments: {customer: customer}}}
prompts: {leter: {arguments: {customer: customer}}}
resources: {"cmr://customers/{customer}": {variables: {customer: customer}}}"""
    async with connect(text, kind, way) as client:
        for line, asking in [
            (3, client.call_tool("refund", {"customer": "2"})),
            (3, client.call_tool("refund", {"customer": "2"})),
            (4, client.get_prompt("letter", {"customer": "2"})),
            (5, read(client, "crm://customers/2?x=1")),
        ]:
            assert f":{line}: the host does not list" in (await failure(asking)).message


async def test_a_namesake_that_the_file_names_runs(connect):
    async with connect("tools: {refunds: {scopes: [a]}, refund: {}}") as client:
        assert not (await client.call_tool("refund", {"customer": "2"})).is_error


def test_an_include_that_matches_nothing_is_a_mistake(write):
    with pytest.raises(ConfigError, match=r":1: there is no file gaurds/\*\.yaml"):
        Completer.from_file(write("include: [gaurds/*.yaml]"))


def test_auth_before_a_host_is_a_mistake(write):
    with pytest.raises(ConfigError, match=":1: `attach` and `wrap` check no tokens"):
        Completer.from_file(write(AUTH)).attach(recording.recording("SDK"))


async def test_an_edit_that_changes_auth_stops_the_answers(write):
    text = "prompts: {p: {template: x}}\n"
    with over_http(write(text + AUTH)) as server:
        for edit, status in [
            (AUTH.replace("sss", "new"), 503),
            (AUTH.replace("{auth", "{nmae: typo, auth"), 401),
            (AUTH.replace("audience: a", "audience: b"), 503),
        ]:
            write(text + edit)
            await eventually(lambda: server.post("ping").status_code, status)


async def test_an_edit_that_adds_auth_stops_the_answers(write):
    text = "prompts: {p: {template: x}}\n"
    with over_http(write(text)) as server:
        for edit, status in [("", 200), (AUTH, 503), ("", 200), ("server: {auth: {}}", 503)]:
            write(text + edit)
            await eventually(lambda: server.post("ping").status_code, status)
