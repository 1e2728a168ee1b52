"""What the journal adds to a checked call, and what a report on a long journal takes."""

import json
import time

from mcp_typeahead.observability.journal import Journal

from . import data
from .building import indexed_ids, peak_megabytes
from .clients import BASELINE, TYPEAHEAD, on_stdio
from .race import median, race
from .targets import report as print_figures


def journal(options):
    size = options.main_size
    file = indexed_ids(options, size)
    tools = {"visit": {"arguments": {"city": {"source": "city", "bind": {"country": None}}}}}
    keys = json.loads(file.read_text()) | {"tools": tools}
    file.write_text(json.dumps(keys))
    lines = options.data / "calls.jsonl"
    lines.unlink(missing_ok=True)
    with_journal = file.with_name("with-journal.yaml")
    server = (keys.get("server") or {}) | {"journal": str(lines)}
    with_journal.write_text(json.dumps(keys | {"server": server}))
    ids = range(1, min(10 * options.names, data.SIZES[size]) + 1)
    calls = [data.Keystroke("", None, id=number) for number in ids]

    def calling(client):
        return lambda k: client.call("tools/call", {"name": "visit", "arguments": {"city": k.id}})

    with (
        on_stdio(*TYPEAHEAD, "wrap", with_journal, "--", *BASELINE) as on,
        on_stdio(*TYPEAHEAD, "wrap", file, "--", *BASELINE) as off,
    ):
        batches = [calls[at : at + 10] for at in range(0, len(calls), 10)]
        records = race({"on": calling(on), "off": calling(off)}, batches)
    assert len(lines.read_bytes().splitlines()) >= len(calls)
    ours, theirs = map(median, records.values())
    work = "Checked call, journal on ÷ off"
    print_figures("Journal", [work, ours / theirs, f"{ours:.2f} ms ÷ {theirs:.2f} ms"])


def report(options):
    count = 5000 if options.main_size == "5k" else 1_000_000
    file, lines = options.data / "report.yaml", options.data / "report.jsonl"
    keys = {
        "server": {"journal": lines.name},
        "sources": {"city": {"values": ["Rome"]}},
        "tools": {f"tool{number}": {"arguments": {"city": "city"}} for number in range(20)},
    }
    file.write_text(json.dumps(keys))
    lines.unlink(missing_ok=True)
    writer = Journal(lines)
    for number in range(count):
        writer.append(_line(number))
    writer.close()
    started = time.monotonic()
    megabytes = peak_megabytes([*TYPEAHEAD, "report", file])
    seconds = time.monotonic() - started
    source = f"{lines.stat().st_size / 1e6:.0f} MB, in which all texts differ"
    lines.unlink()
    print_figures(
        "Report",
        [f"Report, {count:,} lines, seconds", seconds, source],
        [f"Report, {count:,} lines, peak MB", megabytes, source],
    )


def _line(number):
    """Of a session's ten calls, we would refuse two. The host takes one; the other is put right."""
    session, step = divmod(number, 10)
    text = f"city number {number}"
    checked = {"name": "city", "source": "city", "sent": text}
    if step < 2:
        checked |= {"verdict": "refused", "offered": [f"{text}a", f"{text}b"]}
    else:
        checked |= {"verdict": "passed", "value": text}
    return {
        "v": 1,
        "time": "2026-01-01T00:00:00.000Z",
        "session": f"{session:016x}",
        "kind": "tool",
        "name": f"tool{session % 20}",
        "watch": True,
        "arguments": [checked],
        "host": "error" if step == 1 else "ok",
    }
