"""A host on HTTP that restarts, stands behind a gateway, or reads headers."""

import asyncio
from contextlib import asynccontextmanager
from typing import Annotated
from uuid import uuid4

import pytest
import uvicorn
from mcp import Client
from mcp.client.extension import advertise
from mcp.server.caching import CacheHint
from mcp.server.mcpserver import Context, MCPServer
from pydantic import Field
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from mcp_typeahead import Completer
from mcp_typeahead.config.remote_model import HostSpec
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.server.connections.connecting import connected
from mcp_typeahead.server.connections.remote import http_transport
from mcp_typeahead.server.wire import APPS
from support.product import LEGACY, MODERN, failure, over_stdio

LEGACY_REVISION = "2025-06-18"
NO_SESSION = {"error": {"code": -32000, "message": "Bad Request: No valid session ID provided"}}
FILE = """
server: {form_tool: true}
sources: {shop: {values: [{value: 1, title: North}]}}
tools: {visit: {arguments: {shop: shop}}}
"""


class Gateway:
    """Before a host that it can replace. It answers with `status`, or leaves some unanswered."""

    def __init__(self):
        self.status, self.ignores, self.seen = None, lambda scope: False, []

    async def __call__(self, scope, receive, send):
        self.seen.append(Headers(scope=scope))
        if self.ignores(scope):
            while (await receive())["type"] != "http.disconnect":
                pass
        else:
            await (Response("no", self.status) if self.status else self.app)(scope, receive, send)

    @asynccontextmanager
    async def host(self, file=None, header="Shop", ttl_ms=60_000, **options):
        server = MCPServer("host", cache_hints={"tools/list": CacheHint(ttl_ms=ttl_ms)})

        @server.tool()
        def visit(
            shop: Annotated[int, Field(json_schema_extra={"x-mcp-header": header})], ctx: Context
        ) -> str:
            return f"{shop} {ctx.request_context.request.headers.get('mcp-param-shop')}"

        if file:
            Completer.from_file(file).attach(server)
        self.app = server.streamable_http_app(**options)
        async with server.session_manager.run():
            yield


@pytest.fixture
async def gateway():
    gateway = Gateway()
    config = uvicorn.Config(
        gateway, port=0, lifespan="off", log_config=None, timeout_graceful_shutdown=1
    )
    server = uvicorn.Server(config)
    with config.bind_socket() as socket:
        socket.listen()
        gateway.url = f"http://127.0.0.1:{socket.getsockname()[1]}/mcp"
        serving = asyncio.create_task(server.serve([socket]))
        yield gateway
        server.should_exit = True
        await serving


async def visit(client, shop="north", **options):
    return (await client.call_tool("visit", {"shop": shop}, **options)).content[0].text


async def test_a_restarted_host_gives_one_new_session(gateway, write, tmp_path):
    command, log = ["wrap", write(FILE), "--url", gateway.url], tmp_path / "log"
    async with gateway.host(), over_stdio(*command, mode=LEGACY, log=log) as client:
        assert await visit(client) == "1 None"
        async with gateway.host():
            assert await asyncio.gather(visit(client), visit(client)) == ["1 None"] * 2
    assert log.read_text().count("began a new one") == 1


async def test_a_400_gives_a_new_session_only_if_it_is_about_the_session(gateway):
    sessions, ran = [], []

    async def old_host(scope, receive, send):
        request = Request(scope, receive)
        sent = await request.json() if request.method == "POST" else {}
        status, reply = 200, {"result": {"content": []}}
        if sent.get("method") == "initialize":
            sessions.append(uuid4().hex)
            info = {"capabilities": {}, "serverInfo": {"name": "old", "version": "1"}}
            reply = {"result": {"protocolVersion": LEGACY_REVISION, **info}}
        elif request.headers.get("mcp-session-id") not in sessions:
            status, reply = 400, NO_SESSION
        elif "id" not in sent:
            status = 202 if sent else 405
        elif sent["method"] == "tools/call":
            ran.append(sent["params"]["name"])
            if ran[-1] == "fails":
                status, reply = 400, NO_SESSION
        body = {"jsonrpc": "2.0", "id": sent.get("id"), **reply}
        headers = {"mcp-session-id": sessions[-1]} if sessions else {}
        await JSONResponse(body, status, headers)(scope, receive, send)

    gateway.app = old_host
    transport = http_transport(HostSpec(url=gateway.url))
    async with Client(transport, mode=LEGACY, validate_tool_results=False) as client:
        sessions.clear()
        await asyncio.gather(client.call_tool("a"), client.call_tool("b"))
        await failure(client.call_tool("fails"))
    assert (sorted(ran), len(sessions)) == (["a", "b", "fails"], 1)


async def test_a_call_is_sent_again_with_a_header_that_the_host_has_added(gateway, write, tmp_path):
    async with (
        gateway.host(header="Old"),
        over_stdio("wrap", write(FILE), "--url", gateway.url, mode=MODERN) as client,
        connected(HostSpec(url=gateway.url), tmp_path) as own,
    ):
        assert await visit(client) == "1 None"
        async with gateway.host():
            assert await asyncio.gather(visit(client), visit(client)) == ["1 1"] * 2
            assert (await own.call("visit", {"shop": 2}))["content"][0]["text"] == "2 2"


async def test_a_list_that_may_not_be_kept_is_asked_for_once_a_request(gateway, write, tmp_path):
    async with (
        gateway.host(ttl_ms=0),
        over_stdio("wrap", write(FILE), "--url", gateway.url, mode=MODERN) as client,
        connected(HostSpec(url=gateway.url), tmp_path) as own,
    ):
        await visit(client)
        gateway.seen.clear()
        await visit(client)
        await own.call("visit", {"shop": 2})
        assert [seen["mcp-method"] for seen in gateway.seen] == ["tools/list", "tools/call"] * 2


async def test_a_status_is_told_and_not_kept(gateway, write, tmp_path):
    command, log = ["wrap", write(FILE), "--url", gateway.url], tmp_path / "log"
    async with gateway.host(), over_stdio(*command, mode=MODERN, log=log) as client:
        for gateway.status in (401, 404, 405, 429, 503):
            told = f"the host answered HTTP {gateway.status}"
            assert told in (await failure(visit(client))).message
            assert told in log.read_text()
            with pytest.raises(SourceFailure, match=told):
                async with connected(HostSpec(url=gateway.url), tmp_path):
                    pass
        gateway.status = None
        assert await visit(client) == "1 1"
        gateway.seen.clear()
        for call in range(3):
            await visit(client, meta={"claudecode/toolUseId": f"toolu_{call}"})
        assert [headers["mcp-method"] for headers in gateway.seen] == ["tools/call"] * 3


@pytest.mark.more
async def test_an_unanswered_notification_or_leaving_does_not_keep_us(gateway):
    def ignores(scope):
        posts = [headers for headers in gateway.seen if "content-length" in headers]
        return scope["method"] == "DELETE" or (scope["method"] == "POST" and len(posts) == 2)

    gateway.ignores = ignores
    async with (
        gateway.host(),
        Client(http_transport(HostSpec(url=gateway.url)), mode=LEGACY) as client,
    ):
        assert await visit(client, 1) == "1 None"


async def test_headers_need_no_listing_by_the_client(gateway, write):
    command = ["wrap", write("sources: {}"), "--url", gateway.url]
    async with gateway.host(), over_stdio(*command, mode=MODERN) as client:
        assert await visit(client, 7) == "7 7"
        meta = {"io.modelcontextprotocol/protocolVersion": MODERN}
        send = client.session._dispatcher.send_raw_request
        await failure(send("tasks/get", {"taskId": "t1", "_meta": meta}))
        assert gateway.seen[-1]["mcp-name"] == "t1"


async def test_attach_rewrites_headers_and_shows_a_form_without_sessions(gateway, write):
    async with gateway.host(write(FILE), stateless_http=True):
        async with Client(gateway.url, mode=MODERN) as client:
            await client.list_tools()
            assert await visit(client) == "1 1"
        async with Client(gateway.url, mode=LEGACY, extensions=[advertise(APPS)]) as client:
            assert "form_page" in [tool.name for tool in (await client.list_tools()).tools]
            opened = await client.call_tool("form", {"ref": "tool:visit"})
    assert opened.structured_content["ref"] == "tool:visit"
    assert "North" in opened.content[0].text and "cannot show" not in opened.content[0].text
