"""Live SQL by prefix against the hand-written handler: on each database, and after `advise`."""

import json
import statistics
import subprocess
import time
from contextlib import nullcontext

from tests.support.distance import Distance
from tests.support.mysql import Server
from tests.support.postgres import Cluster

from . import data
from .checking import Checker
from .clients import BASELINE, TYPEAHEAD, on_stdio
from .race import median, print_table, race


def live(options):
    size, rows = options.sizes[0], []
    names = data.typed_names(max(2, options.names // 5))
    checker = Checker(data.reference(options.data, size))
    with Cluster("max_parallel_workers_per_gather=0") as cluster, Server("mariadb") as mariadb:
        maria = mariadb.url(data.mariadb_database(mariadb, size))
        plain, advised = (data.postgres_database(cluster, size) for _ in range(2))
        sqlite = f"sqlite:///{data.database(options.data, size)}"
        for label, ours, theirs in [
            ("SQLite", sqlite, sqlite),
            ("PostgreSQL", cluster.url(plain), cluster.url(plain)),
            ("PostgreSQL, advised", cluster.url(advised), cluster.url(plain)),
            ("MariaDB", maria, maria),
        ]:
            file = data.project(options.data, "live", ours, match="prefix", timeout="10s")
            if ours != theirs:
                cluster.sql(
                    subprocess.check_output([*TYPEAHEAD, "advise", file], text=True), advised
                )
            with on_stdio(*TYPEAHEAD, "serve", file) as we, on_stdio(*BASELINE, theirs) as they:
                mine, hand_written = race({"we": we, "they": they}, names).values()
            checker.check(mine)
            for case, chosen in _CASES.items():
                a, b = ([record for record in r if chosen(record[0])] for r in (mine, hand_written))
                rows.append([label, case, median(a), median(b), median(a) / median(b)])
    print_table(f"Live, {size}", ["Database", "Keystrokes", "Median ms", "(b) ms", "÷ (b)"], *rows)


def distant(options):
    """PostgreSQL 100 ms away. The table is small, so that the time is the distance's."""
    rows, params = [], {"ref": {"type": "ref/prompt", "name": "trip"}}
    with Cluster() as cluster:
        name = cluster.create("""CREATE TABLE cities AS SELECT 'Town ' || n AS name,
            'C' || n % 5 AS country, n AS population FROM generate_series(1, 2000) AS n""")
        for pooled in (False, True):
            with (
                cluster.behind_pgbouncer() if pooled else nullcontext(cluster.port) as port,
                Distance(port, _ROUND_TRIP) as far,
            ):
                url = f"postgresql://reader@127.0.0.1:{far.port}/{name}?pgbouncer={int(pooled)}"
                file = data.project(options.data, "distant", url, match="prefix")
                document = json.loads(file.read_text())
                document["sources"]["country"] = {
                    "table": "cities",
                    "value": "country",
                    "match": "prefix",
                }
                document["prompts"]["trip"]["arguments"]["country"] = "country"
                file.write_text(json.dumps(document))
                with on_stdio(*TYPEAHEAD, "serve", file) as we:
                    we.call("prompts/list", {})
                    time.sleep(1)  # a person opens the form
                    for case, (text, parents) in _DISTANT_CASES.items():
                        params["argument"] = {"name": "city", "value": text}
                        params["context"] = {"arguments": parents}
                        calls = [we.call("completion/complete", params) for _ in range(7)]
                        assert all(reply["result"]["completion"]["values"] for _, reply in calls)
                        first, *warm = (seconds / _ROUND_TRIP for seconds, _ in calls)
                        way = "PgBouncer" if pooled else "direct"
                        rows.append([way, case, first, statistics.median(warm)])
    print_table("Live, 100 ms away, in round trips", ["Way", "Keystroke", "First", "Warm"], *rows)


_ROUND_TRIP = 0.1
_DISTANT_CASES = {
    "under a live parent": ("town 12", {"country": "C1"}),
    "no parent": ("town 123", {}),
    "under a live parent, with a count": ("t", {"country": "C1"}),
}
_CASES = {
    "all": lambda keystroke: True,
    "under a country": lambda keystroke: keystroke.country,
    "no parent": lambda keystroke: not keystroke.country,
    "no parent, empty text": lambda keystroke: not (keystroke.country or keystroke.text),
}
