"""Logins, against an authorization server that others wrote: oidc-provider."""

import asyncio
import json
import os
import re
import shlex
import sys
from pathlib import Path
from subprocess import PIPE, Popen

import httpx2
import pytest
from mcp import MCPError

from mcp_typeahead import Completer, SourceError
from support.fork_server import forked_typeahead
from support.product import LEGACY, over_stdio, typeahead
from support.programs import free_port, listening

pytestmark = pytest.mark.interop
SECRET = "the-clients-s3cret"
FILE = """
host: {url: "%s", auth: %s}
server: {journal: calls.jsonl}
sources:
  team: {tool: list_teams, value: id}
tools:
  get_team: {arguments: {team: team}}
  rename_team: {arguments: {team: team}}
"""
ROBOT = '{client_id: robot, client_secret: "${SECRET}", grant: client_credentials, scopes: [read]}'
# It notes every process's command line, and follows the redirects.
BROWSER = """
import subprocess, sys, urllib.request as web
with open(sys.argv[1], "a") as notes:
    subprocess.run(["ps", "-A", "-ww", "-o", "args"], stdout=notes, check=True)
web.build_opener(web.ProxyHandler({}), web.HTTPCookieProcessor()).open(sys.argv[2]).read()
"""


class Host:
    def __init__(self, port, folder):
        self.origin = f"http://127.0.0.1:{port}"
        self.url = f"{self.origin}/mcp"
        self.folder = folder
        self.browsed = folder / "processes.txt"

    def state(self, **changes):
        return httpx2.post(f"{self.origin}/test/", json=changes, trust_env=False).json()

    def file(self, auth="{}"):
        file = self.folder / "my teams.yaml"
        file.write_text(FILE % (self.url, auth))
        return file

    def run(self, *arguments, status=0):
        done = typeahead(*arguments, status=status, cwd=self.folder)
        with (self.folder / "printed.txt").open("a") as printed:
            printed.write(done.stdout + done.stderr)
        return done.stdout + done.stderr

    def complete(self, file, status=0):
        return self.run("complete", file, "tool:get_team", "team", "de", status=status)

    def obey(self, error):
        """Runs the command that the error names."""
        self.run(*shlex.split(re.search("`typeahead (login .*?)`", str(error))[1]))

    def wrap(self, file, log="wrap.log"):
        options = {"log": self.folder / log, "env": dict(os.environ), "mode": LEGACY}
        return over_stdio("wrap", file, "--debug", "--access-log", **options)


@pytest.fixture(scope="module")
def port(node):
    port = free_port()
    command = [node, Path(__file__).with_name("oauth_host.mjs"), port]
    with listening(command, port, env={**os.environ, "CLIENT_SECRET": SECRET}):
        yield port


@pytest.fixture
def host(port, tmp_path, write, monkeypatch):
    """After each test, no output, log, journal, draft or process list may hold a secret."""
    host = Host(port, tmp_path)
    host.state(secrets=[], refreshes=0, refused=0, elsewhere=[], seconds=3600, issuer=host.origin)
    browser = [sys.executable, str(write(BROWSER, "browser.py")), str(host.browsed)]
    monkeypatch.setenv("BROWSER", f"{shlex.join(browser)} %s")
    monkeypatch.setenv("SECRET", SECRET)
    yield host
    written = b"".join(file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    assert not [each for each in [SECRET, *host.state()["secrets"]] if each.encode() in written]
    assert not any(SECRET.encode() in file.read_bytes() for file in Path.home().rglob("*.sqlite3"))


async def call(client, tool="get_team"):
    result = await client.call_tool(tool, {"team": "design"})
    assert not result.is_error, result


def test_every_command_names_the_login_and_then_uses_it(host):
    file = host.file()
    named = f"`typeahead login '{file}'`"
    assert named in host.run("check", file.name, status=1)
    assert named in host.complete(file, status=1)
    error = host.run("init", "--url", host.url, status=1)
    assert f"`typeahead login --url {host.url}`" in error
    assert not host.browsed.exists() and not list(Path.home().iterdir())

    host.obey(error)
    host.run("check", file)
    host.run("init", "--url", host.url)
    assert "design" in host.complete(file)
    assert "design" in host.run("explain", file, "tool:get_team", "team", "de")
    logins = Path.home() / ".mcp-typeahead/logins"
    assert [path.stat().st_mode & 0o777 for path in (logins, *logins.iterdir())] == [0o700, 0o600]

    assert "are revoked" in host.run("logout", file)
    assert named in host.complete(file, status=1)


async def test_a_completer_names_the_login_and_then_uses_it(host):
    async with Completer.from_file(host.file()) as completer:
        with pytest.raises(SourceError) as caught:
            await completer.complete("tool:get_team", "team", "de")
        host.obey(caught.value)
        assert (await completer.complete("tool:get_team", "team", "de")).values == ["design"]


def test_a_wrap_that_began_without_a_login_picks_it_up(host):
    client = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    command = [*forked_typeahead(), "wrap", host.file(), "--url", host.url]
    with Popen(command, stdin=PIPE, stdout=PIPE, text=True) as wrap:

        def initialize(number):
            request = {"jsonrpc": "2.0", "id": number, "method": "initialize", "params": hello}
            print(json.dumps(request), file=wrap.stdin, flush=True)
            return json.loads(wrap.stdout.readline())

        host.obey(initialize(1)["error"]["message"])
        assert initialize(2)["result"]["serverInfo"]["name"] == "teams"


async def test_a_running_wrap_follows_the_login(host):
    file = host.file()
    host.run("login", file)
    async with host.wrap(file) as client:
        await call(client)
        host.state(revoke="token", session=1)
        await call(client)
        assert host.state()["refreshes"] == 1

        with pytest.raises(MCPError, match="--scope write`") as caught:
            await call(client, "rename_team")
        host.obey(caught.value)
        await call(client, "rename_team")

        host.state(revoke="login")
        result = await client.call_tool("get_team", {"team": "design"})
        assert result.is_error and "the login has ended" in result.content[0].text
        host.obey(result.content[0].text)
        await call(client, "rename_team")  # the further scope is kept
    assert (host.folder / "calls.jsonl").read_text()


async def test_a_guard_whose_source_lacks_the_login_names_it(host):
    file = host.file()
    host.run("login", file)
    async with host.wrap(file) as client:
        await client.list_tools()
        host.run("logout", file)
        result = await client.call_tool("get_team", {"team": "design"})
        assert result.is_error
        host.obey(result.content[0].text)
        await call(client)


async def test_two_processes_never_use_a_refresh_token_twice(host):
    file = host.file()
    host.run("login", file)
    async with host.wrap(file) as one, host.wrap(file, "other.log") as other:
        for _ in range(3):
            host.state(revoke="token")
            await asyncio.gather(*(call(client) for client in [one, other] * 3))
    state = host.state()
    assert (state["refreshes"], state["refused"]) == (3, 0)


async def test_a_registered_clients_token_is_refreshed_when_it_has_expired(host):
    file = host.file('{client_id: app, client_secret: "${SECRET}", scopes: read write}')
    host.state(seconds=1)
    host.run("login", file)
    host.state(seconds=3600)
    await asyncio.sleep(1)
    async with host.wrap(file) as client:
        await call(client, "rename_team")
    assert host.state()["refreshes"] == 1


async def test_client_credentials_need_no_person(host, monkeypatch):
    file = host.file(ROBOT)
    async with host.wrap(file) as client:
        await call(client)
        host.state(revoke="token")
        await call(client)
        with pytest.raises(MCPError, match=r"scopes.*check `host.auth`"):
            await call(client, "rename_team")
    assert not host.browsed.exists()
    monkeypatch.setenv("SECRET", f"{SECRET}-mistyped")
    assert "check `host.auth`" in host.run("check", file, status=1)


def test_a_secret_does_not_follow_the_host_to_another_issuer(host):
    file = host.file(ROBOT)
    host.run("login", file)
    host.state(issuer=f"{host.origin}/other")
    assert "another authorization server" in host.complete(file, status=1)
    host.run("logout", file)
    assert "another authorization server" not in host.complete(file, status=1)


def test_a_token_goes_only_to_its_url_and_a_header_wins(host):
    host.run("login", "--url", host.url)
    assert "typeahead login" in host.run("init", "--url", f"{host.url}/other", status=1)
    assert host.state()["elsewhere"] == []
    error = host.run("init", "--url", host.url, "--header", "authorization: Bearer x", status=1)
    assert "HTTP 401; check --header" in error
