"""One rule for many tools, and the keys that let a call pass unchecked."""

import sys

import fastmcp
import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer

from mcp_typeahead import Caller, Completer, ConfigError
from support.product import failure, over_stdio, typeahead
from support.programs import free_port
from support.workbooks import RULES, file_with, wrapped

BUDGET = {"path": "budget.xlsx"}


async def test_a_pattern_guards_the_arguments_that_each_tool_has(tmp_path):
    async with wrapped(tmp_path, server="{lookup_tool: true}") as books:
        sent = await books.send("read_range", path="Budget.xlsx", sheet="notes")
        assert sent == BUDGET | {"sheet": "Notes"}
        assert '- "Notes"' in await books.send("delete_sheet", **BUDGET, sheet="notes")
        assert "is not a value" in await books.send("describe_workbook", path="new.xlsx")
        assert await books.send("copy_to_clipboard", sheet="Any") == {"sheet": "Any"}  # no `path`
        assert await books.send("create_workbook", path="new.xlsx") == {"path": "new.xlsx"}
        assert "is not a value" in await books.send(
            "rename_sheet", **BUDGET, sheet="Ideas"
        )  # it is new
        found = await books.send("lookup", ref="tool:find_cells", argument="sheet", context=BUDGET)
        assert [each["value"] for each in found["values"]] == ["First quarter", "Notes"]
        listed = {
            t.name: t.input_schema["properties"] for t in (await books.client.list_tools()).tools
        }
        assert "looked up under path" in listed["find_cells"]["sheet"]["description"]
        assert "description" not in listed["create_workbook"]["path"]
        assert "tool:list_workbooks" not in listed["lookup"]["ref"]["enum"]
    assert books.log == ""


async def test_for_each_key_a_name_wins_and_then_the_later_pattern(tmp_path):
    rules = """tools:
      read_range: {arguments: {sheet: {allow: [own]}}}
      "*": {arguments: {path: book, sheet: {source: sheet, allow: [first]}}}
      "????_*": {arguments: {sheet: {allow: [second], rewrite: nothing}}}
      "delete_*": {scopes: [admin]}
    """
    async with wrapped(tmp_path, rules) as books:
        for tool, allowed in [("read_range", "own"), ("find_cells", "second")]:
            for text in ("own", "first", "second", "notes"):
                reached = isinstance(await books.send(tool, **BUDGET, sheet=text), dict)
                assert reached == (text == allowed), (tool, text)
        assert "unknown tool" in (await failure(books.send("delete_sheet", **BUDGET))).message
        assert "delete_sheet" not in [tool.name for tool in (await books.client.list_tools()).tools]


async def test_unless(tmp_path):
    rules = (
        RULES + "  find_cells: {arguments: {sheet: {source: sheet, unless: {all_sheets: true}}}}\n"
    )
    rules += "  read_range: {arguments: {path: {unless: {password: [a, b]}}}}"
    async with wrapped(tmp_path, rules) as books:
        sent = BUDGET | {"sheet": "notes?", "all_sheets": True}
        assert await books.send("find_cells", **sent) == sent
        assert "is not a value" in await books.send("find_cells", **sent | {"all_sheets": False})
        assert "is not a value" in await books.send("find_cells", **BUDGET, sheet="x")
        assert "is not a value" in await books.send("find_cells", **sent | {"path": "x"})
        sent = {"path": "/elsewhere.xlsx", "sheet": "Its own", "password": "b"}
        assert (
            await books.send("read_range", **sent) == sent
        )  # without its parent, nor is the child


@pytest.mark.parametrize("state", ["down", "cut"])
async def test_on_failure_pass(tmp_path, state):
    async with wrapped(
        tmp_path, RULES + '  "read_*": {on_failure: pass}', "{journal: guard.jsonl}"
    ) as books:
        assert "is not a value" in await books.send("read_range", **BUDGET, sheet="Later")
        (tmp_path / "state").write_text(state)
        for sheet in ("Later", "notes"):
            assert await books.send("read_range", path="Budget.xlsx", sheet=sheet) == BUDGET | {
                "sheet": sheet
            }
        assert [each["verdict"] for each in books.journal[-1]["arguments"]] == [
            "rewritten",
            "unchecked",
        ]
        assert "was not run" in await books.send("find_cells", **BUDGET, sheet="Later")
        assert "is not a value" in await books.send("read_range", path="x", sheet="Later")
    assert books.log.count('"sheet" of "read_range" passed unchecked') == 1


async def test_our_own_tool_gets_what_was_not_checked(write):
    file = write(
        """
        sources: {a: {values: [x]}, down: {url: "http://127.0.0.1:PORT/", value: id}}
        tools:
          t:
            arguments: {a: {source: a, unless: {mode: 2}}, b: {source: down, on_failure: pass}, mode: }
            template: "{{ a }} {{ b }}"
    """.replace("PORT", str(free_port()))
    )
    async with over_stdio("serve", file) as client:
        assert (await client.call_tool("t", {"a": "y", "b": "z", "mode": 2})).content[
            0
        ].text == "y z"
        assert (await client.call_tool("t", {"a": "y", "mode": 1})).is_error


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        (
            "{refund: {arguments: {customer: {source: customer, unless: {path: x}}}}}",
            "remove `unless`",
        ),
        ("{refund: {on_failure: pass, arguments: {customer: customer}}}", "always be checked"),
        (
            '{"*": {on_failure: pass}, refund: {arguments: {customer: customer}}}',
            "always be checked",
        ),
        (
            '{"re*": {on_failure: pass}, "*nd": {arguments: {customer: customer}}}',
            "always be checked",
        ),
        ('{"get_*": {arguments: {path: book}}}', '"get_*" fits no tool'),
        ('{"*": {arguments: {pth: book}}}', 'has the argument "pth"; did you mean "path"?'),
        (
            "{find_cells: {arguments: {path: {source: book, unless: {all: true}}}}}",
            'no argument "all"',
        ),
        ('{"*": {arguments: {path: boook}}}', 'unknown source "boook"'),
        ('{"*": {template: x}}', "a pattern is for a host's tools"),
    ],
)
def test_check_refuses(tmp_path, rules, words):
    assert words in typeahead("check", file_with(tmp_path, f"tools: {rules}"), status=1).stdout


async def test_patterns_that_clash_on_a_per_caller_argument_refuse_the_call(tmp_path):
    rules = 'tools: {"re*": {on_failure: pass}, "*nd": {arguments: {customer: customer}}}'
    async with wrapped(tmp_path, rules, flags=["--claim", "tenant=north"]) as books:
        assert "always be checked" in await books.send("refund", customer="c2")


def test_the_commands_take_a_tool_that_only_a_pattern_names(tmp_path):
    file = file_with(tmp_path, RULES + "  refund: {arguments: {customer: customer}}")
    assert "Errors: 0. Warnings: 0." in typeahead("check", file).stdout
    said = typeahead(
        "complete", file, "tool:read_range", "sheet", "n", "--with", "path=budget.xlsx"
    )
    assert said.stdout.split() == ["Notes"]


def test_serve_refuses_a_pattern(write):
    file = write('sources: {a: {values: [x]}}\ntools: {"*": {arguments: {a: a}}}')
    assert "only for a host's tools" in typeahead("serve", file, status=1).stderr
    with pytest.raises(ConfigError, match='"unless" needs a source'):
        Completer.from_file(write("tools: {t: {arguments: {a: {unless: {b: c}}}}}"))


@pytest.mark.parametrize("way", ["MCPServer", "FastMCP", "mounted"])
async def test_under_attach_a_pattern_keeps_tenants_apart_beside_a_handler(write, way):
    server = MCPServer("crm") if way == "MCPServer" else fastmcp.FastMCP("crm")

    @server.tool()
    def get_order(order: str, customer: str = "", size: str = "") -> str:
        return f"{customer} {order} {size}"

    @server.tool()
    def drop_order(order: str) -> str:
        return order

    completer = Completer.from_file(
        write("""
        sources:
          customer: {values: [{value: c1, t: north}, {value: c2, t: south}], depends_on: {claim_tenant: t}, unique: true}
          order: {values: [{value: o1, c: c1}, {value: o2, c: c2}], depends_on: {customer: c}}
        tools: {"*": {arguments: {customer: customer, order: order}}}
        """)
    )
    completer.handler("tool:get_order", "size")(lambda request: ["S"])
    completer.attach(server, caller=Caller(claims={"tenant": "north"}))
    if way == "mounted":
        inner, server = server, fastmcp.FastMCP("outer")
        server.mount(inner)
    async with Client(getattr(server, "_mcp_server", server)) as client:

        async def runs(tool, **arguments):
            return not (await client.call_tool(tool, arguments)).is_error

        assert await runs("get_order", customer="c1", order="o1", size="S")
        assert not await runs("get_order", customer="c1", order="o1", size="XL")
        assert not await runs("get_order", customer="c2", order="o2")
        assert not await runs("drop_order", order="o2")  # it has no `customer` to check it under


async def test_a_list_that_may_not_be_kept_is_asked_for_before_we_act(tmp_path):
    def listings():
        return (tmp_path / "wire").read_text().count('"method":"tools/list"')

    (tmp_path / "changing").write_text("")
    async with wrapped(tmp_path) as books:
        assert await books.send("describe_workbook", path="Budget.xlsx")
        before = listings()
        for _ in range(3):
            assert await books.send("read_range", **BUDGET) == BUDGET
        assert listings() == before > 0
        (tmp_path / "changing").write_text("read_range")
        assert "is not a value" in await books.send("read_range", path="Budget.xlsx")


def test_wrap_starts_without_the_heavy_libraries(tmp_path):
    request = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n'
    file = file_with(tmp_path)
    file.write_text(
        file.read_text().split("  customer:")[0] + RULES
    )  # `values` are indexed at once
    command = [sys.executable, "-X", "importtime", "-m", "mcp_typeahead"]
    done = typeahead("wrap", file, command=command, input=request)
    assert "A name will do" in done.stdout
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "pydantic" in imported
    assert imported.isdisjoint({"mcp", "mcp_types", "numpy", "jinja2", "rapidfuzz", "sqlalchemy"})
