"""The default on a database that is busy, slow or large, as its users and its DBA see it."""

import asyncio
import json
import re

import pytest

from mcp_typeahead import Completer, RequestError
from support.api import serving_api
from support.backends import run_as_owner
from support.product import complete, eventually, numbers, over_stdio, typeahead, values
from support.writes import writing

on_three_databases = pytest.mark.parametrize(
    "database", ["sqlite", "postgresql", "mariadb"], indirect=True
)
NOW = {"sqlite": "strftime('%f', 'now')", "postgresql": "now()", "mariadb": "now(6)"}
# For PostgreSQL. Its low cost makes it the first condition that is tried on a row.
PAUSE = """CREATE FUNCTION pause(seconds float, id integer) RETURNS boolean STABLE COST 0.001
    LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(seconds); RETURN true; END';"""
SLOW_VIEW = "CREATE VIEW slow AS SELECT * FROM firms WHERE pause({seconds}, id);"


def firms(count, tenants=1):
    """That many rows: "Acme, Inc." with the id 1, and then "Firm 2", "Firm 3" and so on."""
    return f"""
        CREATE TABLE firms (id integer PRIMARY KEY, name text, score integer, tenant integer);
        INSERT INTO firms {numbers(250)}
            SELECT id, 'Firm ' || id, id % 97, id % {tenants}
            FROM (SELECT (a.n - 1) * 250 + b.n AS id FROM numbers AS a, numbers AS b) AS ids
            WHERE id <= {count};
        UPDATE firms SET name = 'Acme, Inc.' WHERE id = 1;"""


@pytest.fixture
def project(write):
    """Writes a file whose prompt `p` has the strict argument `firm`. A key of None is left out."""

    def project(database_url, **keys):
        source = {"table": "firms", "value": "id", "title": "name", "timeout": "20s", **keys}
        arguments = {"tenant": {}, "firm": {"source": "firm", "strict": True}}
        document = {
            "server": {"index_dir": "index"},
            "databases": {"d": database_url} if database_url else {},
            "sources": {"firm": {key: value for key, value in source.items() if value is not None}},
            "prompts": {"p": {"arguments": arguments, "template": "{{ tenant }} {{ firm }}"}},
        }
        return write(json.dumps(document))

    return project


@pytest.fixture
def advised(postgres, project):
    """Makes a PostgreSQL database whose `firms` has the advised indexes, and returns its URL."""

    def advised(script, **keys):
        name = postgres.create(script)
        advice = typeahead("advise", project(postgres.url(name), **keys)).stdout
        postgres.sql(f"{advice}\nANALYZE; ALTER DATABASE {name} SET log_statement = 'all'", name)
        return postgres.url(name)

    return advised


class ServerLog:
    """What PostgreSQL logs from now on."""

    def __init__(self, cluster):
        self._file = cluster.folder / "log"
        self._start = self._file.stat().st_size

    def entries(self):
        text = self._file.read_bytes()[self._start :].decode()
        return re.split(r"(?m)^\d{4}-\d\d-\d\d .*?\[\d+\] ", text)

    def queries(self):
        """Without the statements that begin, set up and end a transaction."""
        ran = (re.match(r"(?s)LOG: +(?:statement|execute \S+): (.*)", e) for e in self.entries())
        return [each[1] for each in ran if each and "FROM" in each[1] and "firms" in each[1]]

    def cancellations(self):
        return [entry for entry in self.entries() if "canceling statement" in entry]


async def verdict(completer, text):
    """The value that the text stands for, or its refusal."""
    try:
        return (await completer.resolve("p", {"firm": text}))["firm"]
    except RequestError as refusal:
        return str(refusal)


async def ten_verdicts(file):
    async with Completer.from_file(file) as completer:
        return [await verdict(completer, "Acme Inc") for _ in range(10)]


def changing_a_rank(url):
    return writing(lambda turn: run_as_owner(url, f"UPDATE firms SET score = {turn} WHERE id = 7"))


@on_three_databases
async def test_a_name_resolves_while_another_rank_changes(database, project):
    url = database(firms(20_000))
    async with changing_a_rank(url):
        assert await ten_verdicts(project(url, rank="score")) == ["1"] * 10


@on_three_databases
async def test_a_name_resolves_in_a_view_that_shows_the_time(database, project):
    view = f"CREATE VIEW timed AS SELECT id, name, {NOW[database.kind]} AS seen FROM firms"
    file = project(database(firms(300) + view), table="timed", description="seen")
    assert await ten_verdicts(file) == ["1"] * 10


@on_three_databases
async def test_a_name_resolves_among_too_many_rows_to_copy(database, project):
    assert await ten_verdicts(project(database(firms(50_001)))) == ["1"] * 10


@on_three_databases
async def test_a_name_resolves_as_the_first_request(database, project):
    url, verdicts = database(firms(5_000)), []
    file = project(url, rank="score")
    async with changing_a_rank(url):
        for _ in range(10):
            async with Completer.from_file(file) as completer:
                verdicts.append(await verdict(completer, "Acme Inc"))
    assert verdicts == ["1"] * 10


@pytest.mark.parametrize("match", ["prefix", None])
async def test_200_cold_tenants_are_all_answered(advised, project, match):
    keys = {"depends_on": {"tenant": "tenant"}, "match": match}
    file = project(advised(firms(200 * 300, tenants=200), **keys), timeout="10s", **keys)
    async with over_stdio("serve", file) as client:

        async def types(tenant):
            for text in ("f", "fi"):
                offered = await values(client, "p", "firm", text, {"tenant": str(tenant)})
                assert {int(value) % 200 for value in offered} == {tenant}

        failures = await asyncio.gather(*map(types, range(200)), return_exceptions=True)
    assert list(filter(None, failures)) == []


@pytest.mark.parametrize("match", ["prefix", None])
async def test_copies_of_a_slow_view_keep_no_keystroke_waiting(advised, project, match):
    """One row takes 20 ms, so a tenant's copy takes three times as long as a keystroke may."""
    keys = {"depends_on": {"tenant": "tenant"}, "match": match, "unique": True}
    url = advised(firms(20 * 300, tenants=20) + PAUSE + SLOW_VIEW.format(seconds=0.02), **keys)
    async with over_stdio("serve", project(url, table="slow", timeout="2s", **keys)) as client:

        async def types(number):
            await asyncio.sleep(number % 20 * 0.05)
            return await values(client, "p", "firm", f"firm {number}", {"tenant": str(number % 20)})

        for wanted in (range(1000, 1020), range(2000, 2020)):  # before copies start, and after
            answers = await asyncio.gather(*map(types, wanted), return_exceptions=True)
            assert answers == [[str(number)] for number in wanted]


async def test_a_warm_keystroke_is_a_page_and_at_most_two_more_statements(
    postgres, advised, project
):
    url = advised(firms(3_000), rank="score")
    async with over_stdio("serve", project(url, rank="score")) as client:
        await eventually(lambda: values(client, "p", "firm", "amce"), ["1"])  # only a copy can
        async with changing_a_rank(url):
            for text in ("", "f", "firm 1", "firm 123", "123 firm", "inc", "amce", "zzzz"):
                log = ServerLog(postgres)
                await complete(client, "p", "firm", text)
                queries = log.queries()
                assert 1 <= len(queries) <= 3, (text, queries)
                assert "LIMIT 101" in queries[0], text
                assert not any("typeahead_copy" in query for query in queries), text


async def test_slow_counts_and_word_searches_do_not_fill_the_log(postgres, advised, project):
    """Each row that is read takes a millisecond. 111 names start with each of these numbers."""
    url = advised(firms(20_000) + PAUSE + SLOW_VIEW.format(seconds=0.001), unique=True)
    file = project(url, table="slow", unique=True, timeout="2s", count_timeout="20ms")
    async with over_stdio("serve", file) as client:
        log = ServerLog(postgres)
        for number in range(31, 37):
            page = (await complete(client, "p", "firm", f"firm {number}")).completion
            assert (len(page.values), page.total) == (100, None)
            assert await values(client, "p", "firm", f"nobody {number}") == []
        cancellations = log.cancellations()
    assert len(cancellations) <= 1


async def test_a_small_tenant_is_never_called_too_large(advised, project, tmp_path):
    """As on a busy machine: words are slow to match, and the copy is not read in time."""
    busy = """CREATE OR REPLACE FUNCTION pause(seconds float, id integer) RETURNS boolean
        STABLE COST 0.001 LANGUAGE plpgsql AS $$ BEGIN
            IF current_query() LIKE '%typeahead_copy%' THEN RAISE query_canceled; END IF;
            PERFORM pg_sleep(seconds);
            RETURN true;
        END $$;"""
    keys = {"depends_on": {"claim_tenant": "tenant"}, "unique": True}
    url = advised(firms(6_000, tenants=20) + busy + SLOW_VIEW.format(seconds=0.001), **keys)
    file, log = project(url, table="slow", **keys), tmp_path / "log"
    async with over_stdio("serve", file, "--claim=tenant=1", log=log) as client:
        for text in ("acme", "inc", "acme inc", "acme"):
            assert await values(client, "p", "firm", text) == ["1"]
    assert "too large" not in log.read_text()


@pytest.fixture
def one_long_title(database, project):
    return project(database(f"{firms(20)} INSERT INTO firms VALUES (4711, '{'x' * 10_001}', 0, 0)"))


@on_three_databases
async def test_one_long_title_leaves_close_matches_on(one_long_title):
    async with over_stdio("serve", one_long_title) as client:
        await eventually(lambda: values(client, "p", "firm", "amce"), ["1"], patience=10)


@on_three_databases
def test_check_names_the_row_with_a_long_title(one_long_title):
    done = typeahead("check", one_long_title)
    assert re.search(r"4711.*10,000|10,000.*4711", done.stdout + done.stderr)


async def offered_and_then_refused(completer, text):
    """Of the texts that the refusal of this one lists, those that stand for no id."""
    offered = re.findall(r'(?m)^- "(.*?)"', await verdict(completer, text))
    return [value for value in offered if not (await verdict(completer, value)).isdigit()]


@on_three_databases
async def test_a_refusal_does_not_offer_a_deleted_row(database, project):
    url = database(firms(3))
    file = project(url, index=True)
    typeahead("index", "build", file)
    async with Completer.from_file(file) as completer:
        await run_as_owner(url, "DELETE FROM firms WHERE id = 2")
        for text in ("2", "Firm 2", "Frim"):
            assert "is not a value" in await verdict(completer, text)
            assert '- "2"' not in await verdict(completer, text)
        assert '- "3"' in await verdict(completer, "Frim")


@pytest.fixture
def search_without_get(project):
    """An API that searches names, and so finds no row by its id."""
    rows = [{"id": "1", "name": "Acme"}, {"id": "2", "name": "Globex"}]
    with serving_api() as api:
        api.answer = lambda request: [
            row for row in rows if request.sent.get("q", "").lower() in row["name"].lower()
        ]
        yield project(None, table=None, url=api.url, **{"with": {"q": ":text"}})


async def test_a_search_without_get_offers_nothing_that_it_refuses(search_without_get):
    async with Completer.from_file(search_without_get) as completer:
        assert await verdict(completer, "Globex") == "2"
        for text in ("2", "Glob", "Globx", "nobody"):
            assert await offered_and_then_refused(completer, text) == [], text


def test_check_says_that_a_strict_search_needs_get(search_without_get):
    done = typeahead("check", search_without_get)
    assert "`get`" in done.stdout + done.stderr
