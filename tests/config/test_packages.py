"""Provider packages, as Python finds them: through a distribution's entry point."""

import os
import re

import pytest
from mcp import Client
from mcp.server import MCPServer

from mcp_typeahead import Caller, Completer, ConfigError, RequestError
from support.product import failure, over_stdio, sqlite, typeahead

PROVIDER = """
sources:
  account:
    table: accounts
    database: main
    value: name
    depends_on: {claim_tenant: tenant}
  region: {file: "${REGION}.txt"}
prompts:
  review: {arguments: {account: account, region: region}, template: x}
  internal: {arguments: {account: account}, template: x}
"""
HOST = """
databases: {warehouse: "sqlite:///w.db"}
sources: {region: {values: [ours]}}
packages:
  crm: {databases: {main: warehouse}, with: {REGION: emea}, expose: [review]}
prompts:
  mine: {arguments: {theirs: crm.region, ours: region}}
"""


@pytest.fixture
def install(write, tmp_path, monkeypatch):
    def installed(provider):
        write(
            "Name: typeahead-crm\nVersion: 1.2\nSummary: Accounts",
            "site/typeahead_crm-1.2.dist-info/METADATA",
        )
        write(
            "[mcp_typeahead.providers]\ncrm = crm_rows",
            "site/typeahead_crm-1.2.dist-info/entry_points.txt",
        )
        write(
            "raise SystemExit('a package that is only read is not imported')",
            "site/crm_rows/__init__.py",
        )
        write("Lagos", "site/crm_rows/emea.txt")
        sqlite(tmp_path / "w.db", "CREATE TABLE accounts AS SELECT 'Acme' AS name, 'a' AS tenant")
        monkeypatch.syspath_prepend(tmp_path / "site")
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
        return write(provider, "site/crm_rows/provider.yaml")

    return installed


async def test_names_are_local_and_only_exposed_prompts_are_served(install, write):
    install(PROVIDER)
    async with Completer.from_file(write(HOST)) as completer:
        assert (await completer.complete("crm.review", "region")).values == ["Lagos"]
        assert (await completer.complete("mine", "theirs")).values == ["Lagos"]
        assert (await completer.complete("mine", "ours")).values == ["ours"]
        for tenant, accounts in [("a", ["Acme"]), ("b", [])]:
            caller = Caller(claims={"tenant": tenant})
            assert (
                await completer.complete("crm.review", "account", caller=caller)
            ).values == accounts
        with pytest.raises(RequestError, match="unknown prompt"):
            await completer.complete("crm.internal", "account")
    assert "typeahead-crm 1.2" in typeahead("packages").stdout


def test_a_package_reads_no_environment_and_its_mistakes_have_its_lines(
    install, write, monkeypatch
):
    provider = install(PROVIDER + "server: {name: x}\n")
    monkeypatch.setenv("REGION", "emea")
    with pytest.raises(ConfigError) as raised:
        Completer.from_file(write(HOST.replace("with: {REGION: emea}, ", "")))
    assert f"{provider}:7: REGION is not set; add it under `with:`" in str(raised.value)
    assert f'{provider}:11: a package cannot hold "server"' in str(raised.value)


def test_the_fixture_supplies_databases_and_variables(install, load_provider, tmp_path):
    install(PROVIDER)
    crm = load_provider(
        "crm", databases={"main": f"sqlite:///{tmp_path}/w.db"}, variables={"REGION": "emea"}
    )
    crm.check()
    assert crm.complete("account", caller=Caller(claims={"tenant": "a"})).values == ["Acme"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("[n for n in ['a'] if re.match(request.text, n)]", "the text .* fails"),
        ("[] if request.text else ['a']", "not found by its own text"),
        ("[str(random.random())]", "two answers"),
    ],
)
def test_the_contract_check_finds_a_careless_handler(install, write, load_provider, body, words):
    install("sources: {s: {handler: 'careless:suggest'}}")
    write(f"import random, re\ndef suggest(request): return {body}", "site/crm_rows/careless.py")
    with pytest.raises(AssertionError, match=words):
        load_provider("crm").check()


def test_the_contract_check_takes_paths_and_sample_parents(install, write, load_provider):
    install("""
        sources:
          key: {values: [src/a.py, src/b/c.py], levels: /}
          page: {folder: pages}
          s: {handler: 'picky:suggest', depends_on: [team]}
    """)
    write("", "site/crm_rows/pages/sub/a.md")
    write(
        "def suggest(r): return [{}[team] for team in r.parents.values()]", "site/crm_rows/picky.py"
    )
    crm = load_provider("crm")
    crm.check()
    with pytest.raises(AssertionError, match="KeyError"):
        crm.check({"team": "red"})
    with pytest.raises(RequestError, match='did you mean "team"'):
        crm.check({"taem": "red"})


def test_a_broken_loader_fails_only_its_own_argument(write):
    write("def rows(): raise KeyError", "broken.py")
    file = write("""
        sources: {bad: {loader: 'broken:rows'}, good: {values: [Oslo]}}
        prompts: {p: {arguments: {bad: bad, good: good}}}
    """)
    assert typeahead("complete", file, "p", "good").stdout == "Oslo\n"
    assert "KeyError" in typeahead("complete", file, "p", "bad", status=1).stderr


def test_new_package_overwrites_nothing(tmp_path):
    typeahead("new-package", "my-paint", cwd=tmp_path)
    assert (tmp_path / "typeahead-my-paint/src/typeahead_my_paint/provider.yaml").exists()
    assert "exists" in typeahead("new-package", "my-paint", cwd=tmp_path, status=1).stderr
    assert "letters" in typeahead("new-package", "../x", cwd=tmp_path, status=1).stderr


def test_a_package_exposes_tools_and_its_author_can_call_them(
    install, write, load_provider, tmp_path
):
    tool = "{arguments: {account: account}, query: 'SELECT :account AS name, :claim_tenant AS t'}"
    install(f"{PROVIDER}tools: {{show: {tool}, hidden: {tool}}}")
    caller = Caller(claims={"tenant": "a"})
    graph = typeahead("graph", write(HOST.replace("[review]", "[review, show]"))).stdout
    assert "tool:crm_show" in graph and "hidden" not in graph
    databases = {"main": f"sqlite:///{tmp_path / 'w.db'}"}
    provider = load_provider("crm", databases=databases, variables={"REGION": "emea"})
    result = provider.call("show", {"account": "acme"}, caller=caller)
    assert result["structuredContent"] == {"rows": [{"name": "Acme", "t": "a"}]}


async def test_a_tool_without_content_keeps_the_name_that_its_host_gave_it(install, write):
    install("sources: {b: {values: [main]}}\ntools: {checkout: {arguments: {branch: b}}}")
    async with Completer.from_file(write("packages: {crm: {expose: [checkout]}}")) as completer:
        assert await completer.resolve("tool:checkout", {"branch": "main"}) == {"branch": "main"}


GUARDS = """
sources: {b: {values: [main]}}
tools:
  checkout: {arguments: {branch: b}}
  merge: {arguments: {branch: b}}
  ours: {template: x}
"""


async def test_guards_need_no_expose_and_the_file_can_replace_one(install, write):
    install(GUARDS)
    async with Completer.from_file(write("packages: {crm: {}}\ntools: {merge: {}}")) as completer:
        assert await completer.resolve("tool:checkout", {"branch": "main"}) == {"branch": "main"}
        with pytest.raises(RequestError, match="is not a value"):
            await completer.resolve("tool:checkout", {"branch": "mian"})
        assert (await completer.complete("tool:merge", "branch")).values == []
        with pytest.raises(RequestError, match="unknown"):
            await completer.resolve("tool:crm_ours", {})


async def test_without_a_host_guards_are_not_served(install, write):
    install(GUARDS)
    file = write("packages: {crm: {expose: [ours]}}")
    async with over_stdio("serve", file, env={"PYTHONPATH": os.environ["PYTHONPATH"]}) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["crm_ours"]
        assert (
            "unknown tool" in (await failure(client.call_tool("merge", {"branch": "main"}))).message
        )


async def test_a_tool_that_this_version_of_the_host_lacks_breaks_nothing(install, write, caplog):
    install(GUARDS)
    server = MCPServer("host")
    for name in ("checkout", "merges"):
        server.add_tool(lambda branch: branch, name=name)
    Completer.from_file(write("packages: {crm: {}}")).attach(server)
    async with Client(server) as client:
        await client.list_tools()
        assert (await client.call_tool("checkout", {"branch": "x"})).is_error
        assert (await client.call_tool("merges", {"branch": "x"})).content[0].text == "x"
    assert "does not list" not in caplog.text


NOTES = """
from pathlib import Path
def load(*, folder: Path, most: int = 9): return sorted(f.name for f in folder.iterdir())[:most]
async def handle(request, *, loud: bool = False): return ["A" if loud else "a"]
"""


@pytest.fixture
def notes(install, write):
    install("""
        sources: {note: {loader: 'notes:load'}, word: {handler: 'notes:handle'}}
        prompts: {p: {arguments: {note: note, word: word}, template: x}}
    """)
    write(NOTES, "site/crm_rows/notes.py")
    write("", "parts/mine/a.md"), write("", "parts/mine/b.md")

    def giving(settings):
        write(f"packages: {{crm: {{expose: [p], with: {settings}}}}}", "parts/crm.yaml")
        return write("include: parts/crm.yaml")

    return giving


async def test_functions_get_typed_settings_with_paths_from_the_file_that_gives_them(notes):
    file = notes("{FOLDER: mine, MOST: 1, LOUD: true, LOUDD: true}")
    async with Completer.from_file(file) as completer:
        assert (await completer.complete("crm.p", "note")).values == ["a.md"]
        assert (await completer.complete("crm.p", "word")).values == ["A"]
    assert re.findall(r'never reads "(\w+)"', typeahead("check", file).stdout) == ["LOUDD"]


@pytest.mark.parametrize(
    ("settings", "words"),
    [("{}", "FOLDER is not set"), ("{FOLDER: mine, MOST: x}", "MOST at .*crm.yaml:1 .* integer")],
)
def test_a_bad_setting_is_named(notes, settings, words):
    with pytest.raises(ConfigError, match=words):
        Completer.from_file(notes(settings))
