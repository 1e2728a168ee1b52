"""What is particular to the files of SQLite and DuckDB."""

import subprocess
import sys
from contextlib import closing

import duckdb
import pytest

from mcp_typeahead import Completer, SourceError
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.changes import follower
from support import index_only
from support.internals import build_indexes
from support.product import eventually, sqlite


async def test_a_key_of_sixteen_bytes_is_refused_with_a_remedy(write, tmp_path):
    sqlite(tmp_path / "d.db", f"CREATE TABLE t AS SELECT x'{'9f' * 16}' AS id, 'Ann' AS name")
    file = write("""
        databases: {d: "sqlite:///d.db"}
        sources:
          raw: {table: t, value: id, where: "name = :up", depends_on: [up]}
          name: {table: t, value: name}
          hex: {query: SELECT lower(hex(id)) AS value FROM t}
        prompts: {p: {arguments: {up: , raw: raw, name: name, hex: hex}}}
    """)
    async with Completer.from_file(file) as completer:
        assert (await completer.complete("p", "name")).values == ["Ann"]
        assert (await completer.complete("p", "hex")).values == ["9f" * 16]
        with pytest.raises(SourceError) as raised:
            await completer.complete("p", "raw", "", {"up": "Ann"})
    assert "lower(hex(" in str(raised.value.__cause__)


async def test_a_poll_opens_duckdb_only_when_changed_and_at_rest(write, tmp_path, monkeypatch):
    url = index_only.create("duckdb", tmp_path, "CREATE TABLE t (value text PRIMARY KEY, n int)")
    file = write(f"""
        databases: {{d: "{url}"}}
        sources: {{s: {{table: t, value: value, index: {{changed: n}}}}}}
    """)
    await build_indexes(file)
    monkeypatch.setattr(follower, "_SECONDS_OF_REST", 0)
    async with Project(load_config(file), builds_indexes=False) as project:
        refresher = project.sources["s"].refresher
        refresher.open_newest()
        following = refresher.polling.follower
        await following.poll()
        with closing(duckdb.connect(tmp_path / "data.duckdb")) as owner:  # now our opens fail
            assert await following.poll()
            monkeypatch.setattr(follower, "_SECONDS_OF_REST", 600)
            owner.execute("INSERT INTO t VALUES ('new', 1)")
            assert not await following.poll()
        monkeypatch.setattr(follower, "_SECONDS_OF_REST", 0)
        await eventually(following.poll, True)
        assert len(following.index.view.every_row()) == 1


def test_no_thread_is_inside_duckdb_at_the_exit(tmp_path):
    url = index_only.create("duckdb", tmp_path, "SELECT 1")
    program = f"""if True:
        import atexit, pathlib, threading, sqlalchemy
        atexit.register(lambda: print(reader.join(5) or reader.is_alive()))
        from mcp_typeahead.origins.sql.reading.duckdb_file import DuckDbFile
        from mcp_typeahead.config.sql.urls import Address, parse_url
        database = DuckDbFile(Address(parse_url({url!r}, pathlib.Path())))
        endless = sqlalchemy.text("SELECT sum(hash(range)) FROM range(1000000000000000)")
        reader = threading.Thread(target=database.read, args=(endless, 1, 1e18), daemon=True)
        reader.start()
        reader.join(0.3)
    """
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
