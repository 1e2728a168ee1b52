"""`attach` and `wrap` follow their file, and their background work survives a surprise."""

import asyncio
import sys
from pathlib import Path

import pytest
from mcp import Client
from mcp.server.mcpserver import MCPServer

from mcp_typeahead import Completer
from mcp_typeahead.project import reloading
from support.product import LEGACY, MODERN, eventually, failure, over_stdio, values

HOSTS = Path(__file__).parents[1] / "hosts"


def file_with(value, keys="", arguments="country: s"):
    return f"sources: {{s: {{values: [{value}]}}}}\nprompts: {{trip: {{{keys}arguments: {{{arguments}}}}}}}"


def attached(file):
    server, completer = MCPServer("host"), Completer.from_file(file)

    @server.prompt()
    def trip(country: str, own: str = "") -> str:
        return f"To {country}"

    completer.attach(server)
    return server, completer


@pytest.fixture(params=["attach", "wrap"])
def connect(request):
    def connected(file, **options):
        if request.param == "attach":
            return Client(attached(file)[0], **options)
        return over_stdio("wrap", file, "--", sys.executable, HOSTS / "python_host.py", **options)

    return connected


async def test_a_legacy_client_hears_of_an_edit_and_gets_new_answers(write, connect):
    heard = []

    async def note(message):
        heard.append(message.method)

    async with connect(write(file_with("old")), mode=LEGACY, message_handler=note) as client:
        assert client.server_capabilities.prompts.list_changed
        assert await values(client, "trip", "country") == ["old"]
        write(file_with("new"))
        await eventually(
            lambda: heard,
            ["notifications/prompts/list_changed", "notifications/resources/list_changed"],
        )
        assert await values(client, "trip", "country") == ["new"]


async def test_a_modern_client_hears_that_a_prompt_now_needs_a_scope(write, connect):
    async with (
        connect(write(file_with("old")), mode=MODERN) as client,
        client.listen(prompts_list_changed=True) as changes,
    ):
        assert len((await client.list_prompts()).prompts) == 1
        write(file_with("old", keys="scopes: [travel], "))
        await asyncio.wait_for(anext(changes), 30)
        assert (await client.list_prompts()).prompts == []
        assert (await failure(client.get_prompt("trip", {"country": "old"}))).code == -32602


async def test_handlers_survive_an_edit_and_one_that_conflicts_is_refused(write, caplog):
    server, completer = attached(write(file_with("old")))
    completer.handler("trip", "own")(lambda request: ["mine"])
    async with Client(server) as client:
        write(file_with("new"))
        await eventually(lambda: values(client, "trip", "country"), ["new"])
        assert await values(client, "trip", "own") == ["mine"]
        write(file_with("newer", arguments="country: s, own: s"))
        await eventually(lambda: '"own" of "trip" has a source already' in caplog.text)
        assert await values(client, "trip", "country") == ["new"]
    async with completer:
        assert (await completer.complete("trip", "country")).values == ["new"]
        assert (await completer.complete("trip", "own")).values == ["mine"]


async def test_edits_are_followed_after_the_first_of_two_clients_leaves(write):
    server, _ = attached(write(file_with("old")))
    connected, may_leave = asyncio.Event(), asyncio.Event()

    async def first_client():
        async with Client(server):
            connected.set()
            await may_leave.wait()

    first = asyncio.create_task(first_client())
    await connected.wait()
    async with Client(server) as client:
        may_leave.set()
        await first
        write(file_with("new"))
        await eventually(lambda: values(client, "trip", "country"), ["new"])


async def test_a_relative_file_is_followed_after_a_change_of_directory(write, monkeypatch):
    file = write(file_with("old"))
    monkeypatch.chdir(file.parent)
    server, _ = attached(file.name)
    monkeypatch.chdir(file.parent.parent)
    async with Client(server) as client:
        write(file_with("new"))
        await eventually(lambda: values(client, "trip", "country"), ["new"])


async def test_reloading_goes_on_after_an_unexpected_exception(write, monkeypatch, caplog):
    def broken(file):
        raise RuntimeError("a private cell")

    async with Client(attached(write(file_with("old")))[0]) as client:
        with monkeypatch.context() as patched:
            patched.setattr(reloading, "load_config", broken)
            write(file_with("lost"))
            await eventually(lambda: "failed with an unexpected RuntimeError" in caplog.text)
        assert "a private cell" not in caplog.text
        write(file_with("new"))
        await eventually(lambda: values(client, "trip", "country"), ["new"])


async def test_the_relay_goes_on_after_an_unexpected_exception(write, tmp_path):
    file, log = write(file_with("old")), tmp_path / "log"
    host = [sys.executable, HOSTS / "malformed_host.py", "none"]
    fault = "from mcp_typeahead.completion.catalog import Catalog; Catalog.complete = None"
    broken = [sys.executable, "-c", f"{fault}; from mcp_typeahead.cli import main; main()"]
    async with over_stdio(
        "wrap", file, "--", *host, mode=LEGACY, log=log, command=broken
    ) as client:
        assert (await failure(values(client, "trip", "country"))).code == -32603
        assert await values(client, "trip", "own") == ["the host's"]
    assert "answering completion/complete failed with an unexpected" in log.read_text()
