"""What `wrap` adds: to a start, and to a tool call with one argument that the database verifies."""

import json
import statistics
import sys
import time

from . import data
from .building import indexed_ids
from .clients import BASELINE, TYPEAHEAD, on_stdio
from .race import median, race
from .targets import report

_QUICK_HOST = """
import json, sys
tools = [{"name": "visit", "inputSchema": {"type": "object", "properties": {"city": {}}}}]
for request in map(json.loads, sys.stdin):
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": {"tools": tools}}), flush=True)
"""


def wrap(options):
    size = options.main_size
    file = indexed_ids(options, size)
    tools = {"visit": {"arguments": {"city": {"source": "city", "bind": {"country": None}}}}}
    file.write_text(json.dumps(json.loads(file.read_text()) | {"tools": tools}))
    ids = range(1, min(10 * options.names, data.SIZES[size]) + 1)
    calls = [data.Keystroke("", None, id=number) for number in ids]

    def calling(client):
        return lambda k: client.call("tools/call", {"name": "visit", "arguments": {"city": k.id}})

    with (
        on_stdio(*BASELINE) as bare,
        on_stdio(*TYPEAHEAD, "wrap", file, "--", *BASELINE) as wrapped,
    ):
        contenders = {"wrapped": calling(wrapped), "unwrapped": calling(bare)}
        records = race(contenders, [calls[at : at + 10] for at in range(0, len(calls), 10)])
        _, invented = contenders["wrapped"](data.Keystroke("", None, id=10**9))
    assert invented["result"]["isError"], invented
    for call, _, answer in records["wrapped"]:
        assert answer["result"]["content"][0]["text"] == str(call.id), answer
    ours, theirs = map(median, records.values())
    work = f"Wrapped call, {size}, median ÷ unwrapped"
    report("Wrap", [work, ours / theirs, f"{ours:.2f} ms ÷ {theirs:.2f} ms"])


def wrap_start(options):
    """To the first `tools/list`, in front of a host that starts at once."""
    file = options.data / "wrap-start.yaml"
    source = {"tool": "cities", "value": "id", "title": "name"}
    rules = {"sources": {"city": source}, "tools": {"*": {"arguments": {"city": "city"}}}}
    file.write_text(json.dumps({"server": {"watch": True, "journal": "wrap.jsonl"}, **rules}))
    wrapped = [*TYPEAHEAD, "wrap", file, "--", sys.executable, "-IS", "-c", _QUICK_HOST]
    runs = [[_first_list(each) for each in (wrapped, BASELINE)] for _ in range(options.starts)]
    ours, theirs = (statistics.median(run[at][0] for run in runs) for at in (0, 1))
    report(
        "Starting wrap",
        ["Wrap, start ÷ no work", ours / theirs, f"{ours:.2f} s ÷ {theirs:.2f} s"],
        ["Wrap, MB", runs[-1][0][1], f"no work takes {runs[-1][1][1]:.0f}"],
    )


def _first_list(command):
    started = time.perf_counter()
    with on_stdio(*command) as client:
        _, listed = client.call("tools/list", {})
        assert listed["result"]["tools"][0]["name"] == "visit", listed
        return time.perf_counter() - started, client.megabytes()
