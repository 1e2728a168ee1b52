"""Each client's file: finding it, reading it, and editing it without loss."""

import json
import re
from pathlib import Path

import pytest

from mcp_typeahead.authoring.installing.clients import client_of, find_settings
from mcp_typeahead.authoring.installing.documents.settings_file import SettingsFile
from mcp_typeahead.authoring.installing.entries import wrapped
from mcp_typeahead.authoring.installing.guard_file import guard_text
from mcp_typeahead.authoring.installing.installation import Change, Installation
from mcp_typeahead.authoring.installing.servers import UnfitError
from mcp_typeahead.authoring.installing.store import Store
from mcp_typeahead.errors import RequestError

SHAPES = {
    ".vscode/mcp.json": """// note1 ü
{"servers": {
  "a": {
    "command": "x", // note2
    "args": [ // note3
      "http://y", /* note4 */
      "z",
    ],
  },
  "b": {"type": "http", "url": "http://127.0.0.1/mcp", "headers": {
    // note5
    "X-Key": "${input:key}",
  }},
  "c": {"command": "x"}
},}
""",
    ".zed/settings.json": """{"context_servers": { // note1
  "old": {"command": {"path": "x", "args": ["y"], "env": null}, "settings": {}},
  "new": {"source": "custom", "command": "x", "args": []}}}""",
    ".gemini/settings.json": '{"mcpServers": {"a": {"httpUrl": "http://127.0.0.1/?key=k"}}}\n',
    "mcp_config.json": '{"mcpServers": {"a": {\n"serverUrl": "http://127.0.0.1/mcp" // note1\n}}}',
    ".claude.json": """{"mcpServers": {"a": {"command": "x"}},
"projects": {"/p": {"mcpServers": {"a": {"command": "y"}}}}}""",
    ".codex/config.toml": """# note1
[mcp_servers.a]
command = "x" # note2
args = [
  "y", # note3
]
[mcp_servers.b]
url = "http://127.0.0.1/mcp" # note4
bearer_token_env_var = "T"
[mcp_servers.b.http_headers]
# note5
X-Key = "k" # note6
[mcp_servers.a.env]
A = "1"
""",
}


def saved(path, text):
    path = Path(path).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def changes_for(installation, path):
    files = [Store(path).file_for(server.place) for server in installation.servers]
    assert len(set(files)) == len(files)
    pairs = zip(installation.servers, files, strict=True)
    return [Change(server, wrapped(server, "/bin/typeahead", file), file) for server, file in pairs]


@pytest.mark.parametrize("name", SHAPES)
def test_each_shape_is_wrapped_and_put_back_with_all_else_kept(name, home):
    real = saved(home / "dotfiles/real", "\ufeff" + SHAPES[name].replace("\n", "\r\n"))
    real.chmod(0o640)
    path = Path(name).absolute()
    path.parent.mkdir(exist_ok=True)
    path.symlink_to(real)
    before = SettingsFile(path).data
    installation = Installation(path)
    installation.apply(changes_for(installation, path))
    real.write_bytes(real.read_bytes() + (b"# later" if "toml" in name else b"// later"))
    installation = Installation(path)
    assert all(server.is_wrapped for server in installation.servers)
    assert not any("key" in " ".join(server.command[3:]) for server in installation.servers)
    installation.apply([installation.unwrapping(server) for server in installation.servers])
    assert SettingsFile(path).data == before
    text = real.read_bytes().decode()
    assert sorted(re.findall(r"note\d|later", text)) == [
        "later",
        *re.findall(r"note\d", SHAPES[name]),
    ]
    assert text.startswith("\ufeff")
    assert text.count("\n") == text.count("\r\n")
    assert path.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_change_meanwhile_is_kept_or_stops_us():
    path = saved(".mcp.json", '{"starts": 1, "mcpServers": {"a": {"command": "x"}}}')
    installation = Installation(path)
    changes = changes_for(installation, path)
    saved(path, '{"starts": 1, "mcpServers": {"a": {"command": "y"}}}')
    with pytest.raises(RequestError, match="meanwhile"):
        installation.apply(changes)
    saved(path, '{"starts": 2, "mcpServers": {"a": {"command": "x"}}}')
    installation.apply(changes)
    assert json.loads(path.read_text())["starts"] == 2


@pytest.mark.parametrize(
    ("name", "key", "written"),
    [
        (".mcp.json", "mcpServers", "${UNSET:-}${WORD}"),
        (".cursor/mcp.json", "mcpServers", "${env:WORD}"),
        (".gemini/settings.json", "mcpServers", "$WORD"),
        (".vscode/mcp.json", "servers", "${env:WORD}"),
    ],
)
def test_a_clients_variable_is_expanded_but_not_written_down(name, key, written, monkeypatch):
    monkeypatch.setenv("WORD", "swordfish")
    path = saved(name, json.dumps({key: {"a": {"command": "x", "args": [written]}}}))
    [server] = Installation(path).servers
    assert server.host().command == ["x", "swordfish"]
    text = guard_text(server, Path("a.yaml"), [])
    assert "${WORD:-}" in text
    assert "swordfish" not in text


def test_vs_codes_folders_env_file_and_inputs():
    saved(".env", "A=1\n")
    local = {"command": "./x", "cwd": "${workspaceFolder}/in", "envFile": "${workspaceFolder}/.env"}
    servers = {"a": local, "b": {"command": "${input:x}"}}
    a, b = Installation(saved(".vscode/mcp.json", json.dumps({"servers": servers}))).servers
    assert (a.folder, a.env) == (Path.cwd() / "in", {"A": "1"})
    with pytest.raises(UnfitError, match="only VS Code knows"):
        b.host()


@pytest.mark.parametrize(
    ("platform", "apps", "zed"),
    [
        ("linux", ".config", ".config/zed"),
        ("darwin", "Library/Application Support", ".config/zed"),
        ("win32", "AppData/Roaming", "AppData/Roaming/Zed"),
    ],
)
def test_every_clients_file_is_found(platform, apps, zed, home):
    files = {
        f"{apps}/Claude/claude_desktop_config.json": "{}",
        f"{apps}/Code/User/mcp.json": '{"servers": {"a": {}}}',
        f"{zed}/settings.json": '{"context_servers": {"a": {}}}',
        ".claude.json": "{}",
        ".cursor/mcp.json": "{}",
        ".gemini/settings.json": "{}",
        ".codex/config.toml": "",
        ".codeium/windsurf/mcp_config.json": "{}",
    }
    paths = [saved(home / name, text) for name, text in files.items()]
    assert find_settings(platform) == {path: client_of(SettingsFile(path)) for path in paths}
    assert len(set(find_settings(platform).values())) == 8


def test_a_server_that_is_switched_off_elsewhere_counts_as_disabled(home):
    choices = {"projects": {str(Path.cwd()): {"disabledMcpjsonServers": ["a"]}}}
    saved(home / ".claude.json", json.dumps(choices))
    saved(".claude/settings.local.json", '{"disabledMcpjsonServers": ["b"]}')
    servers = {"mcpServers": {name: {"command": "x"} for name in "abc"}}
    claude = saved(".mcp.json", json.dumps(servers))
    lists = {"mcp": {"excluded": ["a"], "allowed": ["a", "c"]}}
    gemini = saved(".gemini/settings.json", json.dumps(servers | lists))
    for path in (claude, gemini):
        assert [s.name for s in Installation(path).servers if not s.is_switched_off] == ["c"]


@pytest.mark.parametrize("secret", ["/s/aB3-x_9Zq/mcp", "/mcp?key=k"])
def test_a_url_that_may_be_a_key_is_in_no_argument_and_no_draft(secret):
    path = saved(
        ".mcp.json", json.dumps({"mcpServers": {"a": {"url": f"http://127.0.0.1{secret}"}}})
    )
    [change] = changes_for(Installation(path), path)
    assert secret not in str(change.entry["args"]) + guard_text(change.server, change.file, [])


def test_a_secret_that_the_server_echoes_stays_out_of_the_draft():
    entry = {"command": "x", "args": ["--password", "swordfish"], "env": {"TOKEN": "opensesame"}}
    [server] = Installation(saved(".mcp.json", json.dumps({"mcpServers": {"a": entry}}))).servers
    for secret in ("swordfish", "opensesame"):
        assert secret not in guard_text(server, Path("a.yaml"), [f"# No source: bad {secret}"])
        with pytest.raises(UnfitError, match="secrets"):
            guard_text(server, Path("a.yaml"), [f"    with: {{key: {secret}}}"])
