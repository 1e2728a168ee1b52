"""Blank middle parents, lists of parents, join tables and folders."""

import json
import random
from contextlib import ExitStack
from dataclasses import replace

from tests.support.postgres import Cluster
from tests.support.sql_text import literal

from . import data
from .building import build
from .checking import check_presence
from .clients import TYPEAHEAD, on_stdio, serving
from .race import SPEED, median, print_table, race, ratios, speed

CITY = {"table": "cities", "value": "name", "rank": "population"}
INHERITING = {"depends_on": {"country": {"column": "country", "missing": "inherit"}}}


def sets(options):
    countries = [{"value": code, "on": on} for code, on in data.continents().items()]
    url, rows = f"sqlite:///{data.database(options.data, options.main_size)}", []
    chance, names = random.Random(5), {"continent, blank country": [], "ten countries": []}
    for name, country, _ in data.cities()[: options.names]:
        typed = data.letter_by_letter(name.lower(), None, name)
        ten = ", ".join([country, *chance.sample(sorted(data.continents()), 9)])
        names["ten countries"].append([replace(k, country=ten) for k in typed])
        continent = data.continents()[country]
        names["continent, blank country"].append([replace(k, continent=continent) for k in typed])
    for mode in (mode for mode in options.modes if mode in ("prefix", "smart")):
        sources = {
            "continent": {"values": sorted(set(data.continents().values()))},
            "country": {"values": countries, "depends_on": {"continent": "on"}},
            "city": CITY | INHERITING | {"match": mode, "index": {"refresh": "365d"}},
        }
        file = _project(options, f"sets-{mode}-{options.main_size}", url, sources)
        build(options, file)
        with serving({"we": file}) as contenders:
            for case, typed in names.items():
                theirs, ours = race(contenders, typed).values()
                check_presence(ours)
                rows.append([mode, case, *speed(ours, theirs)])
    print_table(f"Parents as sets, {options.main_size}", ["Mode", "Parents", *SPEED], *rows)


def joins(options):
    size, rows = options.sizes[0], []
    cities = list(data.rows(size))
    script = _joined_tables(cities)

    def fill(connection):
        connection.executescript(script)

    names = [
        [replace(k, continent=data.continents()[country], kind=data.KINDS[at % 20]) for k in typed]
        for at, (name, country, _) in enumerate(cities[: max(2, options.names // 10)])
        for typed in [data.letter_by_letter(name.lower(), None, None)]
    ]
    with Cluster("max_parallel_workers_per_gather=0") as cluster:
        for label, url in {
            "SQLite": f"sqlite:///{data.made_once(options.data / f'joins-{size}.db', fill)}",
            "PostgreSQL": cluster.url(cluster.create(script)),
        }.items():
            for key, (declared, join) in _JOINS.items():
                by_hand = {"query": f"SELECT name, population FROM cities JOIN {join}"}
                with ExitStack() as running:
                    contenders = {}
                    for way, city in {key: CITY | declared, "hand": CITY | by_hand}.items():
                        city = {k: v for k, v in city.items() if way == key or k != "table"}
                        file = _project(options, f"joins-{way}", url, _live_sources(city))
                        contenders[way] = running.enter_context(on_stdio(*TYPEAHEAD, "serve", file))
                    ours, theirs = race(contenders, names).values()
                assert [answer for *_, answer in ours] == [answer for *_, answer in theirs]
                rows.append([label, key, median(ours), median(theirs), ratios(ours, theirs)[0]])
    heads = ["Database", "Key", "Median ms", "As a query, ms", "Ratio"]
    print_table(f"Live joins, {size}", heads, *rows)


def folder(options):
    """The directory that is typed in has 100 files, alone or among 1,000 such directories."""
    contenders, names = {}, [data.letter_by_letter("d7/file42.md", None, None)] * options.names
    with ExitStack() as running:
        for count in (1, 1000):
            root = options.data / f"folder-{count}"
            for number in range(7, 7 + count) if not root.exists() else ():
                (root / f"d{number}").mkdir(parents=True)
                for at in range(100):
                    (root / f"d{number}/file{at}.md").touch()
            file = _project(options, root.name, None, {"city": {"folder": root.name}})
            contenders[100 * count] = running.enter_context(on_stdio(*TYPEAHEAD, "serve", file))
        few, many = race(contenders, [name[3:] for name in names]).values()
    assert [a for *_, a in few] == [a for *_, a in many] and few[-1][2]["values"]
    heads = ["100 files, median ms", "100,000 files", "Ratio"]
    print_table("A folder", heads, [median(few), median(many), ratios(many, few)[0]])


_JOINS = {
    "inherit": (INHERITING, "countries ON code = country WHERE continent = :continent"),
    "via": (
        {"depends_on": {"kind": {"column": "kind", "via": "kinds"}}},
        "kinds ON city = id WHERE kind = :kind",
    ),
}


def _live_sources(city):
    country = {"table": "countries", "value": "code", "depends_on": {"continent": "continent"}}
    city = city | {"match": "prefix", "timeout": "10s", "count_timeout": "10s"}
    return {"country": country | {"match": "prefix"}, "city": city}


def _joined_tables(cities):
    rows = (f"({n}, {literal(name)}, '{c}', {p})" for n, (name, c, p) in enumerate(cities))
    countries = (f"('{code}', '{on}')" for code, on in data.continents().items())
    return f"""
        CREATE TABLE countries (code text PRIMARY KEY, continent text);
        CREATE TABLE cities (id integer PRIMARY KEY, name text, country text, population integer);
        CREATE TABLE kinds (kind text, city integer REFERENCES cities, PRIMARY KEY (kind, city));
        INSERT INTO countries VALUES {", ".join(countries)};
        INSERT INTO cities VALUES {", ".join(rows)};
        INSERT INTO kinds SELECT 'k' || id % 20, id FROM cities;
        CREATE INDEX cities_by_country ON cities (country); ANALYZE;"""


def _project(options, name, url, sources):
    arguments = {
        n: {"source": sources.get(n) and n} for n in ("continent", "country", "kind", "city")
    }
    arguments["country"]["multiple"] = True
    document = {
        "server": {"index_dir": "index"},
        "databases": {"main": url} if url else {},
        "sources": sources,
        "prompts": {"trip": {"arguments": arguments, "template": "{{ city }}"}},
    }
    file = options.data / f"{name}.yaml"
    file.write_text(json.dumps(document))
    return file
