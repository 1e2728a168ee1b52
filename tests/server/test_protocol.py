"""The server, through the official client, on both transports and in both protocol eras."""

import json
import signal
import subprocess
from contextlib import asynccontextmanager

import pytest
from mcp.client import advertise

from support.product import (
    LEGACY,
    MODERN,
    TYPEAHEAD,
    complete,
    completion_params,
    failure,
    over_http,
    over_stdio,
    raw_completion,
    sqlite,
    values,
)

RICH = "typeahead/rich-values"
CITY = "geo://cities/{country}/{city}"
ENTRIES = [
    {"value": "BR", "title": "Brazil"},
    {"value": "FR", "title": "France", "description": "Western Europe"},
    "XX",
    {"value": "YY", "title": "YY", "description": "Unnamed"},
]
FILE = """
server: {name: travel, lookup_tool: true, instructions: Plan trips.}
databases: {geo: "sqlite:///geo.db"}
sources:
  country:
    values:
      - {value: BR, title: Brazil}
      - {value: FR, title: France, description: Western Europe}
      - XX
      - {value: YY, description: Unnamed}
  city: {table: cities, value: name, depends_on: {country: code}}
  broken: {table: secret_table}
  noisy: {handler: "noisy:suggest"}
prompts:
  trip:
    description: Plan a trip
    arguments:
      country: {source: country, required: true, strict: true}
      destination: city
      notes: {description: Free text}
      broken: broken
      noisy: noisy
    messages:
      - {template: "To {{ destination }}, {{ country }}. {{ notes }}"}
      - {role: assistant, template: Gladly.}
  "geo://cities/{country}/{city}":
    arguments: {city: country}
    template: A prompt with a template's name.
resources:
  "geo://cities/{country}/{city}":
    name: city
    variables: {country: country, city: city}
    query: SELECT name, code FROM cities WHERE code = :country AND name = :city
  "geo://lists/{country}":
    query: SELECT name FROM cities WHERE code = :country ORDER BY name
    template: "{{ rows | map(attribute='name') | join(' and ') }}"
    max_rows: 2
  "geo://about": {template: Cities., mime_type: text/markdown}
"""


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("protocol")
    rows = "('São Paulo', 'BR'), ('a/b 50%', 'BR'), ('Paris', 'FR'), ('Lyon', 'FR'), ('Nice', 'FR')"
    sqlite(folder / "geo.db", f"CREATE TABLE cities (name, code); INSERT INTO cities VALUES {rows}")
    (folder / "noisy.py").write_text(
        "print('importing')\ndef suggest(_):\n print('called', flush=True); return ['a']"
    )
    (folder / "typeahead.yaml").write_text(FILE)
    return folder / "typeahead.yaml"


@pytest.fixture(scope="module")
def http(file):
    with over_http(file) as server:
        yield server


@pytest.fixture(
    params=[(t, era) for t in ("stdio", "http") for era in (LEGACY, MODERN)], ids="-".join
)
def connect(request, file):
    transport, era = request.param
    server = request.getfixturevalue("http") if transport == "http" else None

    @asynccontextmanager
    async def connected(**options):
        options["mode"] = "auto" if era == MODERN else era
        async with (
            server.client(**options) if server else over_stdio("serve", file, **options) as client
        ):
            assert (client.protocol_version == MODERN) == (era == MODERN)
            yield client

    return connected


async def test_completions(connect):
    async with connect() as client:
        assert client.server_capabilities.completions is not None
        found = (
            await complete(client, "trip", "destination", "sao p", {"country": "brazil"})
        ).completion
        assert (found.values, found.total, found.has_more) == (["São Paulo"], 1, False)
        assert await values(client, CITY, "city", "a", {"country": "BR"}) == ["a/b 50%"]
        assert await values(client, "trip", "noisy") == ["a"]
        for argument, text in [("notes", ""), ("undeclared", ""), ("destination", "zzz")]:
            nothing = (await complete(client, "trip", argument, text)).completion
            assert (nothing.values, nothing.total, nothing.has_more) == ([], 0, False)
        rich = await complete(client, "trip", "country")
        assert rich.completion.values == ["BR", "FR", "XX", "YY"]
        assert rich.meta[RICH] == {"items": ENTRIES}
        assert RICH not in ((await complete(client, "trip", "destination")).meta or {})


async def test_errors(connect):
    async with connect() as client:
        for asked in [
            ("nope", "country"),
            ("geo://nope/{x}", "x"),
            ("trip", "country", "x" * 1025),
            ("trip", "country", "a\0"),
            ("trip", "destination", "", {"country": "\0"}),
            ("trip", "country", "", {str(n): "" for n in range(65)}),
        ]:
            assert (await failure(complete(client, *asked))).code == -32602
        broken = await failure(complete(client, "trip", "broken"))
        assert (broken.code, broken.message) == (
            -32603,
            'cannot complete "broken" of "trip": its source failed',
        )
        assert await values(client, "trip", "country", "b" * 1024) == []


async def test_prompts_and_resources(connect):
    async with connect() as client:
        trip = (await client.list_prompts()).prompts[0]
        assert [(a.name, a.required) for a in trip.arguments[:2]] == [
            ("country", True),
            ("destination", False),
        ]
        typed = {"country": "BR (Brazil)", "destination": "sao paulo", "notes": "{{ 6 * 7 }}" * 200}
        said = [(m.role, m.content.text) for m in (await client.get_prompt("trip", typed)).messages]
        assert said == [("user", f"To São Paulo, BR. {typed['notes']}"), ("assistant", "Gladly.")]
        assert (
            '- "FR" (France)'
            in (await failure(client.get_prompt("trip", {"country": "Frnace"}))).message
        )
        assert (await failure(client.get_prompt("trip", {}))).code == -32602

        async def read(uri):
            return (await client.read_resource(uri)).contents[0].text

        assert [r.uri for r in (await client.list_resources()).resources] == ["geo://about"]
        assert (await client.list_resource_templates()).resource_templates[0].uri_template == CITY
        assert json.loads(await read("geo://cities/BR/S%C3%A3o%20Paulo")) == [
            {"name": "São Paulo", "code": "BR"}
        ]
        assert json.loads(await read("geo://cities/brazil/a%2Fb%2050%25"))[0]["name"] == "a/b 50%"
        assert await read("geo://lists/BR") == "São Paulo and a/b 50%"
        assert await read("geo://about") == "Cities."
        assert "more than 2 rows" in (await failure(read("geo://lists/FR"))).message
        for uri in ("geo://cities/BR/Paris", "other://x"):
            assert (await failure(read(uri))).code == (
                -32602 if client.protocol_version == MODERN else -32002
            )


async def test_the_lookup_tool(connect):
    async with connect() as client:
        [tool] = (await client.list_tools()).tools
        assert "destination (narrowed by country)" in tool.description
        assert tool.annotations.read_only_hint
        found = await client.call_tool(
            "lookup", {"ref": "trip", "argument": "country", "text": "bra"}
        )
        assert found.structured_content == {"values": [ENTRIES[0]], "total": 1, "hasMore": False}
        wrong = await client.call_tool("lookup", {"ref": "trip", "argument": "contry"})
        assert wrong.is_error
        assert 'did you mean "country"' in wrong.content[0].text
        asked = {"ref": "trip", "argument": "destination", "context": {"Country": "BR"}}
        assert 'did you mean "country"' in (await client.call_tool("lookup", asked)).content[0].text


async def test_templates_can_name_titles(write):
    file = write("""
        sources: {land: {values: [{value: FR, title: France}, XX]}}
        prompts: {p: {arguments: {a: land, b: land, c: land}, template: "{{ titles.a }} {{ titles.b }}{{ titles.c }}"}}
        resources: {"a://b/{a}": {variables: {a: land}, template: "{{ a }} {{ titles['a'] }}"}}
    """)
    async with over_stdio("serve", file) as client:
        prompt = await client.get_prompt("p", {"a": "fr", "b": "XX"})
        assert prompt.messages[0].content.text == "France XX"
        assert (await client.read_resource("a://b/fr")).contents[0].text == "FR France"


async def test_a_client_that_declares_rich_values_gets_objects(connect):
    async with connect(extensions=[advertise(RICH)]) as client:
        result = await raw_completion(client, completion_params("trip", "country"))
    assert result["completion"]["values"] == ENTRIES


async def test_a_request_that_names_rich_values_gets_objects(connect):
    async with connect() as client:
        result = await raw_completion(
            client, completion_params("trip", "country") | {"_meta": {RICH: True}}
        )
        assert result["completion"]["values"] == ENTRIES
        assert await values(client, "trip", "country", "b") == ["BR"]


def raw_session(file, revision, *lines, **options):
    server = subprocess.Popen(
        [*TYPEAHEAD, "serve", file],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        **options,
    )
    hello = {
        "protocolVersion": revision,
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    responses = []
    for line in [message("initialize", hello), *lines]:
        print(line, file=server.stdin, flush=True)
        responses += [json.loads(server.stdout.readline())] if '"id"' in line[-200:] else []
    return server, responses


def message(method, params):
    return json.dumps({"jsonrpc": "2.0", "method": method, "params": params, "id": 1})


INITIALIZED = json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"})


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
def test_each_legacy_revision_gets_only_protocol_on_stdout(file, revision):
    asked = [completion_params("trip", "noisy"), completion_params(CITY, "city", "f"), {"ref": 1}]
    server, responses = raw_session(
        file, revision, INITIALIZED, *(message("completion/complete", p) for p in asked)
    )
    assert responses[0]["result"]["protocolVersion"] == revision
    assert responses[1]["result"] == {"completion": {"values": ["a"], "total": 1, "hasMore": False}}
    assert responses[2]["result"]["completion"]["values"] == ["FR"]
    assert responses[3]["error"]["code"] == -32602
    assert (server.communicate(timeout=20)[0], server.returncode) == ("", 0)


def test_an_oversized_line_is_refused_and_sigterm_is_a_clean_exit(file):
    huge = message("completion/complete", completion_params("trip", "country", "x" * 5_000_000))
    server, responses = raw_session(file, "2025-11-25", INITIALIZED, huge, message("ping", {}))
    assert responses[1]["error"]["code"] == -32700
    assert responses[2]["result"] == {}
    server.send_signal(signal.SIGTERM)
    assert server.wait(20) == 0


def test_stdio_also_works_where_it_is_no_pipe(file, tmp_path):
    hello = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    with (tmp_path / "out").open("w") as out:
        done = subprocess.run(
            [*TYPEAHEAD, "serve", file],
            input=message("initialize", hello) + "\n",
            stdout=out,
            text=True,
            timeout=60,
        )
    assert done.returncode == 0
    assert json.loads((tmp_path / "out").read_text())["result"]["instructions"] == "Plan trips."


async def test_an_unknown_ref_can_be_empty(write):
    async with over_stdio("serve", write("server: {unknown_ref: empty}")) as client:
        assert await values(client, "nope", "a") == []
