"""The form without a browser: the guards of `try --web`, and `form_tool` through a real client."""

import json
import os
import random
import runpy
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from fastmcp import FastMCP
from mcp import Client
from mcp.server.mcpserver import MCPServer

from mcp_typeahead import Completer
from mcp_typeahead.search.text.marks import marked
from support.browser import form_site
from support.fork_server import forked_typeahead
from support.form_project import FILE, SHOWS_APPS, write_project
from support.product import LEGACY, eventually, over_http, over_stdio, typeahead
from support.tokens import auth

EXPLAIN = {"action": "explain", "ref": "trip", "argument": "city", "values": {"country": "BR"}}
ACCOUNTS = {"action": "complete", "ref": "tool:bill", "argument": "account"}
eras = pytest.mark.parametrize("mode", [LEGACY, "auto"])


@pytest.mark.parametrize(
    ("text", "typed", "shown"),
    [
        ("São Paulo", "paulo sao", "[São] [Paulo]"),
        ("Sa\u0303o Paulo", "sa", "[Sa\u0303]o Paulo"),
        ("New York", "newyo", "[New Yo]rk"),
        ("Straße", "strass", "[Straß]e"),
        ("OrderItems", "it", "Order[It]ems"),
        ("Mary Marsh", "mar mar", "[Mar]y [Mar]sh"),
        ("Mary Smith", "smiht", "Mary [Smi]th"),
        ("東京都", "京", "東[京]都"),
        ("Rome", "", "Rome"),
        ("", "x", ""),
    ],
)
def test_the_matched_letters_are_marked(text, typed, shown):
    assert "".join(f"[{p}]" if n % 2 else p for n, p in enumerate(marked(text, typed))) == shown


def test_marking_loses_and_adds_nothing():
    chance = random.Random(1)
    for _ in range(3000):
        text, typed = ("".join(chance.choices("aAbsß -\u0301ﬁ🙂東", k=k)) for k in (12, 5))
        assert "".join(marked(text, typed)) == text


def ask(site, request, **headers):
    return site.post("typeahead/form", request, headers)


def test_the_site_keeps_the_rules_of_serve_and_explains_only_on_loopback(tmp_path):
    text = FILE.replace("name: trips", "allowed_hosts: [forms.example.com]")
    with form_site(file := write_project(tmp_path, text)) as site:
        policy = site.get("/").headers["content-security-policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        stranger = {"Host": "evil.example.com"}
        assert httpx2.get(site.url("/"), headers=stranger, trust_env=False).status_code == 421
        assert ask(site, EXPLAIN, **stranger).status_code == 421
        assert ask(site, EXPLAIN, Origin="https://evil.example.com").status_code == 403
        assert "no longer kept" in ask(site, EXPLAIN).text
        ask(site, EXPLAIN | {"action": "complete"})
        assert "SELECT" in ask(site, EXPLAIN).text
        for through_a_proxy in [{"Host": "forms.example.com"}, {"X-Forwarded-For": "127.0.0.1"}]:
            assert "only on the machine" in ask(site, EXPLAIN, **through_a_proxy).text
        assert ask(site, ACCOUNTS).json()["result"]["options"] == []
        assert "audit" not in ask(site, {"action": "describe"}).text
        assert ask(site, {"action": "drop"}).json()["error"]["code"] == -32602
    assert "--allow-anonymous" in typeahead("try", file, "--web", "0.0.0.0:1", status=1).stderr
    assert (
        "loopback" in typeahead("try", file, "--web", "0.0.0.0:1", "--scope", "a", status=2).stderr
    )
    assert 'did you mean "trip"' in typeahead("try", file, "trp", "--web", "1", status=1).stderr
    with over_http(file) as server:
        assert server.get("/").status_code == 404 and "SELECT" not in ask(server, EXPLAIN).text


def test_claims_stand_in_for_a_token_on_loopback_alone(tmp_path):
    text = FILE.replace("name: trips", f"allowed_hosts: [forms.example.com], {auth()}")
    with form_site(write_project(tmp_path, text), "--claim", "tenant=acme") as site:
        assert [o["value"] for o in ask(site, ACCOUNTS).json()["result"]["options"]] == ["ours"]
        assert ask(site, ACCOUNTS, Host="forms.example.com").status_code == 421


def test_polling_is_free_of_the_rate_limit(tmp_path):
    text = FILE.replace("name: trips", "rate_limit: 1/hour")
    with form_site(write_project(tmp_path, text)) as site:
        for request in [{"action": "describe"}, ACCOUNTS, {"action": "describe"}]:
            assert "result" in ask(site, request).json()
        assert "error" in ask(site, ACCOUNTS).json()


async def test_the_demo_opens_a_browser(demo, tmp_path):
    opened = tmp_path / "opened"
    environment = {**os.environ, "BROWSER": f"sh -c 'echo %s > {opened}'"}
    command = [*forked_typeahead(), "demo", demo, "--web"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        try:
            await eventually(lambda: opened.exists() and opened.read_text().endswith("/\n"))
            transport = httpx2.HTTPTransport(retries=6)
            with httpx2.Client(transport=transport, trust_env=False) as http:
                assert "ComboboxNav" in http.get(opened.read_text().strip()).text
        finally:
            process.terminate()


async def from_page(client, action, ref, **more):
    return (
        await client.call_tool("form_page", {"action": action, "ref": ref, **more})
    ).structured_content


async def assert_is_an_app(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert tools["form_page"].meta == {"ui": {"visibility": ["app"]}}
    [page] = (await client.read_resource(tools["form"].meta["ui"]["resourceUri"])).contents
    assert page.mime_type == "text/html;profile=mcp-app" and "connect-src 'none'" in page.text
    opened = await client.call_tool("form", {"ref": "trip", "arguments": {"country": "japan"}})
    assert opened.structured_content["arguments"] == {"country": "japan"}
    found = await from_page(client, "complete", "trip", argument="country", text="jap")
    assert [option["label"] for option in found["options"]] == [["", "Jap", "an"]]


@eras
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_client_with_apps_gets_the_page_and_one_without_gets_text(
    tmp_path, mode, transport
):
    file = write_project(tmp_path)

    @asynccontextmanager
    async def connect(**options):
        if transport == "stdio":
            async with over_stdio("serve", file, mode=mode, **options) as client:
                yield client
        else:
            with over_http(file) as server:
                async with server.client(mode=mode, **options) as client:
                    yield client

    async with connect(extensions=SHOWS_APPS) as client:
        await assert_is_an_app(client)
    async with connect() as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["bill", "form"]
        sent = {"ref": "trip", "arguments": {"country": "japan", "city": "kyo", "also": ["BR"]}}
        text = (await client.call_tool("form", sent)).content[0].text
        assert '- country (Where to; required): set to "JP (Japan)"' in text
        assert '- city: "kyo" is not one value; its matches are "3 (Kyoto)" (1 of 1)' in text
        blank = (await client.call_tool("form", {"ref": "trip"})).content[0].text
        assert "- city: choose country first" in blank
        sent["arguments"]["city"] = 3
        assert "To 3 in JP; BR" in (await client.call_tool("form", sent)).content[0].text


async def test_the_page_sees_only_what_its_caller_may(tmp_path):
    serving = ["serve", write_project(tmp_path), "--claim", "tenant=acme"]
    async with over_stdio(*serving, extensions=SHOWS_APPS) as client:
        assert "audit" not in json.dumps(
            [t.model_dump() for t in (await client.list_tools()).tools]
        )
        assert "unknown" in (await from_page(client, "describe", "audit"))["problem"]["message"]
        theirs, ours = {"account": "theirs"}, {"account": "OURS"}
        checked = await from_page(client, "check", "tool:bill", values=theirs)
        assert checked["choices"]["account"][0]["state"] == "unknown"
        for values in (theirs, {"account": ["ours", "theirs"]}):
            refusal = await from_page(client, "preview", "tool:bill", values=values)
            assert refusal["problem"]["kind"] == "refused"
        [part] = (await from_page(client, "preview", "tool:bill", values=ours))["parts"]
        assert part["text"] == 'Call the tool bill with these arguments: {"account": "ours"}'
        assert "SELECT" not in (await client.call_tool("form_page", EXPLAIN)).model_dump_json()
        for sent in [{}, {"ref": "audit"}, {"ref": "trip", "arguments": {"contry": "x"}}]:
            assert (await client.call_tool("form", sent)).is_error


FOR_A_HOST = """
server: {form_tool: true}
sources: {country: {values: [{value: JP, title: Japan}]}}
prompts:
  trip: {arguments: {country: country}}
  absent: {arguments: {country: country}}
tools: {erase: {arguments: {country: country, also: country}}}
"""


async def test_a_form_renders_no_prompt_whose_argument_is_misspelt(write):
    host = runpy.run_path(Path(__file__).parents[1] / "hosts" / "form_host.py")["furnished"](
        MCPServer("host")
    )
    text = "server: {form_tool: true}\nsources: {s: {values: [JP]}}\n"
    Completer.from_file(write(text + "prompts: {trip: {arguments: {contry: s}}}")).attach(host)
    async with Client(host, extensions=SHOWS_APPS) as client:
        said = await from_page(client, "preview", "trip", values={"country": "x", "days": "9"})
    assert 'has no argument "contry"' in str(said)


@eras
@pytest.mark.parametrize("kind", ["MCPServer", "FastMCP", "wrap"])
async def test_a_host_renders_its_prompt_and_its_tool_is_never_run(write, tmp_path, kind, mode):
    file, options = write(FOR_A_HOST), {"mode": mode, "extensions": SHOWS_APPS}
    host_file = Path(__file__).parents[1] / "hosts" / "form_host.py"
    if kind == "wrap":
        connecting = over_stdio("wrap", file, "--", sys.executable, host_file, **options)
    else:
        host = runpy.run_path(host_file)["furnished"](
            {"FastMCP": FastMCP}.get(kind, MCPServer)("host")
        )
        Completer.from_file(file).attach(host)
        connecting = Client(getattr(host, "_mcp_server", host), **options)
    async with connecting as client:
        await assert_is_an_app(client)
        assert (await client.list_resources()).resources == []
        forms = (await from_page(client, "describe", None))["forms"]
        assert [form["ref"] for form in forms] == ["trip", "tool:erase"]
        assert [(f["name"], f["required"]) for f in forms[0]["fields"]] == [
            ("country", True),
            ("days", True),
        ]
        values = {"country": "japan", "days": "9"}
        said = await from_page(client, "preview", "trip", values=values)
        assert said["parts"] == [{"role": "user", "text": "9 days in JP", "table": None}]
        assert [(f["name"], f["required"], f["multiple"]) for f in forms[1]["fields"]] == [
            ("country", True, False),
            ("also", False, True),
            ("days", False, False),
        ]
        sent = {"country": "japan", "also": ["japan"], "days": 0, "tags": {"a": 1}}
        opened = await client.call_tool("form", {"ref": "tool:erase", "arguments": sent})
        assert opened.content[0].text.endswith("when you call the tool: tags.")
        values = opened.structured_content["arguments"]
        said = await from_page(client, "preview", "tool:erase", values=values)
        assert said["parts"][0]["text"].endswith('{"country": "JP", "also": ["JP"], "days": 0}')
        assert (await client.call_tool("erase", {"country": "JP"})).content[0].text == "call 1"
