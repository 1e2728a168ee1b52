"""A copy may be old. What a caller is shown and may use is still theirs at that moment.

`Tenant` checks every reply against the true rows, so each of its calls is an assertion.
"""

import asyncio
import random
import shutil
import sqlite3
from contextlib import closing, nullcontext

import asyncpg
import pytest
import sqlalchemy

from mcp_typeahead.completion import row_source
from mcp_typeahead.concurrency.deadline import NEVER
from mcp_typeahead.origins.sql.live.dialect import Statement
from support import index_only
from support.crm import NAMES, NOON, TENANTS, Crm
from support.internals import build_indexes
from support.product import eventually, numbers

CUSTOMERS = {10 + at: ("north" if at < 7 else "south", name) for at, name in enumerate(NAMES)}
# No change is made to the first. The others are written to while callers ask about the rest.
BYSTANDERS = {27: ("north", "Rook, Ltd."), 28: ("north", "Shrike"), 29: ("south", "Tapir")}
DATABASES = ["sqlite", "postgresql", "mariadb", "duckdb"]
ORIGINS = [
    (database, copy)
    for database in DATABASES
    for copy in ("index", "changed", "cache", "live", "levels", "via")
    if database != "duckdb" or copy not in ("cache", "live")  # it cannot answer live
] + [("sqlite", "file"), ("sqlite", "loader"), ("postgresql", "policy")]

on_every_database = pytest.mark.parametrize("database", DATABASES, indirect=True)
on_every_origin = pytest.mark.parametrize(("database", "copy"), ORIGINS, indirect=["database"])


def on(*databases):
    return pytest.mark.parametrize("database", databases, indirect=True)


@pytest.fixture
def crm_with(database, tmp_path):
    return lambda copy, **keys: Crm(database, tmp_path, copy, CUSTOMERS, **keys)


@on_every_origin
async def test_a_moved_customer_is_gone_at_once_with_the_origin_up_or_down(crm_with, copy):
    crm = crm_with(copy)
    async with crm.serving() as (north, south):
        await north.tries(10, "Heron")  # fills the caches
        assert await north.orders(crm.id(10)) == ["o10"]
        await crm.move(10, "south")
        with crm.down():
            assert "its source failed" in await north.orders(crm.id(10))
            assert await north.offered() is None
        assert "is not a value" in await north.orders(crm.id(10))
        await north.tries(10, "Heron")
        assert await south.orders(crm.id(10)) == ["o10"]


@on_every_origin
async def test_no_series_of_changes_shows_a_row_to_the_wrong_tenant(database, tmp_path, copy):
    await _go_through_changes(Crm(database, tmp_path, copy, CUSTOMERS | BYSTANDERS))


@on("postgresql")
async def test_nor_under_row_security_through_pgbouncer(database, tmp_path, postgres):
    with postgres.behind_pgbouncer(connections=1) as port:
        crm = Crm(database, tmp_path, "policy", CUSTOMERS | BYSTANDERS, pooler_port=port)
        await _go_through_changes(crm, has_outage=False)  # PgBouncer would queue each request


async def _go_through_changes(crm, has_outage=True):
    copy = crm.copy
    chance = random.Random(f"{crm.database.kind} {copy}")
    changes = ["move", "move", "rename", "delete", "create", "create again"]
    chance.shuffle(changes)
    outage = chance.randrange(len(changes)) if has_outage else None
    async with crm.serving() as tenants:
        for step, change in enumerate(changes):
            number = chance.choice([each for each in crm.customers if each not in BYSTANDERS])
            tenant, name = crm.customers[number]
            [other] = set(TENANTS) - {tenant}
            caller = tenants[TENANTS.index(tenant)]
            await caller.offered(text=name)
            await caller.offered("order", customer=crm.id(number))
            stamp = chance.choice([None, f"'{NOON}'"])
            if change == "move":
                await crm.move(number, other, stamp)
            elif change == "rename":
                await crm.put(number, tenant, chance.choice(NAMES), stamp)
            elif change == "create":
                await crm.put(20 + step, tenant, name, stamp)
            else:
                await crm.delete(number)
            if change == "create again":
                await crm.put(number, other, chance.choice(NAMES), stamp)
            if step == outage:
                with crm.down():
                    await caller.tries(number, name)
            async with crm.busy_with(28, 29):
                if step != outage:
                    await caller.tries(number, name)
                await tenants[TENANTS.index(other)].orders(name)
                if copy != "levels":  # which have no titles
                    assert await tenants[0].orders("Rook Ltd") == ["o27"]


@pytest.mark.parametrize("is_pooled", [False, True])
@on("postgresql")
async def test_a_setting_never_outlives_its_request(crm_with, postgres, is_pooled):
    chance = random.Random(is_pooled)
    left_over = "SELECT coalesce(current_setting('app.tenant', true), '')"

    async def on_the_same_connection():
        if is_pooled:  # as another program behind the pooler
            url = f"postgresql://reader@127.0.0.1:{port}/{crm.database.name}"
            other = await asyncpg.connect(url, statement_cache_size=0)
            try:
                return await other.fetchval(left_over)
            finally:
                await other.close()
        ours = crm.served.project.databases["d"]
        [(found,)] = await ours.run_within(lambda s: s.fetch(Statement(left_over)), settings=())
        return found

    with postgres.behind_pgbouncer(connections=1) if is_pooled else nullcontext() as port:
        crm = crm_with("policy", pooler_port=port)
        async with crm.serving() as tenants:
            for step in range(40):
                one, other = chance.sample(tenants, 2)
                request = asyncio.create_task(one.offered() if step % 2 else one.orders("c10"))
                await asyncio.sleep(chance.random() * 0.008)
                request.cancel()
                await asyncio.wait([request])
                if step == 20:
                    with crm.down():
                        pass
                    await eventually(other.offered, [crm.id(n) for n in crm.owned_by(other.name)])
                assert await on_the_same_connection() == ""
                assert await other.offered() == [crm.id(n) for n in crm.owned_by(other.name)]


@on("sqlite")
async def test_a_locked_database_is_waited_for(crm_with, tmp_path):
    crm = crm_with("index", timeout="100ms")
    async with crm.serving() as (north, _):
        await crm.move(10, "south")
        with closing(sqlite3.connect(tmp_path / "data.db")) as writer:
            writer.execute("BEGIN EXCLUSIVE")
            calls = asyncio.gather(north.orders("c10"), north.orders("c11"))
            assert await north.offered() is None  # so the lock has outlasted `timeout`
        moved, kept = await calls
        assert "is not a value" in moved
        assert kept == ["o11"]


@on("postgresql")
async def test_without_the_right_to_select_nothing_is_used(crm_with):
    crm = crm_with("index")
    async with crm.serving() as (north, _):
        await crm.move(10, "south")
        await crm.sql("REVOKE SELECT ON customers FROM reader")
        assert "its source failed" in await north.orders("c10")
        assert await north.offered() is None


@on_every_database
async def test_an_outage_is_logged_and_unguarded_keystrokes_go_on(crm_with, caplog):
    crm = crm_with("index")
    async with crm.serving() as (north, _):
        with crm.down():
            assert "its source failed" in await north.orders("c10")
            assert await north.offered("unguarded_order", "o10") == ["o10"]
    assert 'source "customer"' in caplog.text


@on_every_database
async def test_changes_that_no_poll_sees(crm_with):
    crm = crm_with("changed")
    async with crm.serving() as (north, _):
        await crm.delete(10)
        await crm.move(11, "south", stamp="stamp")
        await crm.move(12, "south", stamp="'2026-01-01 11:00:00'")
        await crm.sql("UPDATE customers SET id = 'c23' WHERE id = 'c13'")
        crm.customers[23] = crm.customers.pop(13)
        await crm.move(23, "south")
        await crm.put(20, "north", "Heron", stamp="'2026-01-01 13:00:00'")
        await eventually(lambda: north.offered(text="c20"), ["c20"])
        # As if its transaction had begun 80 s before the change that the poll has just read.
        await crm.move(14, "south", stamp="'2026-01-01 12:58:40'")
        assert sorted(await north.offered()) == ["c15", "c16", "c20"]
        for number in range(10, 15):
            assert "is not a value" in await north.orders(f"c{number}")
            assert await north.offered("order", customer=f"c{number}") == []


@on_every_database
async def test_a_deleted_via_row_takes_the_customer_away(crm_with):
    crm = crm_with("via")
    async with crm.serving() as (north, _):
        assert "c10" in await north.offered()
        await crm.sql("DELETE FROM access WHERE customer = 'c10'")
        del crm.customers[10]
        await north.tries(10, "Heron")


@on_every_database
async def test_failing_polls_give_no_moved_row_back(crm_with, caplog):
    crm = crm_with("changed")
    async with crm.serving() as (north, _):
        await crm.sql("ALTER TABLE customers RENAME COLUMN stamp TO renamed")
        await eventually(lambda: 'source "customer"' in caplog.text)
        await crm.sql("UPDATE customers SET tenant = 'south' WHERE id = 'c10'")
        del crm.customers[10]
        crm.is_down = True  # an error is a right answer too
        await north.tries(10, "Heron")


@pytest.mark.more
@on("postgresql", "duckdb")  # one can answer live meanwhile, and one cannot
async def test_a_restart_with_25_000_pending_changes(crm_with):
    crm = crm_with("changed", timeout="4s")
    await build_indexes(crm.file)
    rows = "SELECT 'x' || n, 'west', 'West', '2026-01-01 12:10:00' FROM numbers"
    await crm.sql(f"INSERT INTO customers {numbers(25_000)} {rows}")
    await crm.move(10, "south")
    async with crm.serving(builds=False) as (north, _):
        assert "c10" not in await north.offered()
        assert "is not a value" in await north.orders("c10")


@pytest.mark.parametrize("is_large", [False, True])
@on_every_database
async def test_a_name_stands_for_the_row_that_has_it_now(crm_with, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(row_source, "MAX_ROWS", 0)
    crm = crm_with("index")
    async with crm.serving() as (north, _):
        await crm.put(10, "north", "Closed")
        assert "is not a value" in await north.orders("heron")
        await crm.put(11, "north", "Heron")
        assert await north.orders("heron") == await north.orders("Heron") == ["o11"]
        await crm.put(20, "north", "Jackal")
        for text in ("Jackal", "jackal"):
            assert "fits more than one value" in await north.orders(text)


@on("duckdb")
async def test_a_replaced_file_is_not_answered_for_by_a_read_of_the_old_one(crm_with, tmp_path):
    crm, file = crm_with("index", timeout="200ms"), tmp_path / "data.duckdb"
    async with crm.serving() as (north, _):
        new = shutil.copy(file, tmp_path / "new.duckdb")
        index_only.run(f"duckdb:///{new}", "UPDATE customers SET tenant = 'south' WHERE id = 'c10'")
        del crm.customers[10]
        with crm.served.project.databases["d"].reading(sqlalchemy.text("SELECT 1"), NEVER):
            new.replace(file)
            assert await north.offered() is None
        assert "is not a value" in await north.orders("c10")


@on("sqlite")
async def test_a_csv_is_read_again_while_the_yaml_has_a_mistake(crm_with):
    crm = crm_with("file")
    async with crm.serving() as (north, south):
        crm.file.write_text(crm.file.read_text().replace('"template"', '"tempalte"'))
        await eventually(lambda: bool(crm.served.mistakes))
        await crm.move(10, "south")
        await north.tries(10, "Heron")
        await south.tries(10, "Heron")
