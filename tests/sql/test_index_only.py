"""Databases without a dialect: DuckDB, and Firebird for any other URL of SQLAlchemy."""

import asyncio
from contextlib import suppress

import duckdb
import pytest
from sqlalchemy import NullPool, create_engine, make_url

from mcp_typeahead import Caller, Completer, ConfigError, RequestError
from mcp_typeahead.completion.copies.refresher import IndexRefresher
from mcp_typeahead.concurrency.deadline import NEVER
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.changes import pending
from support.backends import INDEX_ONLY, run_as_owner
from support.internals import build_indexes
from support.product import eventually, over_stdio, typeahead

on_both = pytest.mark.parametrize("database", INDEX_ONLY, indirect=True)
SHOP = """
CREATE TABLE land (code char(5) NOT NULL PRIMARY KEY, name varchar(50));
CREATE TABLE town (id integer NOT NULL PRIMARY KEY, name varchar(50), code char(5) REFERENCES land (code),
    founded date, area numeric(5, 2), gone integer, updated_at timestamp);
CREATE TABLE tour (id integer NOT NULL PRIMARY KEY, name varchar(50));
CREATE TABLE tour_town (tour_id integer REFERENCES tour (id), town_id integer REFERENCES town (id));
INSERT INTO land VALUES ('PL', 'Poland');
INSERT INTO town VALUES (1, 'Łódź', 'PL', '1423-07-29', 7.5, NULL, '2026-01-01 12:00:00');
INSERT INTO town VALUES (2, 'a :b 5%', 'PL', '1900-01-01', 1, NULL, '2026-01-01 12:00:00');
INSERT INTO tour VALUES (9, 'Mills');
INSERT INTO tour_town VALUES (9, 1)
"""
FILE = """
databases: {{d: "{url}"}}
sources:
  town:
    table: town
    where: gone IS NULL AND name <> 'x :y'
    value: id
    title: name
    description: [founded, area]
    rank: founded
    depends_on: {{land: code, tour: {{column: tour_id, via: tour_town}}, area: area}}
    index: {index}
    timeout: 20s
  name: {{query: "SELECT name FROM town WHERE name <> ':z';", index: true}}
prompts:
  p: {{arguments: {{land: , tour: , area: , town: {{source: town, strict: true}}, name: name}}, template: x}}
tools:
  towns:
    arguments: {{ids: {{multiple: true}}}}
    query: SELECT name, founded FROM town WHERE id IN (:ids) AND name <> ':c 1%' ORDER BY id
"""


def adding(number, name):
    return f"INSERT INTO town (id, name, updated_at) VALUES ({number}, '{name}', '2026-01-02 00:00:0{number}')"


@on_both
async def test_rows_reach_the_index_and_the_database_confirms_them(database, write):
    url = database(SHOP)
    async with Completer.from_file(write(FILE.format(url=url, index="true"))) as completer:
        assert (await completer.complete("p", "town")).values == ["2", "1"]
        for parents in ({"land": "PL", "tour": "9"}, {"area": "7.5"}):
            found = await completer.complete("p", "town", "", parents)
            assert list(found.items) == [("1", "Łódź", "1423-07-29 7.50")]
        assert (await completer.complete("p", "name", "a :")).values == ["a :b 5%"]
        await run_as_owner(
            url, f"{adding(3, 'New')}; DELETE FROM town WHERE id = 2"
        )  # we hold no lock
        assert await completer.resolve("p", {"town": "3"}) == {"town": "3"}
        refused = [{"town": text} for text in ("2", "x", "A :b 5%")]
        for typed in (*refused, {"town": "3", "land": "PL"}):
            with pytest.raises(RequestError) as refusal:
                await completer.resolve("p", typed)
            assert "2 (a :b" not in str(refusal.value)


@on_both
async def test_rows_are_read_by_value_title_and_alias(database, write):
    url = database(SHOP + "; INSERT INTO town (id, name, gone) VALUES (3, 'Gone', 1)")
    file = write(f"""
        databases: {{d: "{url}"}}
        sources:
          town: {{table: town, where: gone IS NULL, value: id, title: [name, code], index: true,
            aliases: [founded, name], depends_on: {{tour: {{column: tour_id, via: tour_town}}}}}}
        prompts: {{p: {{arguments: {{tour: , town: town}}}}}}""")
    async with Project(load_config(file), builds_indexes=False) as project:

        async def named(values, names=()):
            rows = await project.sources["town"].origin.rows_named(values, names, NEVER)
            return sorted((row.value, row.title, *row.parents) for row in rows)

        lodz, other = ("1", "Łódź PL", "9"), ("2", "a :b 5% PL", None)
        assert await named(["1", "x", "3", "02", "9" * 15, "9" * 25, "9" * 400]) == [lodz]
        assert await named(["2"], ["Łódź PL"]) == [lodz, other]
        assert await named([], ["1900-01-01", "łódź", "Łódź DE", "Gone", "long " * 50]) == [other]
        assert await named(["x"]) == await named([]) == []


@on_both
async def test_changed_rows_are_followed(database, write):
    url = database(SHOP + ";" + adding(4, "Older"))
    await build_indexes(file := write(FILE.format(url=url, index="{changed: updated_at}")))
    await run_as_owner(url, f"{adding(3, 'New')}; UPDATE town SET gone = 1 WHERE id = 2")
    async with Completer.from_file(file) as completer:

        async def towns():
            return (await completer.complete("p", "town")).values

        await eventually(towns, ["1", "3", "4"])


@pytest.mark.parametrize("database", ["duckdb"], indirect=True)
async def test_no_tenant_is_served_from_an_index_that_fell_behind(database, write, monkeypatch):
    url = database("CREATE TABLE t AS SELECT range AS value, 'a' AS tenant, 1 AS n FROM range(300)")
    file = write(f"""
        databases: {{d: "{url}"}}
        sources: {{s: {{table: t, value: value, depends_on: {{claim_t: tenant}}, index: {{changed: n, key: value}}}}}}
        prompts: {{p: {{arguments: {{a: s}}}}}}""")
    await build_indexes(file)
    await run_as_owner(url, "UPDATE t SET tenant = 'b', n = 2")
    monkeypatch.setattr(pending, "MAX_PENDING_ROWS", 50)
    monkeypatch.setattr(IndexRefresher, "rebuild", lambda *_, **__: asyncio.Event().wait())
    async with Completer.from_file(file) as completer:
        assert (await completer.complete("p", "a", caller=Caller(claims={"t": "a"}))).values == []


@on_both
async def test_a_tools_query_and_the_commands(database, write, tmp_path):
    url = database(SHOP)
    async with over_stdio("serve", write(FILE.format(url=url, index="true"))) as client:
        found = await client.call_tool("towns", {"ids": [1, 5]})
        assert found.structured_content == {"rows": [{"name": "Łódź", "founded": "1423-07-29"}]}
    typeahead("init", url, "--smart", "-o", draft := tmp_path / "draft.yaml")
    assert "changed: updated_at" in draft.read_text()
    checked = typeahead("check", draft).stdout
    assert f"Errors: 0. Warnings: {int(database.kind == 'firebird')}." in checked
    assert ("read-only account" in checked) == (database.kind == "firebird")
    asked = ["find_town_by_tour", "town", "lodz", "--with", "tour=mills"]
    assert "1 (Łódź)" in typeahead("complete", draft, *asked).stdout
    assert "answers no keystrokes" in typeahead("advise", draft).stdout
    misspelt = write(FILE.format(url=url, index="true").replace("title: name", "title: nme"))
    assert 'did you mean "name"' in typeahead("check", misspelt, status=1).stdout
    with pytest.raises(ConfigError, match="cannot answer live; add `index: true`"):
        Completer.from_file(write(FILE.format(url=url, index="false")))


@pytest.mark.parametrize("database", ["duckdb"], indirect=True)
async def test_duckdb_stops_at_the_deadline_and_waits_for_a_writer(database, write):
    url = database(SHOP)
    slow = "  slow: {query: 'SELECT count(*) FROM range(100000000000) WHERE range % 7 = 1', timeout: 200ms}"
    await build_indexes(file := write(FILE.format(url=url, index="true") + slow))
    async with over_stdio("serve", file) as client:
        assert "took too long" in (await client.call_tool("slow")).content[0].text
        assert (await client.call_tool("towns", {"ids": ["x"]})).structured_content == {"rows": []}
        await eventually(lambda: can_write(url))
    with duckdb.connect(make_url(url).database):
        assert "lock" in typeahead("index", "build", file, status=1).stderr
        assert typeahead("complete", file, "p", "town", "lodz").stdout.startswith("1  Łódź")


def can_write(url):
    with suppress(duckdb.IOException), duckdb.connect(make_url(url).database):
        return True
    return False


@pytest.mark.parametrize("database", ["firebird"], indirect=True)
async def test_nothing_is_committed(database, write):
    url = database(SHOP)
    procedure = "CREATE PROCEDURE sneaky RETURNS (n integer) AS BEGIN DELETE FROM tour_town; n = 1; SUSPEND; END"
    with create_engine(url, poolclass=NullPool).begin() as connection:
        connection.exec_driver_sql(procedure)
    file = write(FILE.format(url=url, index="true") + "  sneaky: {query: SELECT n FROM sneaky}")
    async with over_stdio("serve", file) as client:
        assert (await client.call_tool("sneaky")).structured_content == {"rows": [{"n": 1}]}
    with create_engine(url, poolclass=NullPool).connect() as connection:
        assert connection.exec_driver_sql("SELECT count(*) FROM tour_town").scalar() == 1
