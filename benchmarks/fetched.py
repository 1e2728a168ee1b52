"""A source behind a host's tool: keystrokes and calls after the first fetch, and many callers."""

import asyncio
import json
import sys
from collections import Counter
from pathlib import Path

import httpx2
import mcp_types as types
import psutil
import uvicorn
from mcp.server import Server
from tests.support.programs import free_port, listening

from mcp_typeahead import Completer

from . import data
from .clients import BASELINE, REVISION, STOCK, TYPEAHEAD, completion_params, on_stdio, request
from .race import SPEED, print_table, race, speed
from .stock import run_stock

_ROWS = 1000
_HOST = [sys.executable, "-m", "benchmarks.fetched"]
_FILE = {
    "sources": {"city": {"tool": "list_cities", "value": "id", "title": "name", "cache": "1h"}},
    "prompts": {"trip": {"arguments": {"city": "city"}}},
    "tools": {"visit": {"arguments": {"city": "city"}}},
}


def fetched(options):
    file, names = options.data / "fetched.yaml", data.typed_names(min(options.names, _ROWS))
    file.write_text(json.dumps(_FILE))
    rows = options.data / "fetched.json"
    rows.write_text(json.dumps([name for name, *_ in data.cities()[: 50 * _ROWS]]))
    with (
        on_stdio(*BASELINE) as stock,
        on_stdio(*TYPEAHEAD, "wrap", file, "--", *_HOST, rows) as wrapped,
    ):

        def fetches(city):
            _, reply = wrapped.call("tools/call", {"name": "visit", "arguments": {"city": city}})
            return int(reply["result"]["content"][0]["text"])

        fetches(0)
        records = race({STOCK: stock, "a `tool` source": wrapped}, names)
        counts = {fetches(city) for city in range(len(names))}
    assert counts == {1}, f"keystrokes and known ids have caused fetches: {counts}"
    speeds = ([label, *speed(each, records[STOCK])] for label, each in records.items())
    print_table(f"Keystrokes on a fetched list of {_ROWS:,} rows", ["Server", *SPEED], *speeds)
    callers = min(1000, 10 * options.names)
    heads = ["Callers", "Rows of each", "MB, with the host"]
    print_table("Fetched lists in memory", heads, [callers, _ROWS, _megabytes(file, rows, callers)])


def _megabytes(file, rows, callers):
    """Each caller types a name with a slip twice, and the second time no list is fetched."""
    port = free_port()
    with (
        listening([*_HOST, rows, file, port], port) as process,
        httpx2.Client(trust_env=False) as http,
    ):

        def post(caller, method, params, **more):
            headers = {
                "Accept": "application/json, text/event-stream",
                "X-Caller": str(caller),
                **more,
            }
            headers |= {
                "Content-Type": "application/json",
                "Mcp-Method": method,
                "Mcp-Protocol-Version": REVISION,
            }
            url = f"http://127.0.0.1:{port}/mcp"
            return http.post(url, content=request(method, params), headers=headers).json()["result"]

        for text in ("sna", "santa mraia"):
            for caller in range(callers):
                post(caller, "completion/complete", completion_params(data.Keystroke(text, None)))
        visit = {"name": "visit", "arguments": {"city": 0}}
        assert post(0, "tools/call", visit, **{"Mcp-Name": "visit"})["content"][0]["text"] == str(
            callers
        )
        return psutil.Process(process.pid).memory_info().rss / 1e6


def _host(names):
    """Each caller has other rows. `visit` answers with the number of lists that were fetched."""
    calls, hints = Counter(), types.ToolAnnotations(read_only_hint=True)

    async def call(ctx, params):
        calls[params.name] += 1
        result = calls["list_cities"]
        if params.name == "list_cities":
            first = 40 * int(ctx.request.headers["x-caller"]) if ctx.request else 0
            result = [{"id": at, "name": names[at]} for at in range(first, first + _ROWS)]
        return types.CallToolResult(
            content=[types.TextContent(type="text", text=json.dumps(result))]
        )

    async def list_tools(ctx, params):
        schema = {"type": "object", "properties": {"city": {"type": "integer"}}}
        tools = [
            types.Tool(name=n, input_schema=schema, annotations=hints)
            for n in ("list_cities", "visit")
        ]
        return types.ListToolsResult(tools=tools)

    async def list_prompts(ctx, params):
        trip = types.Prompt(name="trip", arguments=[types.PromptArgument(name="city")])
        return types.ListPromptsResult(prompts=[trip])

    return Server("host", on_call_tool=call, on_list_tools=list_tools, on_list_prompts=list_prompts)


if __name__ == "__main__":
    server = _host(json.loads(Path(sys.argv[1]).read_text()))
    if sys.argv[2:]:
        Completer.from_file(sys.argv[2]).attach(server)
        app = server.streamable_http_app(stateless_http=True, json_response=True)
        uvicorn.run(app, port=int(sys.argv[3]), log_level="error")
    else:
        asyncio.run(run_stock(server))
