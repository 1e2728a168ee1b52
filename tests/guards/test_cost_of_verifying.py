"""What it costs that the origin decides: statements for a database, and calls for a loader."""

import pytest

from mcp_typeahead.origins.sql.live.mysql.session import MysqlSession
from mcp_typeahead.origins.sql.live.postgresql.session import PostgresqlSession
from mcp_typeahead.origins.sql.live.sqlite import SqliteSession
from mcp_typeahead.origins.sql.reading.duckdb_file import DuckDbFile
from mcp_typeahead.search.versions import version_of
from support.crm import Crm
from support.product import complete, eventually, over_stdio, values

CUSTOMERS = {10: ("north", "Heron"), 11: ("north", "Ibis"), 12: ("south", "Jackal")}


@pytest.fixture
def statements(monkeypatch):
    """Every statement that is sent to a database."""
    sent = []

    def record(kind, method):
        send = getattr(kind, method)
        monkeypatch.setattr(kind, method, lambda *a: sent.append(a[1]) or send(*a))

    for session in (SqliteSession, PostgresqlSession, MysqlSession):
        record(session, "fetch")
    record(DuckDbFile, "reading")
    return sent


@pytest.mark.parametrize("database", ["sqlite", "postgresql", "mariadb", "duckdb"], indirect=True)
async def test_one_statement_for_a_guarded_page_and_one_for_each_parent(
    database, tmp_path, statements
):
    crm = Crm(database, tmp_path, "index", CUSTOMERS)
    async with crm.serving() as (north, _):

        async def cost(*keystroke):
            assert await values(north.client, "p", *keystroke)  # the first also learns the columns
            statements.clear()
            await complete(north.client, "p", *keystroke)
            return len(statements)

        await crm.move(11, "south")  # or a database that is one file would not be asked at all
        assert await cost("unguarded_order", "o") == 0
        assert await cost("customer", "") == await cost("customer", "her") == 1
        for child in ("order", "indexed_order"):
            for parent in ("c10", "heron"):
                assert await cost(child, "o", {"customer": parent}) == 2
            # Under all of the caller's customers. DuckDB is asked apart whether their ids repeat.
            assert await cost(child, "o") <= (3 if database.kind == "duckdb" else 2)


@pytest.mark.parametrize("database", ["sqlite", "duckdb"], indirect=True)
async def test_a_database_file_that_has_not_changed_is_not_asked(database, tmp_path, statements):
    crm = Crm(database, tmp_path, "index", CUSTOMERS)
    await eventually(lambda: version_of(next(tmp_path.glob("data.*"))) is not None)
    async with crm.serving() as (north, _):
        statements.clear()
        assert await north.offered() == ["c10", "c11"]
        assert await north.offered("indexed_order", customer="ibis") == ["o11"]
        assert [each for each in statements if "customers" in str(each)] == []


@pytest.fixture
def branches(write, tmp_path):
    """Makes a server whose loader reads `branches.txt`, and adds a mark to `calls.txt`."""
    write(
        f"""
        from pathlib import Path
        def branches():
            with open({str(tmp_path / "calls.txt")!r}, "a") as calls:
                calls.write("x")
            return Path({str(tmp_path / "branches.txt")!r}).read_text().split()
        """,
        "git.py",
    )
    write("main wip-a", "branches.txt")
    text = """
        sources: {branch: {loader: "git:branches", KEYS}}
        prompts: {p: {arguments: {branch: branch}, template: x}}
        tools: {checkout: {arguments: {branch: branch}, template: "{{ branch }}"}}
    """
    return lambda keys="": over_stdio("serve", write(text.replace("KEYS", keys)))


async def checkout(client, branch):
    return (await client.call_tool("checkout", {"branch": branch})).content[0].text


async def test_a_loader_is_called_again_before_a_value_is_rewritten_or_refused(
    branches, write, tmp_path
):
    async with branches() as client:
        assert await values(client, "p", "branch", "w") == ["wip-a"]
        assert await checkout(client, "wip-a") == "wip-a"
        assert (tmp_path / "calls.txt").read_text() == "x"
        write("main wip-a WIP-A", "branches.txt")
        assert await checkout(client, "WIP-A") == "WIP-A"
        write("main wip-a WIP-A fix-2", "branches.txt")
        assert await checkout(client, "fix-2") == "fix-2"
        assert "is not a value" in await checkout(client, "fix-3")
        assert (tmp_path / "calls.txt").read_text() == "xxxx"  # once for each of those three


async def test_a_loader_with_refresh_off_is_called_once(branches, tmp_path):
    async with branches("refresh: off") as client:
        assert await checkout(client, "WIP-A") == "wip-a"
        assert "is not a value" in await checkout(client, "fix-2")
    assert (tmp_path / "calls.txt").read_text() == "x"
