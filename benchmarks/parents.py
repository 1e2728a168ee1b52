"""Several parents at once, and a claim that is a list, in every mode."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from . import data
from .building import build, project
from .checking import check_parents, check_presence
from .clients import STOCK, serving
from .race import (
    SPEED,
    print_table,
    race,
    share_with_total,
    speed,
)

AT_ONCE = 8
TENANTS = data.TENANTS[:5]


def parents(options):
    database = data.database(options.data, options.main_size)
    _measure(options, database, "Two optional parents", {"kind": "kind"})
    title = f"A claim of {len(TENANTS)} tenants, and an optional parent"
    _measure(options, database, title, {"claim_tenant": "tenant"}, TENANTS)


def _measure(options, database, title, parent, tenants=()):
    keys, name = {"depends_on": {"country": "country", **parent}}, "-".join(parent)
    files = {
        mode: project(options, f"{mode}-{options.main_size}-{name}", database, mode, **keys)
        for mode in options.modes
    }
    with ThreadPoolExecutor(2) as builders:  # these builds are not timed
        list(builders.map(lambda file: build(options, file), files.values()))
    claims = [f"--claim=tenant={tenant}" for tenant in tenants]
    names = _typed_names(database, options.names, tenants)
    # The first letters of different names, which match the most.
    firsts = [name[1] for name in names]
    bursts = [firsts[at : at + AT_ONCE] for at in range(0, len(firsts), AT_ONCE)]
    with serving(files, *claims) as contenders:
        records = race(contenders, names)
        failures = {
            label: sum("result" not in r for burst in bursts for r in client.at_once(burst))
            for label, client in contenders.items()
        }
    print_table(
        f"{title}, {options.main_size}",
        ["Mode", *SPEED, "With total, %", f"Failures in {len(firsts)}, {AT_ONCE} at once"],
        *(
            [mode, *speed(r, records[STOCK]), share_with_total(r), failures[mode]]
            for mode, r in records.items()
        ),
    )
    ours = [record for mode in files for record in records[mode]]
    check_presence(ours)
    check_parents(ours, database, tenants)


def _typed_names(database, count, tenants):
    """With tenants, every other name is under its country. Else: both parents, both, one, other."""
    query = "SELECT name, country, kind, tenant FROM cities ORDER BY rowid"
    names = []
    with closing(sqlite3.connect(database)) as connection:
        for name, country, kind, tenant in connection.execute(query):
            if not tenants:
                choices = [(country, kind), (country, kind), (country, None), (None, kind)]
            elif tenant in tenants:
                choices = [(country, None), (None, None)]
            else:
                continue
            country, kind = choices[len(names) % len(choices)]
            names.append(data.letter_by_letter(name.lower(), country, name, kind))
            if len(names) == count:
                break
    return names
