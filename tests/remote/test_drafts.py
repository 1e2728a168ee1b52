"""`init -- COMMAND` and `init --url`."""

import json
import os
import sys

import pytest
import yaml

from mcp_typeahead.authoring.drafting.host.secrets import host_lines
from support.fork_server import forked_python
from support.product import over_stdio, typeahead
from support.programs import ROOT, free_port, listening

TRACKER = ROOT / "tests/support/tracker_to_draft.py"
FORGE = ROOT / "tests/support/forge_to_draft.py"
SHOP = ROOT / "tests/support/shop_to_draft.py"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("draft")


@pytest.fixture(scope="module")
def drafted(folder):
    """What was printed, the file's data, and the tools that were called."""
    said = typeahead("init", "--", *forked_python(), TRACKER, folder / "calls", cwd=folder).stdout
    data = yaml.safe_load((folder / "typeahead.yaml").read_text())
    return said, data, set((folder / "calls").read_text().split())


def test_only_tools_that_read_are_called(drafted):
    lists = {"list_teams", "list_projects", "list_labels", "list_issues", "list_sprints"}
    assert drafted[2] == {*lists, "search_users", "get_user", "read_graph", "milestone"}


def test_arguments_are_matched_by_names_and_by_rows(drafted):
    tools = {name: tool["arguments"] for name, tool in drafted[1]["tools"].items()}
    assert tools["*"] == {"team_id": "team"}
    assert tools["create_issue"] == {
        "team": "team",
        "project_id": {"source": "project", "bind": {"team_id": "team"}},
        "assignee_id": {"source": "user", "allow": ["me"]},
        "labels": "label",
        "squad": "team_key",
        "sprint_id": "sprint",
    }
    assert tools["create_team"] == {"parent_team_id": "team"}
    assert tools["update_team"] == {"id": "team"}
    assert tools["pin"] == {"board_name": "board"}
    assert "archive_project" not in tools


def test_doubts_and_what_would_help_are_told(drafted, folder):
    for text in drafted[0], (folder / "typeahead.yaml").read_text():
        assert "it may name something new: create_team.name" in text
        assert "list_projects needs one team_id" in text
        assert "--tools list_states" in text
        assert "\x1b" not in text


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    done = typeahead("init", "--with", "cuenta=ana", "--", *forked_python(), SHOP, cwd=folder)
    assert len((done.stdout + done.stderr).splitlines()) < 12
    return folder / "typeahead.yaml"


def test_lists_in_other_languages_are_read_widely_and_to_their_end(shop):
    sources = {each["tool"]: each for each in yaml.safe_load(shop.read_text())["sources"].values()}
    assert sources["kunden_auflisten"]["with"] == {"mit_archiv": True}
    assert sources["kunden_auflisten"]["pages"] == {"cursor": "weiter", "next": "meta.after"}
    assert sources["artikel_auflisten"]["pages"] == {"page": "seite"}
    assert sources["listar_almacenes"]["with"] == {"estado": "todos"}
    assert sources["listar_notas"]["rows"] == "*"


async def test_trial_guards_a_host_in_other_languages_and_refuses_no_valid_call(shop):
    valid = [
        ("kunde_lesen", {"kunde": 4}),
        ("artikel_lesen", {"nr": 2}),
        ("umsatz_suchen", {"firma": "wind"}),
        ("rechnung_stellen", {"kunde": 3, "nr": 77}),
        ("ver_existencias", {"almacen": "Sevilla"}),
        ("enviar_pedido", {"almacen": "default"}),
        ("hay_nota", {"cuenta": "ana", "nota": "nueva"}),
        ("guardar_nota", {"cuenta": "ana", "nota": "nueva", "texto": "x"}),
        ("anotar_gasto", {"cuenta": "ana", "nota": "nueva"}),
    ]
    invented = [
        ("kunde_lesen", {"kunde": 5}),
        ("artikel_lesen", {"nr": 3}),
        ("rechnung_stellen", {"kunde": 9, "nr": 77}),
        ("enviar_pedido", {"almacen": "BIL-03"}),
        ("leer_nota", {"cuenta": "ana", "nota": "nueva"}),
    ]
    async with over_stdio("wrap", shop) as client:
        assert [call for call in valid if (await client.call_tool(*call)).is_error] == []
        assert [call for call in invented if not (await client.call_tool(*call)).is_error] == []


async def test_samples_open_lists_and_no_accident_is_taken_for_proof(tmp_path):
    samples = ["--with", "owner=acme", "--with", "repo=shop"]
    typeahead("init", *samples, "--", *forked_python(), FORGE, cwd=tmp_path)
    here = {"owner": "acme", "repo": "shop"}
    valid = [
        ("close_issue", here | {"issue_number": 2}),
        ("create_branch", here | {"branch": "new", "from_branch": "main"}),
        ("post_message", {"channel_id": "G0SECRET"}),
        ("post_message", {"channel_id": "general"}),
        ("activite", {"depuis": "2020-01-01"}),
        ("traduire", {"texte": "bonjour"}),
        ("supprimer_projet", {"id": "p-77aa"}),
        ("creer_projet", {"id": "p-new", "titre": "Neuf"}),
    ]
    invented = [
        ("close_issue", here | {"issue_number": 9}),
        ("create_branch", here | {"branch": "new", "from_branch": "mian"}),
        ("post_message", {"channel_id": "C0NOWHERE"}),
        ("supprimer_projet", {"id": "p-0000"}),
    ]
    async with over_stdio("wrap", tmp_path / "typeahead.yaml") as client:
        assert [call for call in valid if (await client.call_tool(*call)).is_error] == []
        assert [call for call in invented if not (await client.call_tool(*call)).is_error] == []


def test_a_sample_that_would_help_is_named(tmp_path):
    assert (
        "--with cuenta=VALUE"
        in typeahead("init", "--", *forked_python(), SHOP, cwd=tmp_path).stdout
    )


def test_with_no_guard_there_is_no_file(tmp_path):
    host = """
from mcp.server.mcpserver import MCPServer
server = MCPServer("plain")
server.tool(name="list_things")(lambda: "a")
server.run()
"""
    done = typeahead("init", "--", sys.executable, "-c", host, cwd=tmp_path, status=1)
    assert "--tools list_things" in done.stdout
    assert not list(tmp_path.iterdir())


def test_the_log_of_a_host_that_does_not_start_is_shown(tmp_path):
    host = [sys.executable, "-c", "raise SystemExit('set ' + 'SHOP_KEY')"]
    assert "set SHOP_KEY" in typeahead("init", "--", *host, cwd=tmp_path, status=1).stderr


def test_a_clients_settings_are_not_taken_for_data(tmp_path):
    (tmp_path / "mcp.json").write_text('{"mcpServers": {"git": {"command": "mcp-server-git"}}}')
    assert "typeahead install" in typeahead("init", "mcp.json", cwd=tmp_path, status=1).stderr


async def test_the_draft_works_unedited(drafted, folder):
    async with over_stdio("wrap", folder / "typeahead.yaml") as client:
        issue = {"title": "x", "team": "design", "project_id": "logo", "assignee_id": "ada stone"}
        issue |= {"labels": ["chore"], "squad": "operations"}
        done = await client.call_tool("create_issue", issue)
        assert json.loads(done.content[0].text) == ["t-c", 8, "u-x", ["chore"], "OPS"]
        assert not (await client.call_tool("create_issue", issue | {"assignee_id": "u-y"})).is_error
        assert (await client.call_tool("create_issue", issue | {"project_id": 7})).is_error


def test_the_draft_passes_check(drafted, folder):
    assert "Errors: 0." in typeahead("check", folder / "typeahead.yaml").stdout


def test_a_remote_server_with_headers_and_named_tools(tmp_path):
    port, file = free_port(), tmp_path / "new/guard.yaml"
    environment = os.environ | {"TOKEN": "hush-1", "HOST_X_KEY": "hush-2"}
    with listening([*forked_python(), TRACKER, tmp_path / "calls", "--port", port], port):
        init = ["init", "--url", f"http://127.0.0.1:{port}/mcp", "-o", file]
        assert "may write" in typeahead(*init, "--tools", "create_team", status=1).stderr
        assert "did you mean" in typeahead(*init, "--tools", "list_stats", status=1).stderr
        assert not (tmp_path / "calls").exists()
        headers = ["--header", "Authorization: Bearer ${TOKEN}", "--header", "X-Key: hush-2"]
        said = typeahead(*init, *headers, "--tools", "list_states", env=environment).stdout
        assert "Errors: 0." in typeahead("check", file, env=environment).stdout
    assert "Set HOST_X_KEY" in said
    assert "hush" not in said + file.read_text()
    assert (
        yaml.safe_load(file.read_text())["tools"]["create_issue"]["arguments"]["state"] == "state"
    )


@pytest.mark.parametrize(
    ("given", "written"),
    [
        (["--api-key", "hush"], ["--api-key", "${HOST_API_KEY}"]),
        (["--token=hush"], ["--token=${HOST_TOKEN}"]),
        (["-e", "DB_PASSWORD=hush"], ["-e", "DB_PASSWORD=${HOST_DB_PASSWORD}"]),
        (["postgresql://me:hush@db/x"], ["${HOST_ARGUMENT}"]),
        (
            ["-y", "@scope/server@1.2", "a, b: #c", "7"],
            ["-y", "@scope/server@1.2", "a, b: #c", "7"],
        ),
    ],
)
def test_a_commands_secrets_stay_out_of_the_file(given, written):
    [line], _ = host_lines(["server", *given], None, {})
    assert yaml.safe_load(line) == {"command": ["server", *written]}


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        ([], 2),
        (["server", "stdio"], 2),
        (["--tools", "a", "x.db"], 2),
        (["--with", "a", "--", "server"], 2),
        (["--smart", "--", "server"], 2),
        (["--url", "nowhere"], 2),
        (["--", "no-such-server"], 1),
        (["--", sys.executable, "-c", "pass"], 1),
    ],
)
def test_bad_input_gets_an_error_and_no_file(tmp_path, arguments, status):
    assert typeahead("init", *arguments, cwd=tmp_path, status=status).stderr
    assert not list(tmp_path.iterdir())
