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
from tests.support.postgres import Cluster

from . import data, meilisearch
from .clients import STOCK, TYPEAHEAD, serving
from .keystrokes import against_no_work, mixed_typing
from .race import median_and_p99, print_table, race
from .targets import report

RATE = 100  # changes a second
WATCH_EVERY = 10
POLL = 1  # seconds, which is our default
PENDING = 10_000
_RENAME = "UPDATE cities SET name = {}, updated_at = now() WHERE {}"


def pending(options):
    size, count = options.small_size, data.SIZES[options.small_size]
    with _following(options, size) as (contenders, sql, rename):
        changed = min(PENDING, count // 2)
        sql(_RENAME.format("name || ' Nova'", f"id % {count // changed} = 0"))
        _delays(contenders["we"], rename, count, 2 * POLL)  # until those have arrived
        with _changing(rename, count):
            records = race(contenders, mixed_typing(options.names))
    figures = against_no_work(f"Changes pending, {size}", records["we"], records[STOCK])
    report(f"With {changed:,} changes pending and more arriving", *figures)


def fresh(options):
    size, count = options.small_size, data.SIZES[options.small_size]
    with _following(options, size) as (contenders, _, rename):
        delays = {"typeahead": _delays(contenders["we"], rename, count, options.seconds)}
    if meilisearch.is_installed():
        with meilisearch.of_ids(options, size, "changing") as search:
            rename = _once_a_poll(meilisearch.Client(search.port).rename)
            delays["Meilisearch"] = _delays(search, rename, count, options.seconds, "ids")
            search.wait()
    print_table(
        f"From a change to a hit, {size}, {RATE} changes a second",
        ["Server", "Changes watched", "Median s", "p99 s"],
        *([label, len(s), *median_and_p99(s)] for label, s in delays.items()),
    )


@contextmanager
def _following(options, size):
    """Yields the clients, a way to run SQL, and a way to rename one row."""
    with Cluster("max_parallel_workers_per_gather=0", "autovacuum=off") as cluster:
        name = data.postgres_database(cluster, options.data, size)
        cluster.sql(
            """ALTER TABLE cities ADD id serial PRIMARY KEY, ADD updated_at timestamptz
            DEFAULT now() - interval '30 days' - random() * interval '1000 days'""",
            name,
        )
        index = {"changed": "updated_at", "refresh": "365d"}
        file = data.project(
            cluster.folder, "fresh", cluster.url(name), value="id", title="name", index=index
        )
        advice = subprocess.check_output([*TYPEAHEAD, "advise", file], text=True)
        cluster.sql(f"{advice}\nVACUUM ANALYZE", name)
        subprocess.run([*TYPEAHEAD, "index", "build", file], check=True, stdout=subprocess.DEVNULL)
        with serving({"we": file}) as contenders, _renaming(cluster.url(name, "owner")) as rename:
            contenders["we"](data.Keystroke("a", None))
            yield contenders, lambda statement: cluster.sql(statement, name), rename


def _once_a_poll(send):
    """Meilisearch's manual advises batches, so changes wait for the next poll, as ours do."""
    batch, due = {}, time.monotonic() + POLL

    def rename(number, name):
        nonlocal due
        batch[number] = name
        if time.monotonic() >= due:
            send(batch)
            batch.clear()
            due += POLL

    return rename


@contextmanager
def _renaming(url):
    loop = asyncio.new_event_loop()
    connection = loop.run_until_complete(asyncpg.connect(url))
    statement = _RENAME.format("$2", "id = $1")
    yield lambda number, name: loop.run_until_complete(connection.execute(statement, number, name))
    loop.run_until_complete(connection.close())


@contextmanager
def _changing(rename, count):
    """Yields a queue that gets some of the changes: the id, the new name's last word, and the time."""
    watched, stop, chance = deque(), threading.Event(), random.Random()
    numbers = chance.sample(range(1, min(count, len(data.cities()))), count // 2)

    def change():
        started = time.monotonic()
        # A row is renamed once, as a second change could hide the one that is watched.
        for at, number in enumerate(itertools.cycle(numbers)):
            if stop.wait(started + at / RATE - time.monotonic()):
                return
            name = f"{chance.choice(data.cities())[0]} {chance.randrange(10**11, 10**12)}"
            rename(number, name)
            if at % WATCH_EVERY == 0:
                watched.append((number, name[-12:], time.monotonic()))

    writer = threading.Thread(target=change)
    writer.start()
    try:
        yield watched
    finally:
        stop.set()
        writer.join()


def _delays(search, rename, count, seconds, ids="values"):
    """Changes are found in their order, so only the oldest one is looked for."""

    def is_found(number, word, _):
        return number in map(int, search(data.Keystroke(word, None))[1][ids])

    delays = []
    with _changing(rename, count) as watched:
        end = time.monotonic() + seconds
        while not watched or watched[0][-1] < end:
            if watched and is_found(*watched[0]):
                delays.append(time.monotonic() - watched.popleft()[-1])
            else:
                assert time.monotonic() < end + 600, "a change was not found"
                time.sleep(0.02)
    return delays
