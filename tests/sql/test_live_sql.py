"""What is particular to asking a database on each keystroke."""

import asyncio
import time
from contextlib import suppress

import pytest

from mcp_typeahead import Caller, Completer, RequestError, SourceError
from support.internals import build_indexes
from support.postgres import PASSWORD
from support.product import eventually, numbers, sqlite

PLACES = """
CREATE TABLE places (name text, land text, size integer);
INSERT INTO places VALUES ('Lyon', 'FR', 2), ('Paris', 'FR', 7), ('Rome', 'IT', 7);
"""


@pytest.fixture
def completer(write):
    def load(url, source, database=""):
        return Completer.from_file(
            write(f"""
                databases: {{d: {{url: "{url}", {database}}}}}
                sources: {{s: {{{source}}}, quick: {{query: "SELECT 'ok' AS value", timeout: 20s}}}}
                prompts: {{p: {{arguments: {{v: , a: s, quick: quick}}}}}}
            """)
        )

    return load


async def ask(completer, text="", **parents):
    return (await completer.complete("p", "a", text, parents)).values


async def test_placeholders_are_found_past_strings_comments_and_casts(database, completer):
    query = "SELECT name /* :no */ FROM places WHERE land = :v AND name <> ':nor' -- :this\\n;"
    async with completer(database(PLACES), f'query: "{query}"') as places:
        assert await ask(places, v="FR") == ["Lyon", "Paris"]
        assert await ask(places, v="FR' OR '' = '") == await ask(places) == []


async def test_an_optional_placeholder_is_null_while_unset(database, completer):
    source = "table: places, value: name, where: ':v IS NULL OR size = :v', depends_on: {v: {missing: any}}"
    async with completer(database(PLACES), source) as places:
        assert await ask(places) == ["Lyon", "Paris", "Rome"]
        assert await ask(places, v="7") == ["Paris", "Rome"]
        assert await ask(places, v="7x") == []


async def test_a_missing_parent_can_be_an_error(database, completer):
    source = "table: places, value: name, depends_on: {v: {column: land, missing: error}}"
    async with completer(database(PLACES), source) as places:
        with pytest.raises(RequestError, match='needs "v"'):
            await ask(places)


async def test_a_list_claim_fills_a_placeholder_member_by_member(database, completer):
    source = "query: SELECT name FROM places WHERE size = :claim_size, unique: true"
    async with completer(database(PLACES), source) as places:
        answer = await places.complete("p", "a", caller=Caller(claims={"size": [2, 7, "07", "x"]}))
    assert answer.values == ["Lyon", "Paris", "Rome"]


async def test_names_are_quoted(database, completer):
    url = database("""CREATE TABLE "my ""x"".y" ("order" text, "a:b" integer);
        INSERT INTO "my ""x"".y" VALUES ('low', 1), ('top', 2)""")
    async with completer(url, """table: '"my ""x"".y"', value: order, rank: "a:b" """) as odd:
        assert await ask(odd) == ["top", "low"]


UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.mark.parametrize(
    "how",
    [
        "table: t, depends_on: {v: c}",
        "table: t, where: c = :v",
        "table: t, depends_on: {v: c}, index: true",
    ],
)
@pytest.mark.parametrize(
    ("kind", "fits"), [("integer", "42"), ("date", "2026-08-04"), ("uuid", UUID), ("mood", "glad")]
)
async def test_typed_parents_on_postgresql(postgres, completer, tmp_path, how, kind, fits):
    name = postgres.create(f"""CREATE TYPE mood AS ENUM ('glad');
        CREATE TABLE t (c {kind}); INSERT INTO t VALUES ('{fits}');
        ALTER ROLE reader SET DateStyle = German""")
    typed = completer(postgres.url(name), f"{how}, value: c")
    if "index" in how:
        await build_indexes(tmp_path / "typeahead.yaml")
        postgres.sql("DROP TABLE t", name)  # so that only the index can answer
    async with typed:
        assert await ask(typed, v=fits) == [fits]
        assert await ask(typed, v="4x") == await ask(typed, v="9" * 30) == []
        # A column is matched by its text. In `where`, PostgreSQL compares values of its type.
        is_same_value = "where" in how and kind in ("integer", "date")
        assert await ask(typed, v="0" + fits) == ([fits] if is_same_value else [])


async def test_a_number_in_a_sqlite_expression_is_a_parent(tmp_path, completer):
    source = "query: 'SELECT name, size + 0 AS n FROM places', value: name, depends_on: {v: n}"
    async with completer(f"sqlite:///{sqlite(tmp_path / 'd.db', PLACES)}", source) as places:
        assert await ask(places, v="2") == ["Lyon"]
        assert await ask(places, v="2.0") == []


async def test_column_grants_and_a_hard_password_suffice(postgres, completer):
    name = postgres.create(
        PLACES + "REVOKE ALL ON places FROM reader; GRANT SELECT (name) ON places TO reader"
    )
    url = (
        postgres.url(name, "guest").replace("postgresql", "postgres")
        + "?sslmode=prefer&connect_timeout=5"
    )
    async with completer(
        url, "table: public.places, value: name", f"password: '{PASSWORD}'"
    ) as places:
        assert await ask(places, "l") == ["Lyon"]


async def test_even_an_owner_cannot_write(postgres, completer):
    name = postgres.create("CREATE SEQUENCE counter")
    async with completer(
        postgres.url(name, "owner"), "query: SELECT nextval('counter')"
    ) as writing:
        with pytest.raises(SourceError) as raised:
            await ask(writing)
    assert "read-only" in str(raised.value.__cause__)
    assert postgres.sql("SELECT is_called FROM counter", name) == "f"


async def test_a_deadline_stops_the_work_and_frees_the_connection(database, completer):
    endless = f"query: {numbers(10**12)} SELECT n FROM numbers, timeout: 200ms"
    async with completer(database(""), endless, "pool_size: 1") as slow:
        with pytest.raises(SourceError, match='"a" of "p": its source took too long'):
            await ask(slow)
        assert (await slow.complete("p", "quick")).values == ["ok"]


async def test_a_slow_count_is_left_out(database, completer):
    source = f"query: {numbers(100_000)} SELECT n FROM numbers, timeout: 60s, count_timeout: 2ms"
    async with completer(database(""), source) as large:
        answer = await large.complete("p", "a", "1")
    assert (len(answer.values), answer.total, answer.has_more) == (100, None, True)


async def test_a_slow_source_leaves_a_connection_to_the_others(database, completer):
    endless = f"query: {numbers(10**12)} SELECT n FROM numbers, timeout: 60s"
    async with completer(database(""), endless, "pool_size: 2") as busy:
        stuck = [asyncio.create_task(ask(busy, str(n))) for n in range(300)]
        refused, _ = await asyncio.wait(stuck, return_when=asyncio.FIRST_COMPLETED)
        assert "overloaded" in str(refused.pop().exception())  # so its queue is full
        assert (await busy.complete("p", "quick")).values == ["ok"]
        assert not all(task.done() for task in stuck)
        for task in stuck:
            task.cancel()
        await asyncio.gather(*stuck, return_exceptions=True)


# Each run of this query gives another value.
CLOCK = "query: SELECT clock_timestamp() AS value FROM pg_sleep(0.3), timeout: 20s"


async def test_identical_requests_share_a_query_that_outlives_a_cancelled_one(postgres, completer):
    async with completer(postgres.url("postgres"), CLOCK) as clock:
        first, *others = [asyncio.create_task(ask(clock)) for _ in range(50)]
        await asyncio.sleep(0.05)
        first.cancel()
        shared = {value for (value,) in await asyncio.gather(*others)}
        assert len(shared) == 1
        assert set(await ask(clock)) != shared


async def test_a_cached_answer_lasts_its_time(postgres, completer):
    async with completer(postgres.url("postgres"), CLOCK + ", cache: 1s") as clock:
        first = await ask(clock)
        assert await ask(clock) == first
        time.sleep(1.1)
        assert await ask(clock) != first


async def test_the_cache_is_bounded(postgres, completer):
    wide = "SELECT clock_timestamp() AS value, repeat('x', 3000000) AS about, :v AS v"
    async with completer(
        postgres.url("postgres"), f'query: "{wide}", description: about, cache: 1h, timeout: 20s'
    ) as big:
        first = [await ask(big, v=str(n)) for n in range(4)]
        assert await ask(big, v="3") == first[3]
        assert await ask(big, v="0") != first[0]


async def test_a_changed_column_type_heals(postgres, completer):
    name = postgres.create(PLACES)
    async with completer(
        postgres.url(name), "table: places, value: name, depends_on: {v: size}"
    ) as places:
        assert await ask(places, v="2") == ["Lyon"]
        postgres.sql("ALTER TABLE places ALTER size TYPE text", name)
        await eventually(lambda: ask(places, v="2"), ["Lyon"])


async def test_pgbouncer_keeps_answers_deadlines_and_read_only(postgres, completer):
    name = postgres.create(PLACES + "CREATE SEQUENCE counter")
    with postgres.behind_pgbouncer() as port:
        url, pooled = f"postgresql://owner@127.0.0.1:{port}/{name}", "pgbouncer: true"
        async with completer(
            url, "table: places, value: name, depends_on: {v: size}, timeout: 30s", pooled
        ) as places:
            answers = await asyncio.gather(*(ask(places, v=str(n)) for n in range(200)))
        assert {n: found for n, found in enumerate(answers) if found} == {
            2: ["Lyon"],
            7: ["Paris", "Rome"],
        }
        for query, cause in [
            ("nextval('counter')", "read-only"),
            ("1 AS value FROM pg_sleep(60)", "timeout"),
        ]:
            async with completer(url, f"query: SELECT {query}", pooled) as refused:
                with pytest.raises(SourceError) as raised:
                    await ask(refused)
            assert cause in str(raised.value.__cause__)
        await eventually(lambda: postgres.running(name), 0, patience=10)


async def test_a_slow_query_finds_typos_if_it_can_run_twice_within_the_timeout(postgres, write):
    name = postgres.create("CREATE TABLE bands AS SELECT 'Led Zeppelin' AS name")
    file = write(f"""
        databases: {{d: "{postgres.url(name)}"}}
        sources: {{band: {{query: "SELECT name FROM bands, pg_sleep(0.3)"}}}}
        prompts: {{p: {{arguments: {{band: band}}}}}}
    """)
    async with Completer.from_file(file) as completer:

        async def ask():
            with suppress(SourceError):  # a busy machine may miss the timeout
                return (await completer.complete("p", "band", "zepelin")).values

        await eventually(ask, ["Led Zeppelin"])
