"""What breaks around a running server, and how it carries on."""

import asyncio
import signal
import sqlite3
from contextlib import AsyncExitStack, closing

import asyncpg
import httpx2
import pytest

from support.postgres import Cluster
from support.product import (
    LEGACY,
    MODERN,
    complete,
    completion_params,
    eventually,
    failure,
    over_http,
    over_stdio,
    sqlite,
    values,
)


def project(write, url, source="query: SELECT 'up' AS value"):
    return write(f"""
        databases: {{d: "{url}"}}
        sources: {{sql: {{{source}}}, static: {{values: [fine]}}}}
        prompts: {{p: {{arguments: {{sql: sql, static: static}}, template: x}}}}
    """)


async def assert_only_sql_fails(client):
    for text in "abc":
        error = await failure(complete(client, "p", "sql", text))
        assert (error.code, error.message[:28]) == (-32603, 'cannot complete "sql" of "p"')
        assert await values(client, "p", "static") == ["fine"]


async def recovers(client):
    await eventually(lambda: values(client, "p", "sql"), ["up"])


@pytest.mark.more
async def test_postgresql_down_restarted_frozen_and_full(write, tmp_path):
    log = tmp_path / "log"
    with Cluster("max_connections=8", "superuser_reserved_connections=0") as cluster:
        cluster.stop()
        async with over_stdio("serve", project(write, cluster.url("postgres")), log=log) as client:
            await assert_only_sql_fails(client)
            assert len(log.read_text().splitlines()) == log.read_text().count("cannot connect") == 1
            cluster.start()
            await recovers(client)
            assert "working again" in log.read_text()

            await asyncio.gather(*(values(client, "p", "sql", text) for text in "abcd"))
            cluster.stop()
            cluster.start()
            assert await values(client, "p", "sql") == ["up"]  # within the one request

            frozen = cluster.processes()
            try:
                for process in frozen:
                    process.send_signal(signal.SIGSTOP)
                await assert_only_sql_fails(client)
            finally:
                for process in frozen:
                    process.send_signal(signal.SIGCONT)
            await recovers(client)

            cluster.stop()
            cluster.start()
            async with AsyncExitStack() as others:
                for _ in range(8):
                    others.push_async_callback(
                        (await asyncpg.connect(cluster.url("postgres"))).close
                    )
                await assert_only_sql_fails(client)
            await recovers(client)
    errors = [line for line in log.read_text().splitlines() if "working again" not in line]
    assert len(errors) == 3, errors
    assert "too many clients" in errors[2]


async def test_a_sqlite_file_that_is_locked_removed_and_replaced(write, tmp_path):
    file, log = (
        sqlite(tmp_path / "d.db", "CREATE TABLE t AS SELECT 'up' AS value"),
        tmp_path / "log",
    )
    async with over_stdio("serve", project(write, "sqlite:///d.db", "table: t"), log=log) as client:
        await recovers(client)
        with closing(sqlite3.connect(file)) as writer:
            writer.execute("BEGIN EXCLUSIVE")
            await assert_only_sql_fails(client)
            waiting = asyncio.create_task(values(client, "p", "sql"))
            await asyncio.sleep(0.2)
        assert await waiting == ["up"]
        assert log.read_text().count("database is locked") == 1
        sqlite(tmp_path / "new.db", "CREATE TABLE t AS SELECT 'new' AS value").replace(file)
        assert await values(client, "p", "sql") == ["new"]
        file.unlink()
        await assert_only_sql_fails(client)
        assert not file.exists()
        sqlite(file, "CREATE TABLE t AS SELECT 'up' AS value")
        await recovers(client)


SLEEPING = "query: SELECT 1 AS value FROM pg_sleep(200), timeout: 200s"


@pytest.mark.parametrize("mode", [LEGACY, MODERN])
@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_a_cancelled_request_leaves_no_query(write, postgres, transport, mode):
    name = postgres.create()
    file = project(write, postgres.url(name), SLEEPING)
    async with AsyncExitStack() as stack:
        connection = (
            over_stdio("serve", file, mode=mode)
            if transport == "stdio"
            else stack.enter_context(over_http(file)).client(mode=mode)
        )
        client = await stack.enter_async_context(connection)
        asking = asyncio.create_task(values(client, "p", "sql"))
        await eventually(lambda: postgres.running(name), 1)
        asking.cancel()
        await eventually(lambda: postgres.running(name), 0)
        assert await values(client, "p", "static") == ["fine"]


@pytest.mark.more
async def test_a_vanished_client_leaves_no_query(write, postgres):
    name = postgres.create()
    file = project(write, postgres.url(name), SLEEPING)
    with over_http(file) as server:
        asking = asyncio.create_task(
            asyncio.to_thread(
                server.post, "completion/complete", completion_params("p", "sql"), timeout=3
            )
        )
        await eventually(lambda: postgres.running(name), 1)
        with pytest.raises(httpx2.ReadTimeout):
            await asking
        await eventually(lambda: postgres.running(name), 0)
    async with over_stdio("serve", file) as client:
        abandoned = asyncio.create_task(values(client, "p", "sql"))
        await eventually(lambda: postgres.running(name), 1)
    await asyncio.gather(abandoned, return_exceptions=True)
    await eventually(lambda: postgres.running(name), 0)
