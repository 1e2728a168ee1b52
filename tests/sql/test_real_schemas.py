"""`inherit`, `via` and keys, on the shapes that real databases have."""

import json

import pytest

from mcp_typeahead import Completer, ConfigError, RequestError, SourceError
from support.internals import build_indexes
from support.product import numbers, sqlite, typeahead

RENTALS = """
CREATE TABLE country (id integer PRIMARY KEY, name text);
CREATE TABLE city (id integer PRIMARY KEY, name text, country_id integer REFERENCES country (id));
CREATE TABLE address (id integer PRIMARY KEY, street text, city_id integer REFERENCES city (id));
CREATE TABLE store (id integer PRIMARY KEY, address_id integer REFERENCES address (id));
CREATE TABLE route (id integer, a integer REFERENCES city (id), b integer REFERENCES city (id));
INSERT INTO country VALUES (1, 'Canada'), (2, 'Italy'), (3, 'Chad');
INSERT INTO city VALUES (10, 'Halifax', 1), (11, 'Oshawa', 1), (20, 'Rome', 2);
INSERT INTO address VALUES (100, 'Elm St', 10), (101, 'Oak St', 11), (200, 'Via Appia', 20), (300, 'Nowhere', NULL);
INSERT INTO store VALUES (7, 101), (8, 200);
"""
FILE = """
databases: {{d: "{url}"}}
sources:
  country: {{table: country, value: id, title: name}}
  city: {{table: city, value: id, title: name, depends_on: {{country: country_id}}}}
  address: {{value: id, {address}}}
prompts:
  p:
    arguments: {{country: {{source: country, multiple: true}}, city: city, address: {{source: address, strict: true}}}}
    template: x
"""
INHERITS = "table: address, depends_on: {city: {column: city_id, missing: inherit}}"


def checked(file, status=0):
    found = json.loads(typeahead("check", file, "--json", status=status).stdout)
    return [each["message"] for each in found["errors"] + found["warnings"]]


@pytest.mark.parametrize(
    "address",
    [
        INHERITS,
        "query: 'SELECT id FROM address WHERE city_id IN (:city)', depends_on: {city: {missing: inherit}}",
    ],
)
async def test_a_blank_city_stands_for_the_countrys_cities(database, write, address):
    async with Completer.from_file(write(FILE.format(url=database(RENTALS), address=address))) as c:
        for country, found in {
            "canada": 2,
            "Canada, ita": 2,
            "Canada, italy": 3,
            "chad": 0,
        }.items():
            assert (await c.complete("p", "address", "", {"country": country})).total == found
        assert await c.resolve("p", {"country": "Italy", "address": "200"})
        with pytest.raises(RequestError, match="but not under country"):
            await c.resolve("p", {"country": "Canada", "address": "200"})


@pytest.mark.parametrize("index", ["false", "true"])
async def test_via_follows_keys_in_both_directions(database, write, index):
    file = write(f"""
        databases: {{d: "{database(RENTALS)}"}}
        sources:
          store: {{table: store, value: id, index: {index}, depends_on: {{c: {{column: country_id, via: [address, city]}}}}}}
          city: {{table: city, value: name, index: {index}, depends_on: {{s: {{column: id, via: [address, store]}}}}}}
        prompts: {{p: {{arguments: {{c: , store: store, s: , city: city}}}}}}
    """)
    await build_indexes(file)
    async with Completer.from_file(file) as completer:
        assert (await completer.complete("p", "store", "", {"c": "1"})).values == ["7"]
        assert (await completer.complete("p", "city", "", {"s": "8"})).values == ["Rome"]
        assert (await completer.complete("p", "city", "", {"s": "x"})).values == []
        assert (await completer.complete("p", "city", "")).total == 3


async def test_a_join_with_no_key_or_two_is_an_error(database, write):
    file = write(f"""
        databases: {{d: "{database(RENTALS)}"}}
        sources:
          none: {{table: country, value: id, depends_on: {{x: {{column: id, via: store}}}}}}
          two: {{table: city, value: id, depends_on: {{x: {{column: id, via: route}}}}}}
          good: {{table: country, value: name}}
        prompts: {{p: {{arguments: {{x: , none: none, two: two, good: good}}, template: x}}}}
    """)
    none, two = checked(file, status=1)
    assert "no foreign key leads between country and store" in none
    assert "2 foreign keys lead" in two and "write a `query`" in two
    async with Completer.from_file(file) as completer:
        with pytest.raises(SourceError):
            await completer.complete("p", "two", "", {"x": "1"})
        assert (await completer.complete("p", "good", "i")).values == ["Italy"]


def test_the_commands_understand_inherit(database, write):
    url = database(RENTALS)
    file = write(FILE.format(url=url, address=INHERITS))
    assert checked(file) == []
    assert "inherits through city" in typeahead("graph", file).stdout
    explained = typeahead("explain", file, "p", "address", "--with", "country=canada,italy").stdout
    assert "city = any of city under country = '1' or '2'" in explained
    assert "Answer: 3 of 3" in explained


async def test_only_a_subquery_inherits_any_number_of_values(write, tmp_path):
    sqlite(
        tmp_path / "many.db",
        f"""CREATE TABLE city AS {numbers(100_001)} SELECT n AS id, 'x' AS name, 1 AS country_id FROM numbers;
        CREATE TABLE country AS SELECT 1 AS id, 'Big' AS name; CREATE TABLE address AS SELECT 5 AS id, 9 AS city_id""",
    )
    listed = INHERITS.replace("table: address", "values: [{id: 5, city_id: 9}]")
    text = FILE.replace("title: name", "title: name, timeout: 30s")
    file = write(text.format(url="sqlite:///many.db", address=f"timeout: 30s, {INHERITS}"))
    async with Completer.from_file(file) as completer:
        assert (await completer.complete("p", "address", "", {"country": "1"})).values == ["5"]
    async with Completer.from_file(
        write(text.format(url="sqlite:///many.db", address=listed))
    ) as c:
        with pytest.raises(RequestError, match="more than 100,000 values"):
            await c.complete("p", "address", "", {"country": "1"})


def test_inherit_needs_a_parent_with_rows(write):
    with pytest.raises(ConfigError, match="needs a source with rows"):
        Completer.from_file(
            write("""
                sources: {s: {values: [{value: a, c: b}], depends_on: {x: {column: c, missing: inherit}}}}
                prompts: {p: {arguments: {x: , s: s}}}
            """)
        )


@pytest.mark.parametrize("index", ["false", "true"])
@pytest.mark.parametrize(
    ("dialect", "types", "key", "cell", "found"),
    [
        ("sqlite", ("text COLLATE NOCASE", "text"), "ZRH", "zrh", True),
        ("sqlite", ("text COLLATE NOCASE",) * 2, "ZRH", "Zrh", True),
        ("sqlite", ("text COLLATE NOCASE",) * 2, "É", "é", False),
        ("sqlite", ("text", "text"), "ZRH", "zrh", False),
        ("sqlite", ("integer", "real"), "7", "7.0", True),
        ("sqlite", ("text", "text"), "7.50", "7.5", False),
        ("postgresql", ("citext", "citext"), "ZÜR", "zür", True),
        ("postgresql", ("numeric(4, 2)", "numeric"), "7.50", "7.5", True),
        ("postgresql", ("text", "text"), "ZRH", "zrh", False),
    ],
)
async def test_a_parent_is_compared_as_its_key_is(
    request, write, tmp_path, dialect, types, key, cell, found, index
):
    script = f"""CREATE TABLE up (k {types[0]} PRIMARY KEY, g text); INSERT INTO up VALUES ('{key}', 'g'), ('1', 'g');
        CREATE TABLE down (name text, k {types[1]}); INSERT INTO down VALUES ('row', '{cell}');"""
    if dialect == "sqlite":
        url = f"sqlite:///{sqlite(tmp_path / 'keys.db', script)}"
    else:
        postgres = request.getfixturevalue("postgres")
        url = postgres.url(postgres.create(f"CREATE EXTENSION citext; {script}"))
    file = write(f"""
        databases: {{d: "{url}"}}
        sources:
          up: {{table: up, value: k, depends_on: {{g: g}}}}
          down: {{table: down, value: name, index: {index}, depends_on: {{up: {{column: k, missing: inherit}}}}}}
        prompts: {{p: {{arguments: {{g: , up: {{source: up, multiple: true}}, down: down}}, template: x}}}}
    """)
    await build_indexes(file)
    async with Completer.from_file(file) as completer:
        for context in [{"up": key}, {"up": f"1,{key}"}, {"g": "g"}]:
            assert (await completer.complete("p", "down", "", context)).total == found, context
    if index == "false":
        assert len(checked(file)) == (not found)


async def test_a_files_cells_are_forgiven_and_the_rest_are_counted(write):
    write("name,office\nA,zrh\nB,ＺＲＨ\nC,ZRH\nD,Ber\nE,ber\nF,Paris\nG,Paris\nH,\n", "rooms.csv")
    file = write("""
        sources:
          office: {values: [ZRH, BER, ber]}
          room: {file: rooms.csv, value: name, depends_on: {office: office}}
        prompts: {p: {arguments: {office: office, room: room}, template: x}}
    """)
    async with Completer.from_file(file) as completer:
        for office, rooms in {"ZRH": "ABC", "BER": "", "ber": "E"}.items():
            found = await completer.complete("p", "room", "", {"office": office})
            assert found.values == list(rooms)
    [warning] = checked(file)
    assert "reaches 3 of its rows" in warning and '"Paris", "Ber"' in warning
