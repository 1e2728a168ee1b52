"""Seeded graphs of sources, of every kind and with tenants, compared with brute force."""

import csv
import json
import random
from dataclasses import dataclass, field

import pytest

from mcp_typeahead import Caller, Completer, RequestError
from support.backends import LIVE, MYSQL, run_as_owner
from support.internals import build_indexes
from support.writes import writing

TABLES = 5
ROWS = 14


@dataclass
class Link:
    missing: str | None
    via: bool
    cells: dict  # for each of the child's values, the parent values that it has


@dataclass
class Table:
    name: str
    kind: str
    multiple: bool
    tenants: dict | None
    links: dict = field(default_factory=dict)

    @property
    def values(self):
        return [f"{self.name}v{n:02}" for n in range(ROWS)]


def random_graph(chance):
    graph = {}
    for number in range(TABLES):
        kind = chance.choice(["live", "live", "live", "index", "other", "values", "file"])
        table = Table(f"t{number}", kind, chance.random() < 0.4, None)
        if chance.random() < 0.2:
            table.tenants = {value: chance.choice("aabA") for value in table.values}
        earlier = list(graph.values())[-2:]
        for parent in chance.sample(earlier, min(len(earlier), chance.choice([1, 1, 2]))):
            via = kind in ("live", "index", "other") and chance.random() < 0.3
            counts = [0, 1, 2, 3] if via else [0, *[1] * 9]
            cells = {
                v: chance.sample(parent.values[:6], chance.choice(counts)) for v in table.values
            }
            missing = chance.choice(["inherit", "inherit", None, None, "any", "empty"])
            table.links[parent.name] = Link(missing, via, cells)
        graph[table.name] = table
    return graph


def records_of(table):
    direct = {name: link for name, link in table.links.items() if not link.via}
    return [
        {"id": value, "tenant": (table.tenants or {}).get(value, "")}
        | {name: "".join(link.cells[value]) for name, link in direct.items()}
        for value in table.values
    ]


def script_for(graph):
    def insert(name, rows):
        tuples = (", ".join(f"'{cell}'" if cell else "NULL" for cell in row) for row in rows)
        return "".join(f"INSERT INTO {name} VALUES ({cells});" for cells in tuples)

    script = ""
    for name, table in graph.items():
        records = records_of(table)
        others = "".join(f", {column} varchar(20)" for column in list(records[0])[1:])
        script += f"CREATE TABLE {name} (id varchar(20) PRIMARY KEY{others});"
        script += insert(name, [record.values() for record in records])
        script += f"ALTER TABLE {name} ADD COLUMN score integer DEFAULT 0;"
        for parent, link in table.links.items():
            if link.via:
                script += f"""CREATE TABLE {name}_{parent}
                    (child varchar(20), {parent} varchar(20), FOREIGN KEY (child) REFERENCES {name} (id));"""
                pairs = [(value, cell) for value, cells in link.cells.items() for cell in cells]
                script += insert(f"{name}_{parent}", pairs)
    return script


def source_for(table, folder):
    parents = {
        name: {"column": name, "via": [f"{table.name}_{name}"] * link.via}
        | ({"missing": link.missing} if link.missing else {})
        for name, link in table.links.items()
    }
    parents |= {"claim_tenant": "tenant"} if table.tenants else {}
    source = {"value": "id", "unique": True, "depends_on": parents}
    records = records_of(table)
    if table.kind == "values":
        return source | {"values": records}
    if table.kind == "file":
        with (folder / f"{table.name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([records[0], *(record.values() for record in records)])
        return source | {"file": f"{table.name}.csv"}
    source |= {"table": table.name, "rank": "score", "timeout": "30s"}
    source |= {"index": table.kind == "index"}
    return source | {"database": "other" if table.kind == "other" else "main"}


def changing_ranks(url, graph):
    """Of the last row in each table. It stays the lowest, so no answer may change with it."""

    def write(turn):
        changes = (
            f"UPDATE {name} SET score = {-1 - turn} WHERE id = '{table.values[-1]}'"
            for name, table in graph.items()
        )
        return run_as_owner(url, "; ".join(changes))

    return writing(write)


def is_per_caller(graph, name):
    return bool(graph[name].tenants) or any(is_per_caller(graph, p) for p in graph[name].links)


def ancestors(graph, *names):
    return {a for name in names for p in graph[name].links for a in (p, *ancestors(graph, p))}


def offered(graph, name, chosen, tenants, is_check=False):
    """The values that are left, and whether anything has narrowed them."""
    table = graph[name]
    left = {v for v in table.values if not table.tenants or table.tenants[v] in tenants}
    is_narrowed = bool(table.tenants)
    for parent, link in table.links.items():
        wanted = set(chosen.get(parent, ()))
        above, narrows = offered(graph, parent, chosen, tenants, is_check)
        is_key = is_per_caller(graph, parent) and not table.tenants
        direct = ancestors(graph, parent) & table.links.keys()
        further = ancestors(graph, parent) - direct - ancestors(graph, *direct)
        may_inherit = link.missing is None or (is_check and link.missing == "any")
        inherits = may_inherit and not is_key and further & chosen.keys()
        if not wanted and (inherits or link.missing == "inherit"):
            if not narrows:
                continue
            wanted = above
        elif is_key:
            wanted = wanted if wanted <= above else set()
        elif not wanted and link.missing in ("any", None):
            continue
        left, is_narrowed = {v for v in left if wanted.intersection(link.cells[v])}, True
    return left, is_narrowed


async def is_accepted(completer, typed, caller):
    try:
        return await completer.resolve("p", typed, caller=caller) == typed
    except RequestError:
        return False


CASES = [(kind, seed) for kind in LIVE for seed in range(12)]
CASES += [(kind, seed) for kind in MYSQL for seed in range(5)]


@pytest.mark.parametrize(("database", "seed"), CASES, indirect=["database"])
async def test_a_random_graph_gives_what_brute_force_does(database, tmp_path, seed):
    chance = random.Random(seed)
    graph = random_graph(chance)
    url = database(script_for(graph))
    arguments = {n: {"source": n, "strict": True, "multiple": t.multiple} for n, t in graph.items()}
    document = {
        "server": {"index_dir": "index"},
        "databases": {"main": url, "other": url},
        "sources": {name: source_for(table, tmp_path) for name, table in graph.items()},
        "prompts": {"p": {"arguments": arguments}},
    }
    (file := tmp_path / "graph.yaml").write_text(json.dumps(document))
    await build_indexes(file)
    answered = 0
    async with Completer.from_file(file) as completer, changing_ranks(url, graph):
        for _ in range(25):
            tenants, chosen = chance.choice([["a"], ["a"], ["b"], ["a", "b"], []]), {}
            caller = Caller(claims={"tenant": tenants})
            for name, table in graph.items():
                typed = {each: ",".join(values) for each, values in chosen.items()}
                expected = sorted(offered(graph, name, chosen, tenants)[0])
                answer = await completer.complete("p", name, "", typed, caller=caller)
                assert (answer.values, answer.total) == (expected, len(expected)), (name, typed)
                answered += name != "t0" and 0 < len(expected) < ROWS
                if chance.random() < 0.5:
                    choices = chance.choice([expected, expected, []])[:5] or table.values
                    count = min(len(choices), chance.randint(1, 3)) if table.multiple else 1
                    chosen[name] = chance.sample(choices, count)
            typed = {each: ",".join(values) for each, values in chosen.items()}
            fits = all(
                set(v) <= offered(graph, n, chosen, tenants, True)[0] for n, v in chosen.items()
            )
            assert await is_accepted(completer, typed, caller) == fits, typed
    assert answered > 2
