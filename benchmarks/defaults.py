"""Live SQL with no `match` key: on a small real table, and on a large one."""

import random
import sqlite3
import subprocess
from contextlib import closing

from tests.support.postgres import Cluster

from . import data
from .clients import STOCK, TYPEAHEAD, serving
from .keystrokes import mixed_typing
from .race import SPEED, median, p99, print_table, race, ratios, speed


def chinook(options):
    if not options.chinook:
        return
    with closing(sqlite3.connect(options.chinook)) as connection:
        tracks = connection.execute("SELECT Name, NULL, 0 FROM Track").fetchall()
    random.Random(1).shuffle(tracks)
    keys = {"table": "Track", "value": "TrackId", "title": "Name", "rank": None, "depends_on": None}
    file = data.project(options.data, "chinook-live", f"sqlite:///{options.chinook}", **keys)
    with serving({"typeahead": file}) as contenders:
        records = race(contenders, mixed_typing(options.names, tracks))
    rows = ([label, len(r), *speed(r, records[STOCK])] for label, r in records.items())
    print_table("Live with defaults, Chinook's tracks", ["Server", "Keystrokes", *SPEED], *rows)


def million(options):
    """The default against `match: prefix`, on PostgreSQL with the indexes that `advise` prints."""
    size, count = ("5k", 20_000) if options.main_size == "5k" else ("235k", 1_000_000)
    with Cluster("max_parallel_workers_per_gather=0") as cluster:
        name = data.postgres_database(cluster, options.data, size)
        cluster.sql(_GROWING.format(count=count), name)
        files = {
            label: data.project(options.data, f"million-{label}", cluster.url(name), match=match)
            for label, match in [("prefix", "prefix"), ("default", None)]
        }
        advice = subprocess.check_output([*TYPEAHEAD, "advise", files["default"]], text=True)
        cluster.sql(f"{advice}\nVACUUM ANALYZE cities;", name)
        with serving(files) as contenders:
            records = race(contenders, data.typed_names(max(2, options.names // 5)))
    rows = []
    for case, has_parent in [("under a country", True), ("no parent", False)]:
        ours, prefix = (
            [record for record in records[label] if bool(record[0].country) == has_parent]
            for label in ("default", "prefix")
        )
        rows.append([case, median(ours), p99(ours), median(prefix), *ratios(ours, prefix)])
    heads = ["Keystrokes", "Median ms", "p99 ms", "prefix, median ms"]
    heads += ["Median ÷ prefix", "p99 ÷ prefix"]
    print_table(f"Live with defaults, {count:,} advised PostgreSQL rows", heads, *rows)


# The real cities, and then the same names with another city's first word after them.
_GROWING = """
    INSERT INTO cities
    WITH numbered AS (SELECT *, row_number() OVER () - 1 AS n FROM cities),
        size AS (SELECT count(*) AS total FROM cities)
    SELECT one.name || ' ' || split_part(other.name, ' ', 1), one.country, other.population
    FROM size, generate_series(total, {count} - 1) AS i, numbered AS one, numbered AS other
    WHERE one.n = i % total AND other.n = (i * 7919 + i / total) % total;"""
