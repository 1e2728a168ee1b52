"""What the default costs on live PostgreSQL, against `match: prefix`: the database, and the server."""

import asyncio
import itertools
import subprocess
import time
from collections import Counter
from contextlib import nullcontext, suppress

import asyncpg
import httpx2
import psutil
from tests.support import tokens
from tests.support.postgres import Cluster
from tests.support.programs import free_port, listening
from tests.support.writes import writing

from . import data
from .clients import REVISION, TYPEAHEAD, completion_params, on_stdio, request
from .keystrokes import mixed_typing
from .race import median_and_p99, print_table
from .targets import report

# Each has a database role of its own, named after it.
_MATCHES = {"smart": None, "prefix": "prefix"}
_STATISTICS = [
    "shared_preload_libraries=pg_stat_statements",
    "pg_stat_statements.track_planning=on",
    "max_parallel_workers_per_gather=0",
]
# BEGIN, SET and ROLLBACK count as time, but not as statements.
_WORK = """
    SELECT coalesce(sum(calls) FILTER (WHERE is_query AND NOT is_copy), 0)::int AS statements,
        coalesce(sum(ms) FILTER (WHERE NOT is_copy), 0) AS keystroke_ms,
        coalesce(sum(ms) FILTER (WHERE is_copy), 0) AS copy_ms
    FROM (SELECT calls, total_plan_time + total_exec_time AS ms, query ~* 'select' AS is_query,
            query LIKE '%typeahead_copy%' AS is_copy
        FROM pg_stat_statements WHERE userid = $1::text::regrole) AS statements"""
_IS_AT_WORK = "SELECT count(*) > 0 FROM pg_stat_activity WHERE usename = $1 AND state <> 'idle'"
_KEYSTROKES_A_SECOND = 4


def live(options):
    rows = list(itertools.islice(data.rows(options.data, options.small_size), 45_000))
    names = max(2, options.names // 3)
    typings = {
        "as written": [data.letter_by_letter(name, None, name, None) for name, *_ in rows[:names]],
        "mixed typing": mixed_typing(names, rows),
    }
    with Cluster(*_STATISTICS) as cluster:
        database = _advised_cities(cluster, options.data, rows)
        cluster.sql("CREATE EXTENSION pg_stat_statements", database)
        smart, prefix = (_project(cluster, database, options.data, role) for role in _MATCHES)
        with (
            on_stdio(*TYPEAHEAD, "serve", smart) as ours,
            on_stdio(*TYPEAHEAD, "serve", prefix) as theirs,
        ):
            servers = {"smart": ours, "prefix": theirs}
            _warm_up(servers, rows)
            results = asyncio.run(_in_each_setting(cluster, database, servers, typings))
    lines, figures = [], []
    for label, (counts, ours, theirs, cancelled) in results.items():
        in_all = ours["keystroke_ms"] + ours["copy_ms"]
        ratio = in_all / theirs["keystroke_ms"]
        line = [label, len(counts), max(counts), sum(counts) / len(counts), ours["keystroke_ms"]]
        lines.append([*line, ours["copy_ms"], theirs["keystroke_ms"], ratio, cancelled])
        figures.append(["Live, most statements of a keystroke", max(counts), label])
        figures.append(["Live, database time ÷ prefix", ratio, label])
    heads = ["Typing", "Keystrokes", "Most statements", "Mean statements", "Keystrokes, ms"]
    heads += ["Copies, ms", "prefix, ms", "Both ÷ prefix", "Cancelled, so not timed"]
    print_table(f"Database work, {len(rows):,} advised PostgreSQL rows", heads, *lines)
    report("A live keystroke", *figures)


def _advised_cities(cluster, folder, rows):
    lines = "".join(f"{n}\t{name}\t{rank}\n" for n, (name, _, rank) in enumerate(rows, 1))
    database = cluster.create(
        "CREATE TABLE cities (id bigint PRIMARY KEY, name text, population integer);\n"
        f"COPY cities FROM stdin;\n{lines}\\.\n"
        + "".join(f"CREATE ROLE {role} LOGIN IN ROLE reader;" for role in _MATCHES)
    )
    file = _project(cluster, database, folder, "smart")
    advice = subprocess.check_output([*TYPEAHEAD, "advise", file], text=True)
    cluster.sql(f"{advice}\nVACUUM ANALYZE cities;", database)
    return database


def _project(cluster, database, folder, role, **keys):
    keys = {"value": "id", "title": "name", "depends_on": None, "match": _MATCHES[role], **keys}
    return data.project(folder, f"live-{role}", cluster.url(database, role), **keys)


def _warm_up(servers, rows):
    """Until the default has its copy, which alone can mend a slip."""
    name = next(name for name, *_ in rows if len(name) > 9 and name.isalpha())
    slip = data.Keystroke(f"{name[:4]}q{name[5:]}", None)
    deadline = time.monotonic() + 60
    while not servers["smart"](slip)[1]["values"]:
        assert time.monotonic() < deadline, f"{slip.text} never found {name}"
        time.sleep(0.1)
    for server in servers.values():
        for keystroke in data.letter_by_letter(name, None, name, None):
            server(keystroke)


async def _in_each_setting(cluster, database, servers, typings):
    watcher, writer = [await asyncpg.connect(cluster.url(database, "owner")) for _ in range(2)]

    def write(turn):
        change = "UPDATE cities SET population = population + 1 WHERE id = $1"
        return writer.execute(change, 1 + turn * 7919 % 5000)

    def cancellations():
        return (cluster.folder / "log").read_text().count("canceling statement")

    results = {}
    for is_busy, (typing, names) in itertools.product([False, True], typings.items()):
        before = cancellations()
        async with writing(write, per_second=5) if is_busy else nullcontext():
            measured = await _measured(watcher, servers, names)
        label = f"{typing}, {'5 writes a second' if is_busy else 'quiet'}"
        results[label] = (*measured, cancellations() - before)
    await watcher.close()
    await writer.close()
    return results


async def _measured(watcher, servers, names):
    """The statements of each default keystroke, and all the work of the default and of prefix."""

    async def work_of(role):
        # A statement is recorded when its transaction ends, which can be after the answer.
        while await watcher.fetchval(_IS_AT_WORK, role):
            await asyncio.sleep(0.001)
        return Counter(dict(await watcher.fetchrow(_WORK, role)))

    await watcher.execute("SELECT pg_stat_statements_reset()")
    work = {role: Counter() for role in servers}
    counts = {role: [] for role in servers}
    for name, (role, server) in itertools.product(names, servers.items()):
        for keystroke in name:
            await asyncio.to_thread(server, keystroke)
            before, work[role] = work[role], await work_of(role)
            counts[role].append(work[role]["statements"] - before["statements"])
    assert min(counts["prefix"]) >= 1, "pg_stat_statements has missed a keystroke"
    return counts["smart"], work["smart"], work["prefix"]


def callers(options):
    """Each caller types one key. A view gives all of them the same rows, which each one copies."""
    count, rest = (4, 0.1) if options.main_size == "5k" else (200, 3)
    rows = list(itertools.islice(data.rows(options.data, options.small_size), 40_000))
    keystrokes = [data.Keystroke(row[0][: 1 + at % 4], None) for at, row in enumerate(rows[:count])]
    auth = {"issuer": tokens.ISSUER, "audience": tokens.AUDIENCE, "secret": tokens.SECRET}
    keys = {"table": "owned", "depends_on": {"claim_tenant": "tenant"}, "server": {"auth": auth}}
    results = {}
    with Cluster("max_parallel_workers_per_gather=0") as cluster:
        database = _advised_cities(cluster, options.data, rows)
        cluster.sql(
            f"""CREATE TABLE tenants (tenant text PRIMARY KEY);
            INSERT INTO tenants SELECT 't' || n FROM generate_series(1, {count}) AS n;
            CREATE VIEW owned AS SELECT * FROM tenants, cities; ANALYZE tenants""",
            database,
        )
        for role in _MATCHES:
            file, port = _project(cluster, database, options.data, role, **keys), free_port()
            with listening([*TYPEAHEAD, "serve", file, "--http", port], port) as process:
                server = psutil.Process(process.pid)
                results[role] = asyncio.run(_under_callers(server, port, keystrokes, rest))
    heads = ["match", "Failed keystrokes", "Median ms", "p99 ms", "Peak MB"]
    heads.append(f"CPU after {rest} s, % of a core")
    lines = ([role, *result] for role, result in results.items())
    print_table(f"{count} callers with {len(rows):,} rows each", heads, *lines)
    (failed, _, _, megabytes, _), (prefix_failed, *_) = results.values()
    report(
        "Many callers",
        [
            "Callers, failures beyond prefix's",
            failed - prefix_failed,
            f"{failed} − {prefix_failed}",
        ],
        ["Callers, peak MB", megabytes, ""],
    )


async def _under_callers(server, port, keystrokes, rest):
    """Failures, the median and p99, the peak of memory, and the use of CPU after the rest."""
    samples = []

    async def watch_memory():
        while True:
            with suppress(psutil.NoSuchProcess):  # a child has just ended
                processes = [server, *server.children(recursive=True)]
                samples.append(sum(each.memory_info().rss for each in processes) / 1e6)
            await asyncio.sleep(0.1)

    watcher = asyncio.create_task(watch_memory())
    url = f"http://127.0.0.1:{port}"
    async with httpx2.AsyncClient(base_url=url, timeout=30, trust_env=False) as http:
        typed = await asyncio.gather(*(_type(http, *each) for each in enumerate(keystrokes, 1)))
    await asyncio.sleep(rest)
    cpu = await asyncio.to_thread(server.cpu_percent, rest / 2)
    watcher.cancel()
    failed = sum(not is_answered for is_answered, _ in typed)
    assert failed < len(typed), "no keystroke was answered"
    return [failed, *median_and_p99([ms for _, ms in typed]), max(samples), cpu]


async def _type(http, caller, keystroke):
    """Whether it got values, and its milliseconds. No caller waits for an earlier one."""
    await asyncio.sleep(caller / _KEYSTROKES_A_SECOND)
    headers = {
        "Authorization": f"Bearer {tokens.token(sub=f'user{caller}', tenant=f't{caller}')}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "Mcp-Method": "completion/complete",
        "Mcp-Protocol-Version": REVISION,
    }
    body = request("completion/complete", completion_params(keystroke))
    started = time.perf_counter()
    try:
        reply = (await http.post("/mcp", content=body, headers=headers)).json()
    except httpx2.TransportError:
        reply = {}
    is_answered = "result" in reply and bool(reply["result"]["completion"]["values"])
    return is_answered, 1000 * (time.perf_counter() - started)
