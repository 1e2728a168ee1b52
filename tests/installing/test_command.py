"""`install`, on real hosts, with a real client behind each new entry."""

import json
import shlex
import shutil
import sys
import tomllib
from pathlib import Path

import pytest

from support.fork_server import forked_python
from support.manual import blocks
from support.product import over_stdio, typeahead
from support.programs import ROOT, free_port, listening

HOST = str(Path(__file__).with_name("host.py"))
TOKEN = "opensesame-please"
PYTHON, *FORKED = forked_python()
LOCAL = {"command": PYTHON, "args": [*FORKED, HOST], "env": {"TEAMS_TOKEN": TOKEN}}


def saved(servers):
    Path(".mcp.json").write_text(json.dumps({"mcpServers": servers}, indent=2))
    return Path(".mcp.json")


async def call_through(entry, **more_env):
    env = entry["env"] | more_env
    async with over_stdio(*entry["args"], command=[entry["command"]], env=env) as client:
        assert (await client.call_tool("get_team", {"team_id": "t-ops"})).is_error is False
        assert (await client.call_tool("get_team", {"team_id": "t-made-up"})).is_error


async def test_the_readmes_example_from_install_to_undo(monkeypatch):
    shutil.copy(HOST, "host.py")
    settings = saved({"../Teams": LOCAL | {"args": [*FORKED, "host.py", "--api-key", "hunter2"]}})
    before = settings.read_bytes()
    [block] = [b for b in blocks(ROOT / "README.md") if "typeahead install" in b.text]
    listing, installing, reporting = [
        shlex.split(line, comments=True)[1:] for line in block.text.splitlines()
    ]
    assert "Claude Code" in typeahead(*listing).stdout
    said = typeahead(*installing, input="y\n").stdout
    after = settings.read_bytes()
    entry = json.loads(after)["mcpServers"]["../Teams"]
    file = Path(entry["args"][1])
    assert f"typeahead check {file}  # first set HOST_API_KEY, TEAMS_TOKEN" in said
    assert [secret for secret in (TOKEN, "hunter2") if secret in said + file.read_text()] == []
    [backup] = file.parent.glob("backups/*")
    assert (backup.read_bytes(), backup.stat().st_mode & 0o777) == (before, 0o600)

    await call_through(entry)
    assert "t-made-up" in typeahead(*reporting).stdout
    monkeypatch.setenv("TEAMS_TOKEN", TOKEN)
    assert "Errors: 0." in typeahead("check", file).stdout

    edited = file.read_text() + "# mine\n"
    file.write_text(edited)
    assert "already runs" in typeahead(*installing, "--yes").stdout
    assert settings.read_bytes() == after
    typeahead(*installing, "--undo", input="n\n", status=1)
    assert settings.read_bytes() == after
    typeahead(*installing, "--undo", "--yes")
    assert settings.read_bytes() == before
    assert "is kept" in typeahead(*installing, "--yes").stdout
    assert (settings.read_bytes(), file.read_text()) == (after, edited)


async def test_a_remote_servers_header_moves_to_env_and_back(home):
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    settings = home / "config.toml"
    settings.write_text(
        f'[mcp_servers.teams]\nurl = "{url}" # ours\n'
        f'http_headers = {{Authorization = "Bearer {TOKEN}"}}\n\n[mcp_servers.locked]\nurl = "{url}"\n'
    )
    with listening([*forked_python(), HOST, "--port", port], port):
        said = typeahead("install", settings, "--yes").stdout
        entry = tomllib.loads(settings.read_text())["mcp_servers"]["teams"]
        await call_through(entry)
    assert f"locked: left as it is: it needs a login; run typeahead login --url {url} " in said
    assert TOKEN not in said + str(entry["args"]) + Path(entry["args"][1]).read_text()
    settings.write_text(settings.read_text().replace(TOKEN, "rotated"))
    typeahead("install", settings, "--undo", "--yes")
    assert "# ours" in settings.read_text()
    assert tomllib.loads(settings.read_text())["mcp_servers"]["teams"] == {
        "url": url,
        "http_headers": {"Authorization": "Bearer rotated"},
    }


def test_servers_that_are_left_say_why(home):
    reasons = {
        "nothing to guard": LOCAL | {"args": [*FORKED, HOST, "--empty"]},
        "cannot run": {"command": "./missing"},
        "disabled": LOCAL | {"disabled": True},
        "SSE": {"type": "sse", "url": "http://127.0.0.1/mcp"},
        "variable NOT_SET": LOCAL | {"env": {"A": "${NOT_SET}"}},
        "`args` has the wrong type": {"command": "x", "args": "y"},
        "neither": None,
    }
    settings = saved({str(n): entry for n, entry in enumerate(reasons.values())})
    before = settings.read_bytes()
    lines = typeahead("install", settings, "--yes").stdout.splitlines()
    assert [r for r, line in zip(reasons, lines, strict=False) if r not in line] == []
    assert settings.read_bytes() == before
    assert not (home / ".config").exists()


def test_an_entry_that_would_not_start_in_its_client_is_not_written(home, monkeypatch):
    monkeypatch.setenv("TEAMS_TOKEN", TOKEN)  # which Claude Desktop does not pass on
    settings = home / "claude_desktop_config.json"
    before = json.dumps({"mcpServers": {"teams": {"command": sys.executable, "args": [HOST]}}})
    settings.write_text(before)
    assert "does not start behind" in typeahead("install", settings, "--yes").stdout
    assert settings.read_text() == before


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.json", b'// a\n{"a": 1\n"b": 2}'), ("a.toml", b"\n\n[a"), ("a.json", b'\n\n{"\xe9": 1}')],
)
def test_a_file_that_cannot_be_parsed_is_left_with_its_line(name, content):
    Path(name).write_bytes(content.replace(b"[a", b"[a\n"))
    assert "line 3" in typeahead("install", name, "--yes", status=1).stderr
