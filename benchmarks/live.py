"""Live SQL against the hand-written handler: on SQLite, on PostgreSQL, and after `advise`."""

import subprocess

from tests.support.postgres import Cluster

from . import data
from .checking import Checker
from .clients import BASELINE, TYPEAHEAD, on_stdio
from .race import median, print_table, race


def live(options):
    size, rows = options.sizes[0], []
    names = data.typed_names(max(2, options.names // 5))
    checker = Checker(data.reference(options.data, size))
    with Cluster("max_parallel_workers_per_gather=0") as cluster:
        plain, advised = (data.postgres_database(cluster, size) for _ in range(2))
        sqlite = f"sqlite:///{data.database(options.data, size)}"
        for label, ours, theirs in [
            ("SQLite", sqlite, sqlite),
            ("PostgreSQL", cluster.url(plain), cluster.url(plain)),
            ("PostgreSQL, advised", cluster.url(advised), cluster.url(plain)),
        ]:
            file = data.project(options.data, "live", ours, timeout="10s")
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


_CASES = {
    "all": lambda keystroke: True,
    "under a country": lambda keystroke: keystroke.country,
    "no parent": lambda keystroke: not keystroke.country,
    "no parent, empty text": lambda keystroke: not (keystroke.country or keystroke.text),
}
