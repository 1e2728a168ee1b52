"""`changed`: an index that follows its table. And the database's word on a strict value."""

import asyncio
import itertools
import json
import random
from datetime import datetime, timedelta

import asyncpg
import pytest

from mcp_typeahead import Caller, Completer, RequestError, SourceError
from mcp_typeahead.origins.sql.live.sqlite import SqliteSession
from mcp_typeahead.search import stamps
from mcp_typeahead.search.changes import follower, pending
from mcp_typeahead.search.versions import SECONDS_TO_SETTLE
from support import oracle, smart_oracle
from support.backends import LIVE, MYSQL, run_as_owner
from support.internals import build_indexes
from support.product import eventually, numbers, over_stdio, sqlite, typeahead, values
from support.sql_text import literal

TABLE = """CREATE TABLE t (id integer PRIMARY KEY, name varchar(200), label varchar(200), alias varchar(200),
    score integer, land varchar(9), kind varchar(9), gone integer, stamp {stamp});"""
COLUMNS = ["id", "name", "label", "alias", "score", "land", "kind", "gone", "stamp"]
NOON = "2026-01-01 12:00:00"
on_every_live_database = pytest.mark.parametrize("database", LIVE + MYSQL, indirect=True)


def insert(*rows):
    tuples = (f"({', '.join(literal(row.get(column)) for column in COLUMNS)})" for row in rows)
    return f"INSERT INTO t VALUES {', '.join(tuples)};"


def named(number, name, stamp=NOON, land="p"):
    return {"id": number, "name": name, "stamp": stamp, "land": land}


@pytest.fixture
def project(write):
    def with_source(url, index=(), **keys):
        index = {"changed": "stamp", "poll": "20ms", **dict(index)}
        source = {"table": "t", "value": "name", "index": index, "timeout": "20s", **keys}
        document = {
            "server": {"index_dir": "index"},
            "databases": {"d": url},
            "sources": {"item": {key: value for key, value in source.items() if value}},
            "prompts": {
                "p": {
                    "arguments": {"kind": {}, "item": {"source": "item", "strict": True}},
                    "template": "x",
                }
            },
        }
        return write(json.dumps(document))

    return with_source


def asking(completer):
    async def ask(text="", land="p"):
        caller = Caller(claims={"land": land})
        return (await completer.complete("p", "item", text, caller=caller)).values

    return ask


@pytest.mark.parametrize(
    "keys",
    [
        {"match": "prefix"},
        {"title": "label", "search": ["alias"], "match": "words", "order_by": "title"},
        {"title": "label", "match": "contains", "typos": True},
        {"title": "label", "search": ["alias"], "match": "smart"},
        {"match": "smart"},
    ],
    ids=str,
)
async def test_any_mix_of_changes_gives_what_brute_force_does(database, project, tmp_path, keys):
    chance, clock = random.Random(repr(keys)), itertools.count(1)

    def text():
        words = (
            "".join(chance.choices(["ma", "ri", "an", "sé"], k=chance.randint(1, 3))) for _ in "12"
        )
        return " ".join(list(words)[: chance.randint(1, 2)]).title()

    def row(number):
        return {
            "id": number,
            "name": text(),
            "label": chance.choice([None, text()]),
            "alias": chance.choice([None, None, text()]),
            "score": chance.choice([None, 0, 0, chance.randint(0, 30)]),
            "land": chance.choice("ppq"),
            "kind": chance.choice(["x", "y", None]),
            "gone": chance.choice([None] * 6 + [1]),
            "stamp": next(clock),
        }

    rows = {number: row(number) for number in range(400)}
    url = database(TABLE.format(stamp="bigint") + insert(*rows.values()))
    has_claim = "title" in keys
    parents = {"kind": "kind", **({"claim_land": "land"} if has_claim else {})}
    file = project(url, where="gone IS NULL", rank="score", depends_on=parents, **keys)
    await build_indexes(file)
    built, totals = list(tmp_path.glob("index/*.index")), set()
    async with Completer.from_file(file) as completer:
        for step in range(10):
            changed = {}
            for number in chance.sample(range(500), chance.choice([1, 5, 60])):
                new, column = row(number), chance.choice(COLUMNS[1:])
                changed[number] = rows.get(number, new) | {c: new[c] for c in (column, "stamp")}
            changed[999] = named(999, f"zz{step}", next(clock))
            ids = ", ".join(map(str, changed))
            await run_as_owner(
                url, f"DELETE FROM t WHERE id IN ({ids}); {insert(*changed.values())}"
            )
            rows |= changed
            await eventually(lambda: asking(completer)("zz"), [f"zz{step}"])
            for _ in range(12):
                whole = chance.choice(list(changed.values()))[
                    chance.choice(["name", "name", "land"])
                ]
                typed = chance.choice(
                    ["", whole[:1], whole[:4], whole[1:], whole.replace("a", "e", 1)]
                )
                land, kind = chance.choice("ppq"), chance.choice(["", "", "x"])
                under = [
                    r
                    for r in rows.values()
                    if not r.get("gone")
                    and kind in ("", r.get("kind"))
                    and (r["land"] == land or not has_claim)
                ]
                caller = Caller(claims={"land": land})
                answer = await completer.complete("p", "item", typed, {"kind": kind}, caller=caller)
                matches = expected(under, typed, keys)
                has_close = keys["match"] == "smart" or keys.get("typos")
                oracle.assert_agrees(answer, matches, has_close, typed)
                count = max(len(matches), len(answer.items))
                is_unverified = has_claim and answer.has_more
                assert answer.total == (None if is_unverified else count), typed
                totals.add(answer.has_more)
    assert totals == {True, False}
    assert list(tmp_path.glob("index/*.index")) == built


def expected(rows, text, keys):
    rows = [dict.fromkeys(COLUMNS) | row for row in rows]
    if keys.get("match") != "smart":
        return [match[:2] for match in oracle.expected(rows, text, {}, keys)]
    parsed = [smart_oracle.Row(row, keys) for row in rows]
    if text.strip():
        return smart_oracle.expected(parsed, text)
    best = {row.value: row for row in sorted(parsed, key=lambda row: row.place, reverse=True)}
    return [(row.value, row.title) for row in sorted(best.values(), key=lambda row: row.place)]


@on_every_live_database
async def test_equal_null_and_future_stamps_hide_no_row(database, project, monkeypatch):
    monkeypatch.setattr(stamps, "LONGEST_TRANSACTION", 0.3)
    poll, floors = follower.Follower.poll, set()
    monkeypatch.setattr(
        follower.Follower, "poll", lambda self: floors.add(self._floor) or poll(self)
    )
    old = [named(n, f"old{n}", f"2025-01-01 00:{n // 60:02}:{n % 60:02}") for n in range(10, 400)]
    odd = [named(1, "same"), named(2, "null", None), named(3, "future", "2999-01-01 00:00:00")]
    url = database(TABLE.format(stamp=stamp_type(database)) + insert(*old, *odd))
    await build_indexes(file := project(url))
    async with Completer.from_file(file) as completer:
        ask = asking(completer)
        assert await ask("null") == ["null"]
        await eventually(lambda: len(floors) > 1)
        await run_as_owner(
            url, insert(named(4, "same too"), named(5, "a while ago", "2026-01-01 11:59:30"))
        )
        await eventually(lambda: ask("same"), ["same", "same too"])
        await run_as_owner(url, "UPDATE t SET name = 'renamed' WHERE id = 1")  # within one stamp
        await run_as_owner(url, f"UPDATE t SET name = 'stamped', stamp = '{NOON}' WHERE id = 2")
        await eventually(lambda: ask("s"), ["same too", "stamped"])
        assert (await ask("a wh"), await ask("null")) == (["a while ago"], [])


def stamp_type(database):
    return "timestamp" if database.kind == "postgresql" else "datetime"


@pytest.mark.parametrize("stamp", ["timestamptz DEFAULT now()", "bigserial"])
async def test_transactions_that_commit_out_of_order(postgres, project, stamp):
    url = postgres.url(
        postgres.create(f"CREATE TABLE t (id serial PRIMARY KEY, name text, stamp {stamp})")
    )
    await build_indexes(file := project(url))
    slow = await asyncpg.connect(url.replace("reader", "owner"))
    async with Completer.from_file(file) as completer:
        async with slow.transaction():
            await slow.execute("INSERT INTO t (name) VALUES ('first')")
            await run_as_owner(
                url, "INSERT INTO t (name) SELECT 'later ' || generate_series(1, 500)"
            )
            await eventually(lambda: asking(completer)("later 500"), ["later 500"])
            assert await asking(completer)("first") == []
        await eventually(lambda: asking(completer)("first"), ["first"])
    await slow.close()


async def test_a_bulk_update_is_bounded_and_leaks_no_row(database, project, monkeypatch, tmp_path):
    monkeypatch.setattr(pending, "MAX_PENDING_ROWS", 50)
    url = database(
        TABLE.format(stamp="integer") + insert(*(named(n, f"town {n}", 1) for n in range(300)))
    )
    await build_indexes(file := project(url, depends_on={"claim_land": "land"}, typos=True))
    [built] = tmp_path.glob("index/*.index")
    async with Completer.from_file(file) as completer:
        ask = asking(completer)
        assert await ask("town 299")
        await run_as_owner(url, "UPDATE t SET land = 'q', stamp = 2")
        await eventually(lambda: ask("town"), [])
        await eventually(lambda: ask("tonw 299", "q"), ["town 299"])
    assert not built.exists()


async def test_an_idle_table_with_equal_stamps_costs_one_cheap_query(
    write, project, tmp_path, monkeypatch
):
    monkeypatch.setattr(stamps, "MAX_FIRST_ROWS", 500)
    rows = (
        f"{numbers(2000)} INSERT INTO t (id, name, stamp) SELECT n, 'n' || n, '{NOON}' FROM numbers"
    )
    url = f"sqlite:///{sqlite(tmp_path / 'd.db', TABLE.format(stamp='text') + rows)}"
    await build_indexes(file := project(url))
    fetch, poll, sizes, polls = SqliteSession.fetch, follower.Follower.poll, [], []

    async def counting(self, statement):
        sizes.append(len(found := await fetch(self, statement)))
        return found

    async with Completer.from_file(file) as completer:
        assert await asking(completer)("n2000")
        monkeypatch.setattr(SqliteSession, "fetch", counting)
        monkeypatch.setattr(follower.Follower, "poll", lambda self: polls.append(1) or poll(self))
        await eventually(lambda: len(polls) > 10)
        assert len(sizes) <= len(polls) + 1 and sum(sizes) <= 1


@pytest.mark.parametrize("stamp", ["7", "CURRENT_DATE"])
@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
async def test_a_late_commit_among_too_many_equal_stamps_is_found(
    database, project, monkeypatch, stamp
):
    monkeypatch.setattr(stamps, "MAX_FIRST_ROWS", 500)
    rows = f"INSERT INTO t (id, name, stamp) SELECT n, 'n' || n, {stamp} FROM numbers"
    url = database(f"{TABLE.format(stamp='integer')} {numbers(2000)} {rows}")
    await build_indexes(file := project(url))
    async with Completer.from_file(file) as completer:
        assert await asking(completer)("n2000")
        await run_as_owner(url, f"INSERT INTO t (id, name, stamp) VALUES (0, 'late', {stamp})")
        monkeypatch.setattr(stamps, "LONGEST_TRANSACTION", 0)
        await eventually(lambda: asking(completer)("late"), ["late"])


async def test_changes_outlive_a_restart_and_an_outage_and_reach_all_processes(
    postgres, project, tmp_path
):
    url = postgres.url(postgres.create(TABLE.format(stamp="timestamp") + insert(named(1, "Bern"))))
    await build_indexes(file := project(url, typos=True))
    built = list(tmp_path.glob("index/*.index"))
    await run_as_owner(url, insert(named(2, "Berlin")))
    assert typeahead("complete", file, "p", "item", "brelin").stdout == "Berlin\n"
    async with over_stdio("serve", file) as client, Completer.from_file(file) as completer:
        assert (
            await values(client, "p", "item", "brelin")
            == await asking(completer)("brelin")
            == ["Berlin"]
        )
        postgres.stop()
        try:
            assert await values(client, "p", "item", "ber") == ["Berlin", "Bern"]
            with pytest.raises(SourceError):
                await completer.resolve("p", {"item": "berlin"})
        finally:
            postgres.start()
        await run_as_owner(url, insert(named(3, "Bergen")))
        await eventually(lambda: values(client, "p", "item", "bregen"), ["Bergen"])
        await eventually(lambda: asking(completer)("bregen"), ["Bergen"])
        status = typeahead("index", "status", file).stdout.splitlines()
        assert status[0].split()[2] == "lag" and status[1].split()[4] == "ms"
    assert list(tmp_path.glob("index/*.index")) == built


async def test_a_start_during_an_outage_gives_no_moved_row_back(postgres, project):
    url = postgres.url(postgres.create(TABLE.format(stamp="integer") + insert(named(1, "Bern", 1))))
    await build_indexes(file := project(url, depends_on={"claim_land": "land"}))
    await run_as_owner(url, "UPDATE t SET land = 'q', stamp = 2")
    postgres.stop()
    try:
        async with Completer.from_file(file) as completer:
            with pytest.raises(SourceError):
                await asking(completer)()
    finally:
        postgres.start()


async def test_a_refresh_drops_deleted_rows_and_keeps_a_file_with_the_same_rows(
    database, project, tmp_path
):
    url = database(TABLE.format(stamp="integer") + insert(named(1, "a/b", 1)))
    await asyncio.sleep(SECONDS_TO_SETTLE)  # the index of a file that is newer has no version
    await build_indexes(file := project(url, {"refresh": "1s"}, levels="/"))
    [built], [note] = tmp_path.glob("index/*.index"), tmp_path.glob("index/*.read")
    before = built.stat().st_mtime_ns, note.read_text()
    async with Completer.from_file(file) as completer:
        await eventually(lambda: note.read_text() != before[1])
        assert built.stat().st_mtime_ns == before[0]
        await run_as_owner(url, insert(named(2, "c/d", 2)))
        await eventually(asking(completer), ["a/", "c/"])
        await run_as_owner(url, "DELETE FROM t WHERE id = 2")
        await eventually(asking(completer), ["a/"])


@on_every_live_database
async def test_a_moved_path_takes_its_levels_along(database, project):
    url = database(TABLE.format(stamp="integer") + insert(named(1, "a/b", 1)))
    await build_indexes(file := project(url, {}, levels="/"))
    async with Completer.from_file(file) as completer:
        await run_as_owner(url, "UPDATE t SET name = 'c/d', stamp = 2")
        await eventually(asking(completer), ["c/"])
        assert await asking(completer)("c/") == ["c/d"]


@on_every_live_database
async def test_a_query_with_several_rows_for_a_key(database, project):
    url = database(
        TABLE.format(stamp="integer")
        + insert(named(1, "Munich", 1))
        + "CREATE TABLE others (id integer, other text, stamp integer); INSERT INTO others VALUES (1, 'Monaco', 1)"
    )
    query = "SELECT t.id, name, other, others.stamp FROM t JOIN others ON t.id = others.id"
    await build_indexes(
        file := project(url, {"key": "id"}, table=None, query=query, search="other")
    )
    async with Completer.from_file(file) as completer:
        await run_as_owner(url, "INSERT INTO others VALUES (1, 'Minga', 2)")
        await eventually(lambda: asking(completer)("minga"), ["Munich"])
        assert await asking(completer)("monaco") == ["Munich"]


@on_every_live_database
async def test_the_database_confirms_a_strict_value(database, project):
    url = database(
        TABLE.format(stamp="integer")
        + insert(named(1, "Old"), named(2, "Kept")).replace(f"'{NOON}'", "1")
    )
    file = project(url, value="id", title="name")
    file.write_text(
        file.read_text().replace('"changed": "stamp", "poll": "20ms"', '"refresh": "1d"')
    )
    await build_indexes(file)
    await run_as_owner(url, "DELETE FROM t WHERE id = 1;" + insert(named(3, "New", 1)))
    async with Completer.from_file(file) as completer:
        assert await asking(completer)() == ["2", "1"]
        for text, value in {"3": "3", "new": "3", "kept": "2"}.items():
            assert await completer.resolve("p", {"item": text}) == {"item": value}
        for text in ("1", "old"):
            with pytest.raises(RequestError, match="not a value"):
                await completer.resolve("p", {"item": text})


async def test_a_loader_is_called_again(write):
    write(
        "import itertools\nN = itertools.count()\ndef rows(): return [f'call {min(next(N), 2)}']",
        "again.py",
    )
    file = write("""
        sources: {s: {loader: "again:rows", refresh: 50ms}}
        prompts: {p: {arguments: {item: s}}}
    """)
    async with Completer.from_file(file) as completer:
        await eventually(asking(completer), ["call 2"])


@on_every_live_database
def test_check_advise_and_init_know_changed(database, project, tmp_path):
    now = datetime(2026, 1, 1)
    rows = (named(n, f"n{n}", str(now + timedelta(seconds=n))) for n in range(2100))
    script = TABLE.format(stamp=stamp_type(database)) + insert(*rows)
    url = database(
        script
        + "CREATE TABLE loose AS SELECT * FROM t; ALTER TABLE t RENAME COLUMN stamp TO updated_at;"
    )
    for keys, index, words in [
        ({}, {"changed": "updatd_at"}, 'did you mean "updated_at"'),
        ({}, {"changed": "name"}, "does not sort by time"),
        ({}, {"changed": "updated_at", "key": "land"}, "land repeats"),
        ({}, {"changed": "updated_at", "key": "kind"}, "kind is NULL in 2,100 rows"),
        ({"table": "loose"}, {}, "has no primary key"),
    ]:
        assert words in typeahead("check", project(url, index, **keys), status=1).stdout
    assert "a default" in typeahead("check", project(url, {"changed": "score"})).stdout
    assert "updated_at" in typeahead("advise", project(url, {"changed": "updated_at"})).stdout
    typeahead("init", url, "--smart", "--tables", "t", "-o", tmp_path / "draft.yaml")
    assert "index: {changed: updated_at}" in (tmp_path / "draft.yaml").read_text()
    assert "Errors: 0. Warnings: 0." in typeahead("check", tmp_path / "draft.yaml").stdout
