"""A host's tools under `attach` and `wrap`: a guess becomes the right id, or never arrives."""

import json
from contextlib import asynccontextmanager
from pathlib import Path

import fastmcp
import mcp_types as types
import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer

from hosts import shop
from mcp_typeahead import Caller, Completer
from support.fork_server import forked_python
from support.product import LEGACY, MODERN, eventually, failure, over_stdio, typeahead
from support.programs import free_port, listening

SHOP = Path(shop.__file__)
FILE = """
sources:
  store: {values: [{value: 1, title: North}, {value: 2, title: South}]}
  size: {values: [S, M, L]}
  share: {values: [{value: 1.50, title: Big}]}
  customer:
    values:
      - {value: 1, title: Mary Smith, description: Lisbon, store: 1}
      - {value: 2, title: Ann Lee, description: Oslo, store: 1}
      - {value: 3, title: Ann Lee, description: Lima, store: 2}
    depends_on: {store: store}
    match: smart
tools:
  get_customer: {arguments: {store: store, customer: customer}}
  mail: {arguments: {customers: {source: customer, bind: {store: null}}, size: {source: size, rewrite: all}}}
  search: {arguments: {filter.store: store, filter.customer: customer}}
  batch: {arguments: {lines.customer: {source: customer, bind: {store: null}}, share: share}}
  delete: {arguments: {customer: {source: customer, bind: {store: null}}}}
"""
WAYS = ["Server", "MCPServer", "FastMCP", "mounted", "wrap", "url"]
eras = pytest.mark.parametrize("mode", [LEGACY, MODERN])


@pytest.fixture(scope="module")
def remote():
    with listening([*forked_python(), SHOP, port := free_port()], port):
        yield f"http://127.0.0.1:{port}/mcp"


@pytest.fixture
def connect(request, write):
    @asynccontextmanager
    async def connect(way, text=FILE, caller=None, **options):
        file = write(text)
        shop.calls.clear()
        if way == "wrap":
            connecting = over_stdio("wrap", file, "--", *forked_python(), SHOP, **options)
        elif way == "url":
            flags = ["--url", request.getfixturevalue("remote"), "--header", "X-Key: ${KEY}"]
            connecting = over_stdio("wrap", file, *flags, env={"KEY": "s3cret"}, **options)
        else:
            server = {
                "Server": shop.low_level,
                "MCPServer": lambda: shop.with_tools(MCPServer("shop")),
            }.get(way, lambda: shop.with_tools(fastmcp.FastMCP("shop"), fastmcp.Context))()
            Completer.from_file(file).attach(server, caller=caller or Caller())
            if way == "mounted":
                child, server = server, fastmcp.FastMCP("outer")
                server.mount(child)
            connecting = Client(getattr(server, "_mcp_server", server), **options)
        async with connecting as client:
            yield client

    return connect


async def received(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return {key: value for key, value in json.loads(result.content[0].text).items() if value}


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    assert result.content[0].text.startswith(f'"{tool}" was not run: ')
    return result.content[0].text


def picking(*answers):
    """A user who gives these answers in turn, and the questions that were asked."""
    asked = []

    async def answer(_, params):
        asked.append(params)
        value = answers[len(asked) - 1]
        content = dict.fromkeys(params.requested_schema["properties"], value)
        return types.ElicitResult(action="accept" if value else "decline", content=content)

    return answer, asked


@eras
@pytest.mark.parametrize("way", WAYS)
async def test_a_name_becomes_an_id_and_a_guess_is_refused(connect, way, mode):
    async with connect(way, mode=mode) as client:
        assert await received(client, "get_customer", customer="mary smith") == {"customer": 1}
        both = await received(
            client, "get_customer", customer="ann lee", store="south", extra={"a": []}
        )
        assert both == {"customer": 3, "store": 2, "extra": {"a": []}}
        mail = await received(client, "mail", customers=["Mary Smith", 3, 1], size="m")
        assert mail == {"customers": [1, 3, 1], "size": "M"}
        nested = {"store": "north", "customer": "ann lee", "note": "x"}
        assert await received(client, "search", filter=nested) == {
            "store": 1,
            "customer": 2,
            "note": "x",
        }
        assert await received(client, "other", customer="99999") == {"customer": "99999"}
        shop.calls.clear()
        assert "No value is near it" in await refusal(client, "get_customer", customer=99999)
        assert '- "1" (Mary Smith): Lisbon' in await refusal(
            client, "get_customer", customer="mary smiht"
        )
        several = await refusal(client, "mail", customers=[1, "ann lee"])
        assert "more than one" in several and "Oslo" in several and "Lima" in several
        assert 'but not under store = "2"' in await refusal(
            client, "get_customer", customer=1, store=2
        )
        assert shop.calls == []


@eras
@pytest.mark.parametrize("way", WAYS)
async def test_the_user_picks_and_the_pick_is_checked(connect, way, mode):
    answer, asked = picking("3", "2", "1", None, "99")
    async with connect(way, mode=mode, elicitation_callback=answer) as client:
        assert await received(client, "get_customer", customer="ann lee") == {"customer": 3}
        choices = asked[0].requested_schema["properties"]["customer"]["oneOf"]
        assert choices[0] == {"const": "2", "title": "2 (Ann Lee): Oslo"}
        assert await received(client, "mail", customers=["ann lee", "mary"]) == {
            "customers": [2, 1]
        }
        assert "Lima" in await refusal(client, "get_customer", customer="ann lee")
        assert '"99" is not a value' in await refusal(client, "get_customer", customer="ann lee")
        await refusal(client, "get_customer", customer="nobody at all")
    assert len(asked) == 5
    assert way in ("wrap", "url") or len(shop.calls) == 2


@pytest.mark.parametrize("way", WAYS[1:])
async def test_a_host_that_asks_too_does_not_loop(connect, way):
    answer, asked = picking("3", "yes")
    async with connect(way, mode=MODERN, elicitation_callback=answer) as client:
        assert await received(client, "delete", customer="ann lee") == {"deleted": 3}
    assert [question.message[-5:] for question in asked] == ["eans.", "Sure?"]


@pytest.mark.parametrize("way", ["MCPServer", "mounted", "wrap"])
async def test_the_list_says_that_a_name_will_do(connect, way):
    async with connect(way) as client:
        tools = {t.name: t.input_schema["properties"] for t in (await client.list_tools()).tools}
    assert tools["get_customer"]["customer"]["type"] == "string"
    assert "A name will do" in tools["get_customer"]["customer"]["description"]
    assert tools["get_customer"]["store"].keys() <= {"type", "title", "description"}
    assert tools["mail"]["customers"]["items"] == {"type": "string"}
    assert tools["mail"]["size"]["enum"] == ["S", "M", "L"]
    assert tools["search"]["filter"]["properties"]["customer"]["type"] == "string"
    assert "description" not in tools["other"]["customer"]


async def test_wrong_types_and_sizes_get_a_clear_error(connect):
    async with connect("MCPServer") as client:
        for tool, arguments, words in [
            ("get_customer", {"customer": {"id": 1}}, "not an object"),
            ("get_customer", {"customer": True}, "not true or false"),
            ("get_customer", {"customer": [1]}, "not an array"),
            ("get_customer", {"customer": " "}, '"customer" is blank'),
            ("get_customer", {"customer": "x" * 2000}, "longer than 1,024"),
            ("mail", {"customers": [[1]]}, "each item"),
            ("mail", {"customers": [1, None]}, "not null"),
            ("mail", {"customers": [1] * 101}, "100 items at most"),
            ("search", {"filter": '{"customer": 9'}, '"filter" must be an object'),
        ]:
            assert words in await refusal(client, tool, **arguments)
        lines = [{"customer": 9}, {"customer": 1}, {"customer": 8}]
        assert 'either: "8"' in await refusal(client, "batch", lines=lines)
        assert shop.calls == []
        lines = [{"customer": "mary smith"}, {"note": "x"}, {"customer": 3}]
        assert await received(client, "batch", lines=lines, share=1.5) == {
            "customers": [1, None, 3],
            "share": 1.5,
        }
        assert await received(client, "get_customer", customer=1.0, store=None) == {"customer": 1}
        assert await received(client, "mail", customers="mary smith") == {"customers": [1]}


async def test_it_fails_closed_and_keeps_tenants_apart(connect, write):
    write("def down(request): raise OSError", "broken.py")
    text = """
        sources:
          down: {handler: "broken:down"}
          customer:
            values: [{value: 1, title: Ann Lee, t: a}, {value: 2, title: Ann Leigh, t: b}]
            depends_on: {claim_tenant: t}
        tools:
          other: {arguments: {customer: down}}
          mail: {scopes: [post]}
          get_customer: {arguments: {customer: customer}}
    """
    async with connect("MCPServer", text, Caller(claims={"tenant": "a"})) as client:
        assert "its source failed" in await refusal(client, "other", customer="x")
        for guess in (2, "Ann Leigh", "Ann"):
            assert '"2" (' not in await refusal(client, "get_customer", customer=guess)
        assert "needs the argument" in await refusal(client, "get_customer")
        assert "mail" not in [tool.name for tool in (await client.list_tools()).tools]
        assert (await failure(client.call_tool("mail", {"customers": [1]}))).code == -32602
    assert shop.calls == []


async def test_a_misspelt_name_is_logged_and_an_edit_is_announced(connect, write, tmp_path):
    misspelt = FILE.replace("get_customer:", "get_custmer:").replace(
        "size: {source", "sise: {source"
    )
    log, heard = tmp_path / "log", []

    async def hear(message):
        heard.append(getattr(message, "method", None))

    async with connect("wrap", misspelt, log=log, mode=LEGACY, message_handler=hear) as client:
        await failure(client.call_tool("get_customer", {"customer": 9}))
        assert 'the tool "get_custmer"; did you mean "get_customer"?' in log.read_text()
        assert 'no argument "sise"; did you mean "size"?' in log.read_text()
        write(FILE)
        await eventually(lambda: "notifications/tools/list_changed" in heard)
        await refusal(client, "get_customer", customer=9)


def test_nothing_that_we_cannot_read_reaches_a_wrapped_host(write):
    call = (
        '{"jsonrpc":"2.0",%s"method":"tools/call","params":{"name":"mail","arguments":{"a":%s}}}\n'
    )
    lines = [
        call % ('"id":1,', "[" * 9000 + "]" * 9000),
        call % ('"id":2,', "9" * 5000),
        call % ("", 1),
    ]
    done = typeahead("wrap", write(FILE), "--", "cat", input="".join(lines))
    replies = list(map(json.loads, done.stdout.splitlines()))
    assert [(reply["id"], reply["error"]["code"]) for reply in replies] == [
        (1, -32700),
        (2, -32700),
    ]


@pytest.mark.parametrize("key", ["s3cret", "wr0ng", "new\nline"])
def test_header_values_appear_in_no_output(write, remote, key):
    hello = {
        "protocolVersion": "2025-11-25",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    }
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello}) + "\n"
    flags = ["--url", remote, "--header", f"X-Key: {key}", "--debug"]
    done = typeahead("wrap", write(FILE), *flags, input=line, status=2 * ("\n" in key))
    assert key not in done.stdout + done.stderr
    assert ("serverInfo" in done.stdout, "HTTP 401" in done.stderr) == (
        key == "s3cret",
        key == "wr0ng",
    )


def test_a_remote_host_that_is_down_gives_an_error(write):
    line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}) + "\n"
    done = typeahead("wrap", write(FILE), "--url", f"http://127.0.0.1:{free_port()}/", input=line)
    assert "error" in json.loads(done.stdout)
    assert "cannot reach the host" in done.stderr
