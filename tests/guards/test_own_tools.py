"""Tools that the file itself defines, under `serve` and in the commands."""

import json
import subprocess

import mcp_types as types
import pytest

from mcp_typeahead import Completer, ConfigError
from support.backends import LIVE, MYSQL
from support.product import (
    LEGACY,
    MODERN,
    eventually,
    failure,
    forked_typeahead,
    over_http,
    over_stdio,
    sqlite,
    typeahead,
)

ROWS = """
CREATE TABLE customers (id integer, name text, store integer, tenant text);
CREATE TABLE orders (id integer, customer integer);
INSERT INTO customers VALUES (1, 'Mary Smith', 1, 'a'), (2, 'Ann Lee', 1, 'a'), (3, 'Ann Lee', 2, 'b');
INSERT INTO orders VALUES (10, 1), (11, 1), (30, 3);
"""
FILE = """
server: {{lookup_tool: true}}
databases: {{d: "{url}"}}
sources:
  store: {{values: [1, 2]}}
  customer: {{table: customers, value: id, title: name, depends_on: {{store: store}}}}
  own: {{table: customers, value: id, title: name, unique: true, depends_on: {{claim_tenant: tenant}}}}
tools:
  orders:
    description: A customer's orders
    arguments: {{store: store, customer: {{source: customer, required: true}}}}
    query: SELECT id FROM orders WHERE customer = :customer ORDER BY id
  count:
    arguments: {{customers: {{source: own, multiple: true}}}}
    query: SELECT id FROM orders WHERE customers IN (:customers)
    template: "{{{{ rows | length }}}} for {{{{ titles.customers | join(' and ') }}}}"
  loose: {{arguments: {{store: {{source: store, strict: false}}}}, template: "{{{{ store }}}}"}}
  busy: {{arguments: {{n: {{type: integer}}}}, query: SELECT customer FROM orders GROUP BY 1 HAVING count(*) > :n}}
  secret: {{scopes: [spy], template: x}}
""".replace("WHERE customers IN", "WHERE customer IN")


@pytest.fixture
def file(write, tmp_path):
    return write(FILE.format(url=f"sqlite:///{sqlite(tmp_path / 'shop.db', ROWS)}"))


async def pick_the_last(_, params):
    [(name, field)] = params.requested_schema["properties"].items()
    return types.ElicitResult(action="accept", content={name: field["oneOf"][-1]["const"]})


@pytest.mark.parametrize("database", LIVE + MYSQL, indirect=True)
async def test_a_tool_gives_rows_for_resolved_arguments(write, database):
    async with over_stdio(
        "serve", write(FILE.format(url=database(ROWS))), "--claim=tenant=a"
    ) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert list(tools) == ["orders", "count", "loose", "busy", "lookup"]
        assert tools["orders"].annotations.read_only_hint
        assert tools["orders"].input_schema["required"] == ["customer"]
        assert tools["orders"].input_schema["properties"]["store"]["enum"] == ["1", "2"]
        found = await client.call_tool("orders", {"customer": "mary smith"})
        assert (
            found.structured_content
            == json.loads(found.content[0].text)
            == {"rows": [{"id": 10}, {"id": 11}]}
        )
        assert (await client.call_tool("orders", {"customer": 2})).structured_content == {
            "rows": []
        }
        for customers in (["mary smith", "ann lee"], "1, 2"):
            counted = await client.call_tool("count", {"customers": customers})
            assert counted.content[0].text == "2 for Mary Smith and Ann Lee"
        assert (await client.call_tool("loose", {"store": 7})).content[0].text == "7"
        for n in (1, "1"):
            assert (await client.call_tool("busy", {"n": n})).structured_content == {
                "rows": [{"customer": 1}]
            }
        for tool, arguments, words in [
            ("orders", {}, 'needs the argument "customer"'),
            ("orders", {"customer": 1, "stor": 2}, 'did you mean "store"?'),
            ("orders", {"customer": 9}, 'search with lookup and the ref "tool:orders"'),
            ("count", {"customers": [1, 3]}, '"3" is not a value'),
            ("count", {"customers": []}, 'needs the argument "customers"'),
        ]:
            refused = await client.call_tool(tool, arguments)
            assert refused.is_error and words in refused.content[0].text
        for name in ("secret", "nope"):
            assert (await failure(client.call_tool(name))).message == f'unknown tool "{name}"'
        asked = {"ref": "tool:orders", "argument": "customer", "context": {"store": "9"}}
        assert (await client.call_tool("lookup", asked)).structured_content["unresolved"] == [
            "store"
        ]


@pytest.mark.parametrize("mode", [LEGACY, MODERN])
async def test_the_user_is_asked_wherever_the_transport_allows(file, mode):
    options = {"mode": mode, "elicitation_callback": pick_the_last}
    async with over_stdio("serve", file, **options) as client:
        found = await client.call_tool("orders", {"customer": "ann lee"})
        assert found.structured_content == {"rows": [{"id": 30}]}
    with over_http(file) as server:
        async with server.client(**options) as client:
            assert (await client.call_tool("orders", {"customer": "ann lee"})).is_error == (
                mode == LEGACY
            )


@pytest.mark.parametrize(
    ("revision", "modes", "is_asked"),
    [("2025-06-18", {}, True), ("2025-11-25", {"url": {}}, False), ("2025-03-26", {}, False)],
)
def test_each_revision_gets_the_question_that_it_knows(file, revision, modes, is_asked):
    command = [*forked_typeahead(), "serve", file]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        hello = {
            "capabilities": {"elicitation": modes},
            "clientInfo": {"name": "t", "version": "1"},
        }
        send(id=1, method="initialize", params={"protocolVersion": revision, **hello})
        server.stdout.readline()
        send(method="notifications/initialized")
        send(
            id=2,
            method="tools/call",
            params={"name": "orders", "arguments": {"customer": "ann lee"}},
        )
        reply = json.loads(server.stdout.readline())
        if is_asked:
            field = reply["params"]["requestedSchema"]["properties"]["customer"]
            assert (field["enum"], field["enumNames"][0]) == (["2", "3"], "2 (Ann Lee)")
            send(id=reply["id"], result={"action": "cancel"})
            reply = json.loads(server.stdout.readline())
        assert reply["result"]["isError"]


async def test_an_edit_announces_the_tools(file):
    heard = []

    async def hear(message):
        heard.append(getattr(message, "method", None))

    file.write_text(file.read_text().replace("lookup_tool: true", ""))
    async with over_stdio("serve", file, mode=LEGACY, message_handler=hear) as client:
        assert client.server_capabilities.tools.list_changed
        file.write_text(file.read_text() + "  new: {template: Hello}\n")
        await eventually(lambda: "notifications/tools/list_changed" in heard)
        assert (await client.call_tool("new")).content[0].text == "Hello"


async def test_the_commands_and_the_library_take_a_tool(file):
    assert "Errors: 0. Warnings: 0." in typeahead("check", file).stdout
    assert "tool:orders\n└── store" in typeahead("graph", file).stdout
    asked = [file, "tool:orders", "customer", "an", "--with", "store=2"]
    assert typeahead("complete", *asked).stdout.split() == ["3", "Ann", "Lee"]
    assert "Parent: store = '2'" in typeahead("explain", *asked).stdout
    assert '"tool:orders"?' in typeahead("complete", file, "orders", "customer", status=1).stderr
    async with Completer.from_file(file) as completer:
        assert await completer.resolve("tool:orders", {"customer": "MARY SMITH"}) == {
            "customer": "1"
        }
    file.write_text(
        file.read_text().replace("FROM orders WHERE customer =", "FROM oders WHERE customer =")
    )
    assert 'tool "orders": no such table' in typeahead("check", file, status=1).stdout


def test_a_tool_that_could_leak_is_refused(file):
    file.write_text(file.read_text().replace("unique: true, ", ""))
    with pytest.raises(ConfigError, match="would share its rows"):
        Completer.from_file(file)
