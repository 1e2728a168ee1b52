"""`changed` on PostgreSQL: how soon a change is found, and what following costs."""

import asyncio
import itertools
import random
import subprocess
import threading
import time
from collections import deque
from contextlib import contextmanager

import asyncpg
import psutil
from tests.support.postgres import Cluster

from . import data, meilisearch
from .clients import STOCK, TYPEAHEAD, serving
from .race import SPEED, median_and_p99, print_table, race, speed
from .smart import mixed_typing

RATE = 100  # changes a second
WATCH_EVERY = 10
PENDING = 10_000
_RENAME = "UPDATE cities SET name = {}, updated_at = now() WHERE {}"


def fresh(options):
    size, count = options.main_size, data.SIZES[options.main_size]
    with Cluster("max_parallel_workers_per_gather=0", "autovacuum=off") as cluster:
        name = data.postgres_database(cluster, size)
        cluster.sql(
            """ALTER TABLE cities ADD id serial PRIMARY KEY, ADD updated_at timestamptz
            DEFAULT now() - interval '30 days' - random() * interval '1000 days'""",
            name,
        )
        index = {"changed": "updated_at", "refresh": "365d"}
        file = data.project(cluster.folder, "fresh", cluster.url(name), match="smart", index=index)
        advice = subprocess.check_output([*TYPEAHEAD, "advise", file], text=True)
        cluster.sql(f"{advice}\nVACUUM ANALYZE", name)
        subprocess.run([*TYPEAHEAD, "index", "build", file], check=True, stdout=subprocess.DEVNULL)
        with serving({"we": file}) as contenders, _renaming(cluster.url(name, "owner")) as rename:
            we = contenders["we"]
            idle = _share_of_a_core(we, options.seconds)
            delays = {"typeahead": _delays(we, rename, count, options.seconds)}
            more = min(PENDING - RATE * options.seconds, count // 2)
            every = f"id % {count // max(more, 1)} = 1"
            cluster.sql(_RENAME.format("name || ' Nova'", every), name)
            _delays(we, rename, count, 1)  # until those have arrived
            with _changing(rename, count):
                records = race(contenders, mixed_typing(options.names))
            memory = we.megabytes()
    if meilisearch.is_installed() and size != "10M":
        rows, settings = data.rows(size), meilisearch.WITH_TYPOS
        with meilisearch.serving(options, f"changing-{size}", rows, settings) as search:
            put = meilisearch.Client(search.port).put
            delays["(c) Meilisearch"] = _delays(search, put, count, options.seconds)
            search.wait()
    print_table(
        f"From a change to a hit, {size}, {RATE} changes a second",
        ["Server", "Changes watched", "Median s", "p99 s"],
        *([label, len(s), *median_and_p99(s)] for label, s in delays.items()),
    )
    print_table(
        f"Smart, with {PENDING:,} changes pending and more arriving",
        [*SPEED, "Serving MB", "Idle, % of a core"],
        [*speed(records["we"], records[STOCK]), memory, 100 * idle],
    )


def _share_of_a_core(server, seconds):
    server(data.Keystroke("a", None))
    time.sleep(2)
    process = psutil.Process(server.pid)
    before = sum(process.cpu_times()[:2])
    time.sleep(seconds)
    return (sum(process.cpu_times()[:2]) - before) / seconds


@contextmanager
def _renaming(url):
    loop = asyncio.new_event_loop()
    connection = loop.run_until_complete(asyncpg.connect(url))
    statement = _RENAME.format("$2", "id = $1")
    yield lambda number, name: loop.run_until_complete(connection.execute(statement, number, name))
    loop.run_until_complete(connection.close())


@contextmanager
def _changing(rename, count):
    """Yields a queue that gets some of the new names, each with the time of its change."""
    watched, stop, chance = deque(), threading.Event(), random.Random()

    def change():
        started = time.monotonic()
        for at in itertools.count():
            if stop.wait(started + at / RATE - time.monotonic()):
                return
            name = f"{chance.choice(data.cities())[0]} {chance.randrange(10**11, 10**12)}"
            rename(chance.randrange(1, count), name)
            if at % WATCH_EVERY == 0:
                watched.append((name, time.monotonic()))

    writer = threading.Thread(target=change)
    writer.start()
    try:
        yield watched
    finally:
        stop.set()
        writer.join()


def _delays(search, rename, count, seconds):
    """Changes are found in their order, so only the oldest one is looked for."""
    delays = []
    with _changing(rename, count) as watched:
        end = time.monotonic() + seconds
        while not watched or watched[0][1] < end:
            if (
                watched
                and watched[0][0] in search(data.Keystroke(watched[0][0][-12:], None))[1]["values"]
            ):
                delays.append(time.monotonic() - watched.popleft()[1])
            else:
                assert time.monotonic() < end + 600, "a change was not found"
                time.sleep(0.02)
    return delays
