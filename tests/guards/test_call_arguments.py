"""Whatever shape a tool's arguments have, the host gets only what was checked."""

import json
import random
from contextlib import asynccontextmanager

import fastmcp
import mcp_types as types
import pytest
from mcp import Client
from mcp.server import Server
from mcp.server.mcpserver import MCPServer
from pydantic import BaseModel

from mcp_typeahead import Caller, Completer
from support.product import over_stdio

FILE = """
sources:
  customer:
    values:
      - {value: 1, title: Birch Bakery, t: north}
      - {value: 2, title: Acme Tools, t: north}
      - {value: 12, title: Dozen, t: north}
      - {value: 3, title: Southern, t: south}
    depends_on: {claim_tenant: t}
    unique: true
  order:
    values: [{value: o1, c: 1}, {value: o2, c: 2}, {value: o3, c: 3}]
    depends_on: {customer: c}
  shop: {values: [{value: 1, title: Lisbon}, {value: 2, title: Oslo}]}
  till: {values: [{value: t1, s: 1}, {value: t2, s: 2}], depends_on: {shop: s}}
  code: {values: ["007", "0.12345678901234567890", "8"]}
  film: {values: [{value: 1979, title: Alien}, {value: 5, title: "1979"}]}
  size: {values: [S, M]}
tools:
  ship: {arguments: {lines.customer: customer, lines.order: order}}
  cancel: {arguments: {customer: customer, order: order}}
  steal: {arguments: {customer: customer}}
  mail: {arguments: {people: customer}}
  close: {arguments: {shop: shop, till: till}}
  purge: {arguments: {name: shop, shops: shop}}
  misc: {arguments: {code: code, films: film, size: {source: size, allow: [any, "X*"]}}}
"""


class Line(BaseModel):
    customer: int | None = None
    order: str | None = None


def add_tools(server, calls):
    def record(**arguments):
        calls.append(arguments)
        return "done"

    @server.tool()
    def ship(lines: list[Line]) -> str:
        return record(lines=[line.model_dump() for line in lines])

    @server.tool()
    def cancel(order: str, customer: int = 1) -> str:
        return record(customer=customer, order=order)

    @server.tool()
    def steal(customer: int = 3) -> str:
        return record(customer=customer)

    @server.tool()
    def mail(people: list[int] | None = None) -> str:
        return record(people=people)

    @server.tool()
    def close(till: str = "", shop: int = 1) -> str:
        return record(shop=shop, till=till)

    @server.tool()
    def purge(name: str | None = None, shops: list[int] | None = None) -> str:
        return record(name=name, shops=shops)

    @server.tool()
    def misc(code: float = 0, films: list[int] | None = None, size: str = "") -> str:
        return record(code=code, films=films, size=size)

    return server


def trusting(calls):
    """Lists the same tools, and records a call's JSON without validating it."""

    async def list_tools(ctx, params):
        return types.ListToolsResult(tools=await add_tools(MCPServer("inner"), []).list_tools())

    async def call_tool(ctx, params):
        calls.append(params.arguments or {})
        return types.CallToolResult(content=[], structured_content={"result": "done"})

    return Server("trusting", on_list_tools=list_tools, on_call_tool=call_tool)


HOSTS = {
    "MCPServer": lambda calls: add_tools(MCPServer("host"), calls),
    "FastMCP": lambda calls: add_tools(fastmcp.FastMCP("host"), calls),
    "trusting": trusting,
}


@pytest.fixture
def connect(write):
    @asynccontextmanager
    async def connect(host="MCPServer"):
        server = HOSTS[host](calls := [])
        Completer.from_file(write(FILE)).attach(server, caller=Caller(claims={"tenant": "north"}))
        async with Client(getattr(server, "_mcp_server", server)) as client:
            yield client, calls

    return connect


def lines(*pairs):
    return [{"customer": customer, "order": order} for customer, order in pairs]


PASSED = [
    ("ship", {"lines": lines((1, "o1")) * 2}, {"lines": lines((1, "o1")) * 2}),
    ("ship", {"lines": json.dumps(lines((1, "o1"), ("acme tools", "o2")))},
     {"lines": lines((1, "o1"), (2, "o2"))}),
    ("cancel", {"order": "o1"}, {"customer": 1, "order": "o1"}),
    ("mail", {"people": "[1, 2]"}, {"people": [1, 2]}),
    ("close", {"till": "t2", "shop": 2}, {"shop": 2, "till": "t2"}),
    ("purge", {"name": " ", "shops": "[]"}, {"name": " ", "shops": []}),
    ("purge", {"shops": "null"}, {"name": None, "shops": None}),
    ("misc", {"code": "8", "films": [1979], "size": "XXL"},
     {"code": 8, "films": [1979], "size": "XXL"}),
]  # fmt: skip
REFUSED = [
    ("ship", {"lines": lines((1, "o2"), (2, "o1"))}, 'under lines.customer = "2"'),
    ("ship", {"lines": [*lines((1, "o1")), {"customer": 2}]}, 'in lines.1, "ship" needs'),
    ("ship", {"lines": [{"customer": 1, "order": "o1", "Customer": 3}]}, 'no argument "Customer"'),
    ("cancel", {"order": "o2"}, 'under customer = "1"'),
    ("cancel", {"order": "o1", "customer": " "}, '"customer" is blank'),
    ("steal", {}, '"3" is not a value'),
    ("mail", {"people": "[1, 3]"}, '"3" is not a value'),
    ("mail", {"people": "[]"}, 'needs the argument "people"'),
    ("mail", {"persons": [3]}, 'no argument "persons"'),
    ("close", {"till": "t2"}, 'not under shop = "1"'),
    ("purge", {"shops": ""}, '"shops" is blank'),
    ("misc", {"code": "007"}, "cannot hold that exactly"),
    ("misc", {"code": "0.12345678901234567890"}, "cannot hold that exactly"),
    ("misc", {"films": [1979, "1979"]}, "fits more than one"),
    ("misc", {"films": ["1979", 1979]}, "fits more than one"),
]


@pytest.mark.parametrize("host", ["MCPServer", "FastMCP"])
async def test_what_reaches_the_tool(connect, host):
    async with connect(host) as (client, calls):
        for tool, sent, expected in PASSED:
            result = await client.call_tool(tool, sent)
            assert calls == [expected], result.content
            calls.clear()
        for tool, sent, words in REFUSED:
            assert words in (await client.call_tool(tool, sent)).content[0].text
        assert calls == []


async def test_a_rewrite_is_noted_last_and_on_one_line(connect):
    async with connect() as (client, _):
        result = await client.call_tool("mail", {"people": ["birch bakery\n", "2"]})
        note = 'people: "birch bakery\\n" was taken as 1 (Birch Bakery)'
        assert [block.text for block in result.content] == ["done", note]
        assert result.structured_content == {"result": "done"}
        assert len((await client.call_tool("mail", {"people": ["2"]})).content) == 1


async def test_a_refusal_names_wrong_types_and_unknown_values_together(connect):
    async with connect() as (client, _):
        result = await client.call_tool("misc", {"size": "huge", "films": [{}], "code": "9"})
    causes = result.content[0].text.split("\n\n")
    assert [
        name in cause for name, cause in zip(["code", "films", "size"], causes, strict=True)
    ] == [True] * 3


async def test_the_list_mentions_allowed_texts_and_has_no_enum_against_them(connect):
    async with connect() as (client, _):
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    size = tools["misc"].input_schema["properties"]["size"]
    assert "enum" not in size and '"any", "X*"' in size["description"]


async def test_our_own_tool_converts_a_number_exactly_or_refuses_it(write):
    file = write("""
        tools:
          echo:
            arguments: {n: {type: integer}, x: {type: number}}
            template: "{{ n }} {{ x }}"
    """)
    async with over_stdio("serve", file) as client:
        result = await client.call_tool("echo", {"n": "6.0", "x": "1.5"})
        assert result.content[0].text == "6 1.5"
        for name, sent in [("x", "0.12345678901234567890")] + [
            ("n", bad) for bad in ("six", "1,000,000", 1.5, "007", True, 10**19 + 1)
        ]:
            result = await client.call_tool("echo", {name: sent})
            assert result.is_error and f'run: "{name}"' in result.content[0].text


def mutated(value, chance):
    """The same argument as a careless client might shape it."""
    if isinstance(value, dict):
        value = {
            chance.choice([key] * 15 + [key.title()]): mutated(each, chance)
            for key, each in value.items()
            if chance.random() > 0.05
        }
    elif isinstance(value, list):
        value = [mutated(each, chance) for each in value]
    others = [
        json.dumps(value),
        [value],
        None,
        "null",
        "",
        " ",
        [],
        "[]",
        3,
        "Southern",
        "o3",
        "o2",
    ]
    return chance.choice(others) if chance.random() < 0.15 else value


def shapes(chance, tool, arguments):
    for _ in range(100):
        yield tool, {name: mutated(value, chance) for name, value in arguments.items()}


@pytest.mark.parametrize("host", HOSTS)
async def test_a_host_never_gets_a_guarded_value_that_is_not_the_callers(connect, host):
    chance = random.Random(1)
    async with connect(host) as (client, calls):
        for tool, sent in [
            *shapes(chance, "ship", {"lines": lines((1, "o1"), ("acme tools", "o2"))}),
            *shapes(chance, "mail", {"people": [1, "dozen"]}),
        ]:
            await client.call_tool(tool, sent)
    assert len(calls) > 40
    for call in calls:
        if "people" in call:
            assert call["people"] and set(call["people"]) <= {1, 2, 12}
        else:
            assert all(line in lines((1, "o1"), (2, "o2")) for line in call["lines"])


async def test_a_call_never_arrives_with_less_narrowing_than_was_sent(connect):
    arrived = 0
    async with connect("trusting") as (client, calls):
        for tool, sent in shapes(random.Random(2), "purge", {"name": "oslo", "shops": [1, "oslo"]}):
            if (await client.call_tool(tool, sent)).is_error:
                continue
            arrived, got = arrived + 1, calls.pop()
            for name, value in sent.items():
                assert (got[name] is None) == (value is None or (name, value) == ("shops", "null"))
                assert bool(got[name]) == bool(value) or value in ("null", "[]")
                assert not isinstance(value, list) or len(got[name]) == len(value)
    assert arrived > 30
