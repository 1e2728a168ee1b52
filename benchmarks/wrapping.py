"""What `wrap` adds to a tool call: one that it checks, and one that it only passes on."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing

from . import data
from .building import build, project
from .clients import BASELINE, TYPEAHEAD, on_stdio
from .race import median, p99, print_table, race, ratios


def wrap(options):
    database = options.data / f"advised-{options.main_size}.db"
    if not database.exists():
        shutil.copy(data.database(options.data, options.main_size), database)
    file = project(options, f"wrap-{options.main_size}", database, "smart")
    document = json.loads(file.read_text())
    document["sources"]["country"] = {"values": sorted(data.continents())}
    document["tools"] = {"checked": {"arguments": {"country": "country", "city": "city"}}}
    file.write_text(json.dumps(document))
    with closing(sqlite3.connect(database)) as connection:  # it confirms each value
        connection.executescript(subprocess.check_output([*TYPEAHEAD, "advise", file], text=True))
    build(options, file)
    # Each city once, so that no answer comes from a cache.
    cities = data.cities()[: min(10 * options.names, data.SIZES[options.main_size])]
    calls = [data.Keystroke(name, country.lower(), name) for name, country, _ in cities]

    def calling(client, tool):
        return lambda k: client.call(
            "tools/call", {"name": tool, "arguments": {"country": k.country, "city": k.text}}
        )

    with (
        on_stdio(*BASELINE, "fixed") as bare,
        on_stdio(*TYPEAHEAD, "wrap", file, "--", *BASELINE, "fixed") as wrapped,
    ):
        contenders = {
            "unwrapped": calling(bare, "checked"),
            "wrapped, not named in the file": calling(wrapped, "other"),
            "wrapped, two checked arguments": calling(wrapped, "checked"),
        }
        records = race(contenders, [calls[at : at + 10] for at in range(0, len(calls), 10)])
    for keystroke, _, answer in (record for each in records.values() for record in each):
        assert answer["result"]["content"][0]["text"] == keystroke.city, answer
    print_table(
        f"Wrap, {options.main_size}",
        ["A tool call", "Median ms", "p99 ms", "Median ÷ unwrapped"],
        *(
            [label, median(r), p99(r), ratios(r, records["unwrapped"])[0]]
            for label, r in records.items()
        ),
    )
