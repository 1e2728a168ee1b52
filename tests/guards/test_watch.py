"""Under `watch` we check each call and change nothing. The journal and the access log tell."""

import json
import re
import subprocess

import fastmcp
import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer

from hosts import shop
from mcp_typeahead import Completer
from support.fork_server import forked_typeahead
from support.product import LEGACY, MODERN, eventually, failure, over_stdio, typeahead
from support.workbooks import RULES, file_with, wrapped

WATCH = "{watch: true, journal: guard.jsonl, lookup_tool: true}"
JOURNAL = "{journal: guard.jsonl}"
BUDGET = {"path": "budget.xlsx"}
OTHERS = """
prompts: {sum: {arguments: {path: {source: book, strict: true}}}}
resources: {"book://b/{path}": {variables: {path: {source: book, strict: true}}}}
"""


def verdicts(line):
    return [(each["name"], each["sent"], each["verdict"]) for each in line["arguments"]]


def test_the_host_and_the_client_get_each_others_very_bytes(tmp_path):
    handshake = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "c", "version": "1"},
    }
    requests = [
        ("initialize", json.dumps(handshake)),
        ("tools/list", "{}"),
        (
            "tools/call",
            '{"name":"read_range",  "arguments":{"path":"Budget.xlsx","sheet":"nots","n":1.10}}',
        ),
        (
            "tools/call",
            '{"name":"delete_sheet","arguments":{"path":["budget.xlsx"],"Sheet":"\\u0000"}}',
        ),
        ("tools/call", '{"name":"read_range","arguments":{"path":"' + "x" * 5000 + '"}}'),
        ("tools/call", '{"name":"create_workbok","arguments":{}}'),
        ("prompts/get", '{"name":"sum","arguments":{"path":"BUDGET.xlsx"}}'),
        ("prompts/get", '{"name":"sum","arguments":{"path":"none"}}'),
        ("resources/read", '{"uri":"book://b/BUDGET.xlsx"}'),
        ("resources/read", '{"uri":"book://b/none?x=1"}'),
        ("prompts/list", "{}"),
    ]
    command = [*forked_typeahead(), "wrap", file_with(tmp_path, RULES + OTHERS, WATCH)]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as wrap:
        for number, (method, params) in enumerate(requests):
            line = f'{{"id": {number}, "jsonrpc":"2.0","method":"{method}","params":{params}}}\n'
            wrap.stdin.write(line)
            wrap.stdin.flush()
            reply = wrap.stdout.readline()
            if method != "initialize":  # to which we add `completions`
                assert line + reply in (tmp_path / "wire").read_text(), reply
        wrap.stdin.close()
    lines = [json.loads(line) for line in (tmp_path / "guard.jsonl").read_text().splitlines()]
    assert verdicts(lines[0]) == [
        ("path", "Budget.xlsx", "rewritten"),
        ("sheet", "nots", "refused"),
    ]
    assert [(each["kind"], each["arguments"][0]["verdict"]) for each in lines[3:6]] == [
        ("prompt", "rewritten"),
        ("prompt", "refused"),
        ("resource", "rewritten"),
    ]
    assert all(each["watch"] and each["host"] == "ok" for each in lines)


async def test_a_source_that_is_down_refuses_nothing(tmp_path):
    (tmp_path / "state").write_text("down")
    async with wrapped(tmp_path, server=WATCH) as books:
        assert await books.send("read_range", **BUDGET, sheet="x") == BUDGET | {"sheet": "x"}
        assert verdicts(books.journal[0])[-1] == ("sheet", "x", "unchecked")


async def test_tenants_and_scopes_are_still_enforced(tmp_path):
    rules = RULES + "  refund: {arguments: {customer: customer}}\n  delete_sheet: {scopes: [admin]}"
    async with wrapped(tmp_path, rules, WATCH, ["--claim", "tenant=north"]) as books:
        assert await books.send("refund", customer="acme", path="x") == {
            "customer": "c1",
            "path": "x",
        }
        assert sorted(verdicts(books.journal[0])) == [
            ("customer", "acme", "rewritten"),
            ("path", "x", "refused"),
        ]
        for sent in ({"customer": "c2"}, {"customer": "Apex"}, {}):
            assert "was not run" in await books.send("refund", **sent)
        assert [line["host"] for line in books.journal] == ["ok", None, None, None]
        assert "unknown tool" in (await failure(books.send("delete_sheet", **BUDGET))).message
        assert "delete_sheet" not in [tool.name for tool in (await books.client.list_tools()).tools]


async def test_an_edit_applies_at_once(tmp_path):
    async with wrapped(tmp_path, server="{watch: true}") as books:

        async def is_refused():
            return isinstance(await books.send("read_range", path="x"), str)

        assert not await is_refused()
        file_with(tmp_path, server=JOURNAL)
        await eventually(is_refused)
        assert not books.journal[-1]["watch"]
    assert "restart" not in books.log


async def test_the_journal_has_verdicts_and_no_other_argument(tmp_path):
    rules = RULES + "  read_range: {arguments: {password: , sheet: {allow: [Broken]}}}"
    async with wrapped(tmp_path, rules, JOURNAL, ["--access-log"]) as books:
        for sheet in ("Notes", "notes", "Nots", "Broken"):
            await books.send("read_range", **BUDGET, sheet=sheet, password="s3cret")
    same = {"name": "sheet", "source": "sheet"}
    assert [(line["arguments"][1], line["host"]) for line in books.journal] == [
        (same | {"sent": "Notes", "verdict": "passed", "value": "Notes"}, "ok"),
        (same | {"sent": "notes", "verdict": "rewritten", "value": "Notes"}, "ok"),
        (same | {"sent": "Nots", "verdict": "refused", "offered": ["Notes"]}, None),
        (same | {"sent": "Broken", "verdict": "allowed"}, "error"),
    ]
    assert len({line["session"] for line in books.journal}) == 1
    assert "s3cret" not in json.dumps(books.journal)
    logged = re.findall(r'ref="tool:read_range"(?: argument="(\w+)")? outcome="(\w+)"', books.log)
    assert logged == [("", "ok"), ("sheet", "rewritten"), ("sheet", "refused"), ("", "error")]
    assert "Nots" not in books.log


@pytest.mark.parametrize("mode", [LEGACY, MODERN])
@pytest.mark.parametrize("way", ["MCPServer", "FastMCP", "mounted"])
async def test_under_attach(write, tmp_path, way, mode):
    def new_server():
        if way == "MCPServer":
            return shop.with_tools(MCPServer("shop"))
        return shop.with_tools(fastmcp.FastMCP("shop"), fastmcp.Context)

    async def seen(server):
        if way == "mounted":
            inner, server = server, fastmcp.FastMCP("outer")
            server.mount(inner)
        async with Client(getattr(server, "_mcp_server", server), mode=mode) as client:
            calls = [await client.call_tool("other", {"customer": text}) for text in ("acme", "x")]
            return await client.list_tools(), calls

    text = "sources: {c: {values: [{value: c1, title: Acme}]}}\ntools: {other: {arguments: {customer: c}}}"
    Completer.from_file(write(f"server: {WATCH}\n{text}")).attach(watched := new_server())
    assert await seen(watched) == await seen(new_server())
    lines = map(json.loads, (tmp_path / "guard.jsonl").read_text().splitlines())
    assert list(map(verdicts, lines)) == [
        [("customer", "acme", "rewritten")],
        [("customer", "x", "refused")],
    ]


async def test_serve_keeps_a_journal_and_cannot_watch(write, tmp_path):
    text = "sources: {c: {values: [a]}}\ntools: {t: {arguments: {c: c}, template: x}}"
    async with over_stdio("serve", write(f"server: {JOURNAL}\n{text}")) as client:
        await client.call_tool("t", {"c": "A"})
    assert verdicts(json.loads((tmp_path / "guard.jsonl").read_text())) == [("c", "A", "rewritten")]
    assert (
        "`watch` needs a host"
        in typeahead("serve", write(f"server: {WATCH}\n{text}"), status=1).stderr
    )
