"""Our server against software that others wrote."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.product import TYPEAHEAD, over_http, over_stdio, typeahead, values
from support.programs import ROOT

pytestmark = pytest.mark.interop
HERE = Path(__file__).parent
FILE = HERE / "conformance.yaml"
# Those that the manual says pass.
SCENARIOS = re.findall(
    r"`([a-z-]+)`", re.search(r"\| Pass \|(.*)", (ROOT / "docs/clients.md").read_text())[1]
)


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    with over_http(shutil.copy(FILE, tmp_path_factory.mktemp("interop"))) as server:
        yield server


@pytest.fixture(params=["TypeScript 1", "TypeScript 2", "Python 1"])
def client(request, node):
    if request.param == "Python 1":
        return [ROOT / ".tools/mcp1/bin/python", HERE / "client.py"]
    return [node, HERE / "client.mjs", request.param[-1]]


@pytest.mark.parametrize("host", ["ours", "TypeScript", "FastMCP"])
def test_a_client_calls_a_checked_tool_and_picks(node, client, host):
    server = {
        "ours": ["serve", FILE],
        "TypeScript": ["wrap", FILE, "--", node, HERE / "host.mjs"],
        "FastMCP": ["wrap", FILE, "--", sys.executable, HERE / "fastmcp_host.py"],
    }[host]
    printed = subprocess.check_output([*client, "tools", *TYPEAHEAD, *server], timeout=100)
    assert json.loads(printed) == ["Stop 1", "Stop 3", "refused"]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_client_completes_gets_and_reads(http, client, transport):
    target = [http.url()] if transport == "http" else [*TYPEAHEAD, "serve", FILE]
    assert json.loads(subprocess.check_output([*client, "all", *target], timeout=100)) == {
        "countries": {"values": ["BR"], "total": 1, "hasMore": False},
        "titles": [{"value": "BR", "title": "Brazil"}],
        "cities": ["São Paulo"],
        "texts": ["To São Paulo, BR", "About São Paulo"],
    }


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_conformance(node, http, scenario, tmp_path):
    suite = [node, HERE / "node_modules/.bin/conformance", "server", "--url", http.url()]
    done = subprocess.run(
        [*suite, "--scenario", scenario], cwd=tmp_path, capture_output=True, text=True, timeout=100
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert re.search(r"Passed: ([1-9]\d*)/\1, 0 failed", done.stdout), done.stdout


async def test_wrap_a_typescript_server(node):
    async with over_stdio("wrap", FILE, "--", node, HERE / "host.mjs") as client:
        assert client.server_capabilities.completions is not None
        assert await values(client, "trip", "city", "sa", {"country": "france"}) == ["Saumur"]
        assert await values(client, "test_prompt_with_arguments", "arg1") == []
        prompt = await client.get_prompt("trip", {"country": "brazil", "city": "sao paulo"})
        assert prompt.messages[0].content.text == "Host: São Paulo, BR"
        assert (await client.read_resource("geo://cities/france/saumur")).contents[0].text == "FR"
        assert (await client.call_tool("hello")).content[0].text == "Hello"
        assert (await client.call_tool("visit", {"stop": "lyon"})).content[0].text == "Stop 1"


async def test_the_references_of_zod_3_are_followed(node, write):
    file = write("""
sources: {shop: {values: [{value: 1, title: North}]}}
tools:
  plain: {arguments: {first: shop, second: shop}}
  nullable: {arguments: {first: shop, second: shop}}
""")
    async with over_stdio("wrap", file, "--", node, HERE / "zod3_host.mjs") as client:
        for tool in (await client.list_tools()).tools:
            listed = tool.input_schema["properties"]
            assert listed["unchecked"] == {"type": "integer"}
            assert listed["second"]["description"].count("A name will do") == 1
            sent = {"first": "north", "second": "1", "unchecked": 7}
            result = await client.call_tool(tool.name, sent)
            assert json.loads(result.content[0].text) == {"first": 1, "second": 1, "unchecked": 7}


def test_an_older_server_takes_our_handshake_quietly(node, write):
    command = json.dumps([str(ROOT / ".tools/mcp1/bin/python"), "-m", "mcp_server_git"])
    assert (
        "validation error" not in typeahead("check", write(f"host: {{command: {command}}}")).stderr
    )
