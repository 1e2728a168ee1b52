"""What `wrap` says in a host's place, line by line."""

import asyncio
import json

import pytest

from mcp_typeahead import Caller
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.dispatch.proxy import Proxy
from mcp_typeahead.server.wire import json_line
from mcp_typeahead.server.wrap.relay import Relay

FILE = """
sources:
  shop: {values: [{value: 1, title: North}, {value: 2, title: North}]}
  shelf: {tool: shelves, with: {room: ":room"}, depends_on: [room]}
tools: {visit: {arguments: {shop: shop, room: , shelf: shelf}}}
"""
TOOLS = [
    {"name": "visit", "inputSchema": {}, "execution": {"taskSupport": "optional"}},
    {"name": "shelves", "inputSchema": {}},
]
RESULTS = {
    "initialize": {"protocolVersion": "2025-11-25"},
    "tools/list": {"tools": TOOLS, "ttlMs": 60_000},
    "tools/call": {"content": [], "isError": True},
}


@pytest.fixture
async def ask(write):
    """Sends a message, and gives the next one that the client gets."""

    async def to_host(line):
        if "id" in (sent := json.loads(line)):
            await relay.from_host(json_line({"id": sent["id"], "result": RESULTS[sent["method"]]}))

    async def ask(method, **params):
        numbered = {} if method.startswith("notifications/") else {"id": method}
        await relay.from_client(json_line({**numbered, "method": method, "params": params}))
        return json.loads(await received.get())

    reloading, received = ReloadingProject(write(FILE), needs_content=False), asyncio.Queue()
    relay = Relay(Proxy(reloading, 30), Caller(), received.put, to_host, asyncio.get_running_loop())
    async with reloading.running():
        yield ask


async def test_an_amended_list_is_not_to_be_kept(ask):
    assert (await ask("tools/list"))["result"]["ttlMs"] == 0


async def test_a_refused_task_is_an_error(ask):
    reply = await ask("tools/call", name="visit", arguments={"shop": "West"}, task={})
    assert reply["error"]["code"] == -32602 and "was not run" in reply["error"]["message"]


async def test_a_cancelled_call_closes_its_question(ask):
    await ask("initialize", capabilities={"elicitation": {}})
    question = await ask("tools/call", name="visit", arguments={"shop": "North"})
    closing = await ask("notifications/cancelled", requestId="tools/call")
    assert closing["method"] == "notifications/cancelled"
    assert closing["params"] == {"requestId": question["id"]}


async def test_an_error_of_a_list_tool_points_at_the_parent(ask):
    reply = await ask("tools/call", name="visit", arguments={"room": "attic", "shelf": "top"})
    assert reply["result"]["content"][0]["text"].endswith("a parent may be wrong: room.")
