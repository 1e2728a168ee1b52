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
    lists = {"list_teams", "list_projects", "list_labels", "list_issues"}
    assert drafted[2] == {*lists, "search_users", "get_user", "read_graph", "milestone"}


def test_arguments_are_matched_by_names_and_by_rows(drafted):
    tools = {name: tool["arguments"] for name, tool in drafted[1]["tools"].items()}
    assert tools["create_issue"] == {
        "team": "team",
        "project_id": {"source": "project", "bind": {"team_id": "team"}},
        "assignee_id": {"source": "user", "allow": ["me"]},
        "labels": "label",
        "squad": "team_key",
    }
    assert tools["create_team"] == {"parent_team_id": "team"}
    assert tools["update_team"] == {"id": "team"}
    assert tools["pin"] == {"board_name": "board"}
    assert "archive_project" not in tools


def test_what_stays_unguarded_is_listed_as_text(drafted, folder):
    for text in drafted[0], (folder / "typeahead.yaml").read_text():
        assert "create_issue: title, state, sprint_id, external_user_id" in text
        assert "create_team: name (it may name something new)" in text
        assert "project_id (list_projects needs one team_id" in text
        assert "label (it is unclear which" in text
        assert "list_sprints: it has `limit` but no pages" in text
        assert "--tools list_states" in text
        assert "\x1b" not in text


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
        (["--smart", "--", "server"], 2),
        (["--url", "nowhere"], 2),
        (["--", "no-such-server"], 1),
        (["--", sys.executable, "-c", "pass"], 1),
    ],
)
def test_bad_input_gets_an_error_and_no_file(tmp_path, arguments, status):
    assert typeahead("init", *arguments, cwd=tmp_path, status=status).stderr
    assert not list(tmp_path.iterdir())
