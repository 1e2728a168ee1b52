"""`names` find and resolve on any source, and only where that source has their value."""

import json

import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer

from mcp_typeahead import Completer, ConfigError
from mcp_typeahead.project.reloading import ReloadingProject
from support.crm import COPIES, Crm
from support.product import complete, eventually, over_stdio, typeahead


def document(source, **names):
    refs = {"arguments": {"a": "s"}}
    prompts = {"p": refs | {"template": "{{ a }}"}}
    return json.dumps({"sources": {"s": source | {"names": names}}, "prompts": prompts})


@pytest.mark.parametrize("copy", [each for each in COPIES if not each.startswith("policy")])
@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
async def test_a_name_follows_its_row_between_tenants(database, tmp_path, copy):
    crm = Crm(database, tmp_path, copy, {10: ("north", "Heron"), 11: ("south", "Ibis")})
    keys = json.loads(crm.file.read_text())
    keys["sources"]["customer"]["names"] = {"Big Bird": crm.id(10)}
    crm.file.write_text(json.dumps(keys))
    async with crm.serving() as (north, south):
        for owner, other in [(north, south), (south, north)]:
            await crm.move(10, owner.name)
            async with crm.busy_with(11):
                assert await owner.offered(text="big b") == [crm.id(10)]
                assert await owner.orders("big bird") == ["o10"]
                assert await other.offered(text="big b") == []
                assert "is not a value" in await other.orders("big bird")
        with crm.down():
            assert "its source failed" in await south.orders("big bird")


@pytest.mark.parametrize(
    "source", [{"values": ["a.md"]}, {"folder": "notes"}, {"handler": "named_notes:find"}], ids=str
)
async def test_other_kinds_of_source(write, source):
    file = write(document(source, Plan="a.md", Planet="gone.md"))
    (file.parent / "notes").mkdir()
    (file.parent / "notes/a.md").touch()
    code = "def find(request): return ['a.md'] if 'a.md'.startswith(request.text) else []"
    (file.parent / "named_notes.py").write_text(code)
    async with over_stdio("serve", file) as client:
        page = (await complete(client, "p", "a", "pla")).completion
        assert (page.values, page.total) == (["a.md"], 1)
        assert (await client.get_prompt("p", {"a": "PLAN"})).messages[0].content.text == "a.md"
    done = typeahead("check", file)
    assert 'the name "Planet" finds nothing' in done.stdout + done.stderr
    assert 'the name "Plan" ' not in done.stdout + done.stderr


async def test_an_edit_of_names_keeps_the_source(write):
    file = write(document({"values": ["x"]}))
    served = ReloadingProject(file)
    async with served.running():
        before = served.project.sources["s"]
        file.write_text(document({"values": ["x"]}, Ex="x"))
        await eventually(lambda: bool(served.project.config.sources["s"].spec.names))
        assert served.project.sources["s"] is before


def test_one_name_with_two_values_is_a_mistake(write):
    with pytest.raises(ConfigError, match="one name with two values"):
        Completer.from_file(write(document({"values": ["x", "y"]}, Big_Top="x", big_top="y")))


async def test_a_total_is_exact_or_absent_and_chosen_items_are_left_out(write):
    source = {"values": ["x", "y", *(f"row {n}" for n in range(150))]}
    keys = json.loads(document(source, row="x", Ex="x", Extra="x", Exit="y"))
    keys["prompts"]["p"]["arguments"]["a"] = {"source": "s", "multiple": True}
    async with over_stdio("serve", write(json.dumps(keys))) as client:
        page = (await complete(client, "p", "a", "row")).completion
        assert (page.values[0], len(page.values), page.has_more) == ("x", 100, True)
        assert page.total in (None, 151)
        assert (await complete(client, "p", "a", "ex")).completion.total == 2
        assert (await complete(client, "p", "a", "x,ex")).completion.values == ["x,y"]


async def test_no_enum_hides_the_names(write):
    server = MCPServer("host")

    @server.tool()
    def t(a: str) -> str:
        return a

    text = "sources: {s: {values: [x], names: {Ex: x}}}\ntools: {t: {arguments: {a: s}}}"
    Completer.from_file(write(text)).attach(server)
    async with Client(server) as client:
        [tool] = [each for each in (await client.list_tools()).tools if each.name == "t"]
        assert "enum" not in tool.input_schema["properties"]["a"]
        assert (await client.call_tool("t", {"a": "ex"})).content[0].text == "x"
