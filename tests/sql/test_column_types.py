"""Cells, files and tables that are valid, but not what one expects."""

import asyncio
import json
import os
import sqlite3
from pathlib import PureWindowsPath

import pytest

from mcp_typeahead import Completer, ConfigError
from mcp_typeahead.authoring.advise.advice import advise
from mcp_typeahead.completion.caller import ANONYMOUS
from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.config.sql.urls import read_only_uri
from mcp_typeahead.origins.sql.live.sqlite import Sqlite
from mcp_typeahead.project.explain import explain
from mcp_typeahead.project.project import Project
from support.internals import build_indexes
from support.product import numbers, sqlite, typeahead


@pytest.fixture
def project(write):
    return lambda url, source, more="": write(f"""
        databases: {{{f'd: "{url}"' if url else ""}}}
        sources: {{s: {{{source}}}}}
        prompts: {{p: {{arguments: {{a: s}}, template: x}}}}
        {more}
    """)


async def values(file, text=""):
    async with Completer.from_file(file) as completer:
        return (await completer.complete("p", "a", text)).values


@pytest.mark.parametrize(
    ("kind", "ranks"),
    [
        ("date", ["infinity", "12000-01-01", "2026-01-01", "0044-03-15 BC", "-infinity"]),
        ("interval", ["362 days", "1 year", "31 days", "1 mon", "-1 day"]),
        ("mood", ["glad", "so", "bad", "awful", "worst"]),
    ],
)
async def test_an_index_ranks_as_postgresql_does(postgres, project, kind, ranks):
    rows = ", ".join(f"('{v}', '{rank}')" for v, rank in zip("edcba", ranks, strict=True))
    name = postgres.create(f"""CREATE TYPE mood AS ENUM ('worst', 'awful', 'bad', 'so', 'glad');
        CREATE TABLE t (value text, r {kind}); INSERT INTO t VALUES {rows}, ('0', NULL)""")
    file = project(postgres.url(name), "table: t, rank: r, index: true")
    await build_indexes(file)
    postgres.sql("DROP TABLE t", name)
    assert await values(file) == list("edcba0")


async def test_a_resource_shows_the_databases_text(postgres, project):
    query = """SELECT date '0044-03-15 BC' AS d, interval '1 mon' AS i, int4range(1, 5) AS r,
        ARRAY[date 'infinity'] AS a, jsonb '[1]' AS j, 2 AS n, date '2026-08-04' AS plain"""
    resources = {
        "x://r": {"query": query},
        "x://t": {"query": query, "template": "{{ rows[0].plain.year }}"},
    }
    file = project(postgres.url("postgres"), "values: [a]", f"resources: {json.dumps(resources)}")
    async with Project(load_config(file)) as opened:
        shown, year = [
            await opened.reader_of(ref).resource_text(Resolved(ref, {}), ANONYMOUS)
            for ref in opened.catalog.visible(ANONYMOUS, RefKind.RESOURCE)
        ]
    texts = {"d": "0044-03-15 BC", "i": "1 mon", "r": "[1,5)", "plain": "2026-08-04"}
    assert json.loads(shown) == [{**texts, "a": ["infinity"], "j": [1], "n": 2}]
    assert year == "2026"


async def test_advised_indexes_serve_titles_and_aliases(postgres, project, monkeypatch):
    monkeypatch.setattr("mcp_typeahead.origins.sql.live_origin.MAX_ROWS", 100)
    name = postgres.create(f"""CREATE TABLE big AS {numbers(10_000)} SELECT n AS id,
        CAST('Town ' || n AS varchar(20)) AS name, 'x' || n AS other, date '2000-01-01' + n AS made FROM numbers""")
    source = (
        "table: big, value: id, title: name, search: other, rank: made, unique: true, timeout: 20s"
    )
    for keys in ("", ", show_title: true"):
        async with Project(load_config(project(postgres.url(name), source + keys))) as opened:
            advice = await advise(opened.config, "d")
            script = [sql for change in advice.changes.values() for sql in change.create]
            await asyncio.to_thread(postgres.sql, ";".join(script + advice.afterwards), name)
            for text in ["town 1234", "x1234", *["1234 (to"] * bool(keys)]:
                ref = opened.catalog.find("p", ANONYMOUS)
                said = []
                await explain(opened, ref, "a", text, {}, ANONYMOUS, said.append)
                assert said[-1].split()[0] == "1234"
                [page] = [s for s in "\n".join(said).split("\n\n") if s.startswith("Page:")]
                assert "Seq Scan" not in page
                assert "BitmapOr" in page


def test_init_passes_over_what_cannot_be_read(postgres, tmp_path):
    name = postgres.create("""CREATE TABLE towns (name text);
        CREATE MATERIALIZED VIEW later AS SELECT name FROM towns WITH NO DATA""")
    said = typeahead("init", postgres.url(name), cwd=tmp_path).stdout
    assert "Sources: 1" in said
    assert "cannot be read: later" in said


def test_init_passes_over_a_view_of_a_dropped_table(tmp_path):
    sqlite(tmp_path / "d.db", "CREATE TABLE towns (name text); CREATE VIEW v AS SELECT * FROM gone")
    assert "cannot be read: v (no such table" in typeahead("init", "d.db", cwd=tmp_path).stdout


async def test_bytes_that_are_no_text_spoil_one_sqlite_cell(project, tmp_path):
    rows = "(CAST(x'5afc72696368' AS text)), (CAST(x'5ac3bcff' AS text)), ('Zug')"
    sqlite(tmp_path / "d.db", f"CREATE TABLE t (value text); INSERT INTO t VALUES {rows}")
    found = await values(project("sqlite:///d.db", "table: t"), "z")
    assert sorted(found) == ["Zug", "Zü\ufffd", "Z\ufffdrich"]


async def test_a_sqlite_file_in_utf16_is_folded(project, tmp_path):
    sqlite(
        tmp_path / "d.db", "PRAGMA encoding = 'UTF-16be'; CREATE TABLE t AS SELECT 'Évry' AS value"
    )
    assert await values(project("sqlite:///d.db", "table: t"), "ev") == ["Évry"]


async def test_an_old_sqlite_works_or_is_named(project, tmp_path, monkeypatch):
    sqlite(tmp_path / "d.db", "CREATE TABLE t AS SELECT 'a' AS value, 'b' AS name")
    file = project("sqlite:///d.db", "table: t, title: name")
    monkeypatch.setattr(Sqlite, "has_materialized", False)
    assert await values(file, "b") == ["a"]
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    with pytest.raises(Exception, match="source failed") as raised:
        await values(file)
    assert "3.30 or later" in str(raised.value.__cause__)


async def test_an_immutable_wal_file_needs_nothing_beside_it(project, tmp_path):
    sqlite(tmp_path / "d.db", "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 'a' AS value")
    assert await values(project("sqlite:///d.db?immutable=1", "table: t")) == ["a"]
    assert not list(tmp_path.glob("d.db-*"))


async def test_a_wal_file_in_a_read_only_folder_names_the_cause(project, tmp_path, monkeypatch):
    sqlite(tmp_path / "d.db", "PRAGMA journal_mode = WAL; CREATE TABLE t AS SELECT 'a' AS value")
    (tmp_path / "d.db-wal").mkdir()  # so that even root cannot make the file
    monkeypatch.setattr(os, "access", lambda _, mode: mode != os.W_OK)
    with pytest.raises(Exception, match="source failed") as raised:
        await values(project("sqlite:///d.db", "table: t"))
    assert "?immutable=1" in str(raised.value.__cause__)


def test_windows_paths_become_uris_without_a_host():
    assert read_only_uri(PureWindowsPath(r"\\nas\a b\d.db")) == "file:////nas/a%20b/d.db?mode=ro"
    assert read_only_uri(PureWindowsPath(r"C:\d.db")) == "file:///C:/d.db?mode=ro"


async def test_stray_quotes_are_named(project, write, caplog):
    source = "file: rows.tsv, value: sku"
    write('sku\tname\nA1\t"Open box\nA2\tCable\nA3\tMonitor\n', "rows.tsv")
    with pytest.raises(ConfigError, match=r"rows.tsv:2: .*`quoting: false`"):
        await values(project("", source))
    write('sku\tname\nA1\t"Open box\nA2\tCable\nA3\tMonitor 27"\n', "rows.tsv")
    assert await values(project("", source)) == ["A1"]
    assert "rows.tsv:2: a quoted cell" in caplog.text and "`quoting: false`" in caplog.text
    plain = project("", "file: rows.tsv, value: name, quoting: false")
    assert await values(plain) == ['"Open box', "Cable", 'Monitor 27"']


async def test_a_quoted_cell_of_a_tsv_file_may_span_lines(project, write):
    write('sku\tname\nA1\t"Open\nbox"\nA2\tCable\n', "rows.tsv")
    assert await values(project("", "file: rows.tsv, value: sku")) == ["A1", "A2"]


async def test_the_wrong_kind_of_file_is_named(project, write, tmp_path):
    write("PK", "data/book.xlsx")
    with pytest.raises(ConfigError, match="is a folder; name one file"):
        await values(project("", "file: data"))
    said = typeahead("init", "book.xlsx", cwd=tmp_path / "data", status=1).stderr
    assert "book.xlsx is damaged" in said
