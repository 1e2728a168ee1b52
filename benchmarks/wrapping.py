"""What `wrap` adds to a tool call with one argument that the database verifies."""

import json

from . import data
from .building import indexed_ids
from .clients import BASELINE, TYPEAHEAD, on_stdio
from .race import median, race
from .targets import report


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
