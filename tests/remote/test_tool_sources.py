"""`tool` sources and `host`, under `attach`, `wrap` and the commands."""

import asyncio
import json
import socket
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
import uvicorn
from fastmcp import FastMCP
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.mcpserver import MCPServer

from mcp_typeahead import Completer, SourceError
from mcp_typeahead.completion.copies import fetched
from mcp_typeahead.config.document import Bare
from mcp_typeahead.errors import Declined, SourceFailure
from mcp_typeahead.origins.remote import paging
from mcp_typeahead.server.hosts.tool_calls import call_for_source
from mcp_typeahead.server.sdk_internals import low_level_server
from mcp_typeahead.server.tools.form_tool import FORM_PAGE
from support import tracker as tracker_module
from support.product import eventually, failure, over_stdio, typeahead, values
from support.tracker import tracker

HOST = f"host: {{command: {json.dumps([sys.executable, tracker_module.__file__])}}}"
ERAS = pytest.mark.parametrize("mode", ["legacy", "auto"])


@pytest.fixture
def file_with(write):
    def file_with(team="tool: list_teams", top=""):
        return write(f"""
            {top}
            server: {{lookup_tool: true, form_tool: true}}
            sources:
              team: {{{team}, value: id, title: name}}
              project:
                tool: list_projects
                with: {{team_id: ":team", archived: false}}
                rows: projects
                value: id
                title: name
            prompts:
              plan: {{arguments: {{team: team}}}}
            tools:
              count_issues: {{arguments: {{team_id: team}}}}
              create_issue:
                arguments: {{team_id: team, project_id: {{source: project, bind: {{team: team_id}}}}}}
        """)

    return file_with


def attached(file, server_class=MCPServer):
    host = tracker(server_class)
    Completer.from_file(file).attach(host.server)
    return host


async def issue(client, team, **more):
    return (await client.call_tool("create_issue", {"team_id": team, **more})).content[0].text


@ERAS
@pytest.mark.parametrize("kind", ["sdk", "fastmcp", "mounted"])
async def test_names_resolve_and_a_new_entity_is_usable_at_once(file_with, kind, mode):
    host = attached(file_with(), MCPServer if kind == "sdk" else FastMCP)
    server = FastMCP("outer") if kind == "mounted" else host.server
    if kind == "mounted":
        server.mount(host.server)
    async with Client(low_level_server(server), mode=mode) as client:
        assert await issue(client, "support", project_id="launch") == "2/20"
        assert "was not run" in await issue(client, 1, project_id=20)
        await client.call_tool("create_team", {"name": "Legal"})
        assert await issue(client, "legal") == "3/0"
        await client.call_tool("count_issues", {"team_id": 3})
        fetches = host.fetches
        for call in range(3):
            meta = {"claudecode/toolUseId": f"toolu_{call}", "progressToken": call}
            assert not (await client.call_tool("count_issues", {"team_id": 1}, meta=meta)).is_error
        assert host.fetches == fetches
        del host.teams[0]  # as if by the next call, which is given its id and then fails
        assert (await client.call_tool("create_team", {"name": "1", "fails": True})).is_error
        assert "was not run" in await issue(client, 1)


@pytest.mark.parametrize(
    "team",
    [
        r"tool: wrapped_text, pattern: '^\[(?P<id>\d+)\] (?P<name>.+)$'",
        "tool: blocks",
        "tool: json_text, rows: teams",
        "tool: csv_pages, format: csv, pages: {cursor: cursor, next: cursor}",
        "tool: numbered_pages, pages: {page: page}",
    ],
)
async def test_the_shapes_of_real_servers(file_with, team):
    async with Client(attached(file_with(team)).server) as client:
        assert await issue(client, "Support") == "2/0"
        assert await values(client, "plan", "team") == ["1", "2"]


@pytest.mark.parametrize(
    "team", ["failing", "unmarked_error", "absent", "endless, pages: {page: page}"]
)
async def test_a_host_that_misbehaves_lets_no_value_through(file_with, team, monkeypatch):
    monkeypatch.setattr(paging, "MAX_PAGES", 5)
    async with Client(attached(file_with(f"tool: {team}")).server) as client:
        for sent in (1, "Design", "Team 1"):
            assert "was not run" in await issue(client, sent)


async def test_a_host_that_never_answers_lets_no_value_through(file_with, monkeypatch):
    monkeypatch.setattr(paging, "MAX_SECONDS", 0.1)
    host = attached(file_with())
    host.gate.clear()
    async with Client(host.server) as client:
        assert "was not run" in await issue(client, 1)


@ERAS
@pytest.mark.parametrize("server_class", [MCPServer, FastMCP])
async def test_a_fetch_outlives_its_keystroke(file_with, server_class, mode):
    host = attached(file_with("tool: list_teams, timeout: 200ms"), server_class)
    host.gate.clear()
    async with Client(low_level_server(host.server), mode=mode) as client:
        await client.list_prompts()
        assert "still being fetched" in (await failure(values(client, "plan", "team"))).message
        asked = {"ref": "plan", "argument": "team", "text": "su"}
        looking = asyncio.create_task(client.call_tool("lookup", asked))
        await failure(values(client, "plan", "team"))
        host.gate.set()
        assert (await looking).structured_content["values"] == [{"value": "2", "title": "Support"}]
        assert await values(client, "plan", "team") == ["1", "2"]
        assert host.fetches == 1


async def test_a_tool_that_fails_or_hangs_is_spared_and_recovers(file_with, monkeypatch):
    monkeypatch.setattr(fetched, "_SECONDS_UNTIL_HUNG", 0.1)
    host, calls = attached(file_with("tool: moody, timeout: 300ms")), []

    @host.server.tool()
    async def moody() -> list[dict]:
        calls.append(mood)
        assert mood != "fails"
        if mood == "hangs":
            await asyncio.Event().wait()
        return host.teams

    async with Client(host.server) as client:
        mood = "fails"
        for _ in range(20):
            await failure(values(client, "plan", "team"))
        assert len(calls) < 10
        mood = "hangs"
        while "hangs" not in calls:
            await failure(values(client, "plan", "team"))
        mood = "works"
        assert await issue(client, "Support") == "2/0"


async def test_a_cancelled_call_drops_the_lists(file_with):
    host, has_written = attached(file_with()), asyncio.Event()

    @host.server.tool()
    async def delete_team():
        del host.teams[0]
        has_written.set()
        await asyncio.Event().wait()

    async with Client(host.server) as client:
        assert await values(client, "plan", "team") == ["1", "2"]
        deleting = asyncio.create_task(client.call_tool("delete_team"))
        await has_written.wait()
        deleting.cancel()
        await eventually(lambda: values(client, "plan", "team"), ["2"])


async def test_the_chat_form_offers_the_hosts_rows(file_with):
    async with Client(attached(file_with()).server) as client:
        asked = {"action": "complete", "ref": "plan", "argument": "team", "text": "su"}
        assert "Support" in str(await client.call_tool(FORM_PAGE, asked))


@asynccontextmanager
async def listening(server):
    with socket.create_server(("127.0.0.1", 0)) as port:
        running = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_config=None))
        task = asyncio.create_task(running.serve([port]))
        await eventually(lambda: running.started)
        try:
            yield f"http://127.0.0.1:{port.getsockname()[1]}/mcp"
        finally:
            running.should_exit = True
            await task


@ERAS
async def test_callers_with_different_rights_never_share_a_list(file_with, mode):
    async with listening(attached(file_with("tool: my_teams")).server) as url:
        for name, own, other in [("Design", 1, 2), ("Support", 2, 1)]:
            for query, headers, meta in [
                ("", {"x-team": name}, None),
                (f"?team={name}", {}, None),
                ("", {}, {"example/team": name}),
            ]:
                async with httpx2.AsyncClient(headers=headers) as http:
                    transport = streamable_http_client(url + query, http_client=http)
                    async with Client(transport, mode=mode) as client:
                        for team in (other, own):
                            sent = {"team_id": team}
                            result = await client.call_tool("count_issues", sent, meta=meta)
                            assert result.is_error == (team == other)


async def test_texts_get_the_types_of_the_schema_at_any_depth():
    inner = {"ids": {"type": "array", "items": {"type": "integer"}}, "code": {"type": "string"}}
    schema = {
        "properties": {"filter": {"$ref": "#/$defs/F"}},
        "$defs": {"F": {"properties": inner}},
    }

    async def find(_):
        return {"inputSchema": schema}

    async def echo(_, params):
        return params["arguments"]

    sent = {"filter": {"ids": "7", "code": Bare("1.50")}, "limit": Bare("5"), "text": "5"}
    typed = {"filter": {"ids": [7], "code": "1.50"}, "limit": 5, "text": "5"}
    assert await call_for_source("t", sent, find, echo) == typed
    with pytest.raises(Declined):
        await call_for_source("t", {"filter": {"ids": ["007"]}}, find, echo)
    with pytest.raises(SourceFailure, match="asks for input"):
        await call_for_source("t", {"resultType": "input_required"}, find, echo)


@ERAS
async def test_wrap_starts_the_host_of_the_file(file_with, mode):
    async with over_stdio("wrap", file_with(top=HOST), mode=mode) as client:
        assert await issue(client, "design", project_id="Launch") == "1/10"
        await eventually(lambda: values(client, "plan", "team"), ["1", "2"])
        await client.call_tool("create_team", {"name": "Legal"})
        assert await values(client, "plan", "team", "leg") == ["3"]
        assert await issue(client, 3) == await issue(client, 3) == "3/0"


async def test_a_completer_reaches_the_host_or_says_why_not(file_with):
    async with listening(tracker().server) as url:
        file = file_with(top=f"host: {{url: '{url}'}}")
        async with Completer.from_file(file) as completer:
            assert await completer.resolve("plan", {"team": "support"}) == {"team": "2"}
    for top, why in [("", "needs a host"), ("host: {command: [./absent]}", "cannot use `host`")]:
        async with Completer.from_file(file_with(top=top)) as completer:
            with pytest.raises(SourceError, match=why):
                await completer.complete("plan", "team")


@pytest.mark.parametrize("top", ["", HOST], ids=["source", "host"])
def test_serve_points_to_wrap(file_with, top):
    assert "typeahead wrap" in typeahead("serve", file_with(top=top), status=1).stderr


def test_explain_shows_the_calls(file_with):
    asked = ["tool:create_issue", "project_id", "--with", "team_id=support"]
    said = typeahead("explain", file_with(top=HOST), *asked).stdout
    assert "Call of the tool list_projects" in said
    assert ":team = '2'" in said


def test_check_passes_a_sound_file(file_with):
    assert typeahead("check", file_with(top=HOST)).stdout == "Errors: 0. Warnings: 0.\n"


def test_check_compares_names_with_the_host_and_reads_each_source(write):
    file = write(f"""
        {HOST}
        sources:
          a: {{tool: list_taems}}
          b: {{tool: list_projects, with: {{team: 1}}}}
          c: {{tool: json_text, rows: teams, value: id, title: nmae}}
          d: {{tool: list_projects, with: {{team_id: ":t", archived: true}},
              get: {{tool: count_issues, with: {{team_id: ":value"}}}}}}
          e: {{tool: failing}}
          f: {{tool: endless, pages: {{page: page}}, value: id}}
        prompts:
          plna: {{}}
        tools:
          create_issue: {{arguments: {{team: c}}}}
    """)
    said = typeahead("check", file, status=1).stdout
    for expected in [
        'error: source "a": the host does not list the tool "list_taems"; did you mean "list_teams"',
        'error: source "b": the tool "list_projects" has no argument "team"',
        'error: source "b": the tool "list_projects" needs the argument "archived"',
        'warning: source "c": the host does not mark "json_text" as read-only',
        '"nmae"',
        'warning: source "d": `get` is never used',
        'warning: source "d": it was not read',
        'error: source "e": the tool "failing" gave an error',
        'warning: source "f": its list is cut short',
        'error: the host does not list the prompt "plna"',
        'error: the host\'s tool "create_issue" has no argument "team"',
    ]:
        assert expected in said
