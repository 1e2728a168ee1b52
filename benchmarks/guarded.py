"""What a keystroke pays, on PostgreSQL, when the database verifies the rows of an index.

Also what `session` adds to a live keystroke, directly and through PgBouncer.
"""

import json
import subprocess
from contextlib import ExitStack
from functools import partial

from tests.support.distance import Distance
from tests.support.postgres import Cluster

from . import data
from .clients import STOCK, TYPEAHEAD, serving
from .race import SPEED, median, print_table, race, speed

UNGUARDED = "unguarded"
# For each kind of keystroke: its prompt, and the most round trips that it may take.
_KEYSTROKES = {UNGUARDED: ("open", 0), "guarded": ("own", 1), "guarded child": ("child", 2)}
_TENANT, _COUNTRY = "north", "US"


def guarded(options):
    size, names = options.sizes[0], data.typed_names(options.names)
    with Cluster("max_parallel_workers_per_gather=0") as cluster, ExitStack() as running:
        name = data.postgres_database(cluster, options.data, size)
        cluster.sql(
            f"""CREATE TABLE places AS SELECT row_number() OVER () AS id, *,
                CASE WHEN country >= 'J' THEN '{_TENANT}' ELSE 'south' END AS tenant FROM cities;
            CREATE TABLE countries AS SELECT DISTINCT country, tenant FROM places;
            ALTER TABLE places ADD PRIMARY KEY (id); VACUUM ANALYZE;
            CREATE TABLE secured AS SELECT * FROM countries;
            ALTER TABLE secured ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own ON secured USING (tenant = current_setting('app.tenant'))""",
            name,
        )
        # Round trips are counted through a proxy, whose own delay must not be timed.
        proxy = running.enter_context(Distance(cluster.port, 0))
        urls = {"timed": cluster.url(name)}
        urls["counted"] = urls["timed"].replace(f":{cluster.port}/", f":{proxy.port}/")
        files = {label: _project(cluster.folder / f"{label}.yaml", urls[label]) for label in urls}
        for file in files.values():
            subprocess.run([*TYPEAHEAD, "index", "build", file], check=True, capture_output=True)
        servers = running.enter_context(serving(files, f"--claim=tenant={_TENANT}"))
        contenders = {STOCK: servers[STOCK]}
        round_trips = {}
        for label, (prompt, most) in _KEYSTROKES.items():
            contenders[label] = partial(_ask, servers["timed"], prompt)
            round_trips[label] = _round_trips(partial(_ask, servers["counted"], prompt), proxy)
            assert round_trips[label] <= most, f"{label}: {round_trips[label]} round trips"
        records = race(contenders, names)
        pooler = running.enter_context(cluster.behind_pgbouncer())
        ways = [["direct", *_row_security(cluster, name, cluster.port)]]
        ways.append(["PgBouncer", *_row_security(cluster, name, pooler)])
    rows = []
    for label in _KEYSTROKES:
        assert any(answer["values"] for _, _, answer in records[label])
        ratio = median(records[label]) / median(records[UNGUARDED])
        rows.append([label, round_trips[label], *speed(records[label], records[STOCK]), ratio])
    heads = ["Keystroke", "Round trips", *SPEED, "Median ÷ unguarded"]
    print_table(f"Guarded keystrokes on an index, {size}", heads, *rows)
    heads = ["Connection", "With a claim_ parent", "With `session`"]
    print_table("Round trips of a live keystroke under row security", heads, *ways)


def _row_security(cluster, name, port):
    """The round trips for the same rows: filtered by a parent, and by a policy."""
    with Distance(port, 0) as proxy:
        url = cluster.url(name).replace(f":{cluster.port}/", f":{proxy.port}/")
        plain = {"url": url, "pgbouncer": port != cluster.port}
        databases = {
            "parent": plain,
            "policy": plain | {"session": {"app.tenant": ":claim_tenant"}},
        }
        tables = {"parent": {"table": "countries", "depends_on": {"claim_tenant": "tenant"}}}
        tables["policy"] = {"table": "secured"}
        live = {"value": "country", "match": "prefix", "timeout": "10s"}
        document = {
            "databases": databases,
            "sources": {way: {"database": way, **live, **tables[way]} for way in tables},
            "prompts": {
                way: {"arguments": {"city": way}, "template": "{{ city }}"} for way in tables
            },
        }
        file = cluster.folder / "policy.yaml"
        file.write_text(json.dumps(document))
        with serving({"live": file}, f"--claim=tenant={_TENANT}") as servers:
            asks = [partial(_ask, servers["live"], way) for way in tables]
            answers = [ask(data.Keystroke("", None))[1]["values"] for ask in asks]
            by_parent, by_policy = (_round_trips(ask, proxy) for ask in asks)
    assert answers[0] == answers[1] != []
    assert by_policy <= by_parent + 1, f"{by_policy} round trips against {by_parent}"
    return by_parent, by_policy


def _project(file, url):
    index = {"match": "smart", "index": {"refresh": "365d"}, "timeout": "10s"}
    city = {"table": "places", "value": "id", "title": "name", "rank": "population", **index}
    own = {"depends_on": {"claim_tenant": "tenant"}}
    sources = {
        "open": city,
        "own": city | own,
        "country": {"table": "countries", "value": "country", "unique": True, **index, **own},
        "child": city | {"depends_on": {"country": "country"}},
    }
    prompts = {
        prompt: {"arguments": {"country": "country", "city": prompt}, "template": "{{ city }}"}
        for prompt, _ in _KEYSTROKES.values()
    }
    document = {"server": {"index_dir": "index"}, "databases": {"main": url}}
    file.write_text(json.dumps(document | {"sources": sources, "prompts": prompts}))
    return file


def _ask(server, prompt, keystroke):
    params = {
        "ref": {"type": "ref/prompt", "name": prompt},
        "argument": {"name": "city", "value": keystroke.text},
        "context": {"arguments": {"country": _COUNTRY}},
    }
    seconds, response = server.call("completion/complete", params)
    assert "result" in response, (keystroke, response)
    return seconds, response["result"]["completion"]


def _round_trips(ask, proxy):
    """The median, since a connection takes one more the first time that it runs a statement."""
    counts = []
    for _ in range(21):
        before = len(proxy.awaited())
        ask(data.Keystroke("s", None))
        counts.append(len(proxy.awaited()) - before)
    return sorted(counts)[len(counts) // 2]
