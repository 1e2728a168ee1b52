"""What is particular to MySQL and MariaDB. The shared tests hold them to the oracle."""

import asyncio
import json
from urllib.parse import quote

import pytest

from mcp_typeahead import Caller, Completer, SourceError
from support.backends import MYSQL
from support.mysql import PASSWORD
from support.product import eventually, over_stdio, typeahead

pytestmark = pytest.mark.parametrize("database", MYSQL, indirect=True)
SLOW = """SELECT a.n AS value FROM n AS a, n AS b, n AS c, n AS d, n AS e
    GROUP BY a.n HAVING sum(b.n + c.n + d.n + e.n) > 0"""
NUMBERS = f"CREATE TABLE n (n int); INSERT INTO n VALUES {', '.join(f'({n})' for n in range(200))}"


@pytest.fixture
def project(write):
    def with_source(url, **source):
        arguments = {"up": {}, "a": {"source": "s", "strict": True}}
        document = {"databases": {"d": url}, "sources": {"s": source}}
        return write(
            json.dumps({**document, "prompts": {"p": {"arguments": arguments, "template": "x"}}})
        )

    return with_source


async def offered(file, text="", up="", **claims):
    async with Completer.from_file(file) as completer:
        return (
            await completer.complete("p", "a", text, {"up": up}, caller=Caller(claims=claims))
        ).values


@pytest.mark.parametrize("charset", ["utf8mb4", "latin1"])
async def test_a_claim_is_exact_and_a_parent_follows_the_collation(database, project, charset):
    url = database(f"""CREATE TABLE t (value varchar(9), tenant varchar(9), n int) CHARACTER SET {charset};
        INSERT INTO t VALUES ('Zürich', 'acme', 7), ('b', 'ACME', 0), ('c', 'acme ', 8), ('d', 'ácme', 9)""")
    for source in [
        {"depends_on": {"claim_t": "tenant"}},
        {"where": "tenant = :claim_t"},
        {"where": "tenant IN (:claim_t)"},
    ]:
        for claim in ("acme", ["acme", "Łódź🙂"]):
            assert await offered(project(url, table="t", value="value", **source), t=claim) == [
                "Zürich"
            ]
    by_tenant = project(url, table="t", value="value", depends_on={"up": "tenant"})
    assert {"Zürich", "b"} <= set(await offered(by_tenant, up="Acme"))
    assert (await offered(by_tenant, "zur"), await offered(by_tenant, up="Łódź")) == (
        ["Zürich"],
        [],
    )
    by_number = project(url, table="t", value="value", depends_on={"up": "n"})
    assert [await offered(by_number, up=text) for text in ("7", "7up", "x")] == [["Zürich"], [], []]


@pytest.mark.parametrize("kind", ["bigint", "decimal(20)", "varchar(20)"])
async def test_ids_that_differ_in_their_last_digit_are_kept_apart(database, project, kind):
    ours = "1234567890123456789"
    url = database(f"""CREATE TABLE t (value varchar(9), tenant {kind});
        INSERT INTO t VALUES ('ours', {ours}), ('theirs', {int(ours) + 1})""")
    cases = [({"where": "(:claim_t IS NULL OR tenant = :claim_t)"}, ours)]
    cases += [({"depends_on": {"claim_t": "tenant"}}, claim) for claim in (ours, [ours, "5"])]
    cases.append(({"where": "tenant IN (:claim_t)"}, [ours, "5"]))
    for source, claim in cases:
        file = project(url, table="t", value="value", **source)
        assert await offered(file, t=claim) == ["ours"], source


async def test_the_documented_search_ignores_case(database, project):
    url = database("CREATE TABLE t (value varchar(9)); INSERT INTO t VALUES ('Teapot'), ('Mug')")
    like = "value LIKE CONCAT('%', :up, '%')"
    assert await offered(project(url, table="t", value="value", where=like), up="POT") == []
    file = project(url, table="t", value="value", where=f"{like} COLLATE utf8mb4_general_ci")
    assert await offered(file, up="POT") == ["Teapot"]


async def test_placeholders_are_found_past_its_strings_and_comments(database, project):
    query = """SELECT CONCAT('it\\'s :a 5%', ":b", :up, 1--1) AS `value` # :c
        -- :d
        /* :e */"""
    assert await offered(project(database(""), query=query), up="?") == ["it's :a 5%:b?2"]


async def test_a_session_cannot_write(database, project):
    url = database("""CREATE TABLE t (n int); CREATE FUNCTION f() RETURNS int DETERMINISTIC
        BEGIN INSERT INTO t VALUES (1); RETURN 1; END""").replace("reader", "owner")
    file = project(url, query="SELECT f() AS value")
    assert "READ ONLY" in (printed := typeahead("check", file, status=1).stdout)
    assert "the role can write" in printed
    assert not database.server.sql("SELECT * FROM t", database.name)


async def test_a_deadline_and_a_cancellation_stop_the_query(database, project):
    url = database(NUMBERS)

    def running():
        return database.server.running(database.name)

    async with Completer.from_file(project(url, query=SLOW, timeout="300ms")) as completer:
        with pytest.raises(SourceError, match="took too long"):
            await completer.complete("p", "a")
        await eventually(running, 0, patience=5)
    async with Completer.from_file(project(url, query=SLOW, timeout="10m")) as completer:
        asking = asyncio.create_task(completer.complete("p", "a"))
        await asyncio.sleep(0.3)
        await eventually(running, 1)
        asking.cancel()
        await eventually(running, 0, patience=5)


async def test_urls_as_people_paste_them(database, project):
    database("CREATE TABLE t AS SELECT 'x' AS value")
    server, name, secret = database.server, database.name, quote(PASSWORD, safe="")
    place = f"127.0.0.1:{server.port}"
    for url in [
        f"mysql://guest:{secret}@{place}/{name}",
        f"mysql+pymysql://reader@{place}/{name}?charset=utf8mb4",
        f"jdbc:mariadb://{place}/{name}?user=reader&useSSL=false&serverTimezone=UTC",
        f"reader@tcp({place})/{name}?parseTime=true",
        f"mysql://reader@localhost/{name}?socket={server.folder}/socket",
    ]:
        assert await offered(project(url, table="t")) == ["x"], url
    for mode, works in {"REQUIRED": database.kind == "mysql", "VERIFY_IDENTITY": False}.items():
        file = project(f"mysql://reader@{place}/{name}?ssl-mode={mode}", table="t")
        typeahead("check", file, status=int(not works))
    refused = typeahead(
        "check", project(f"mysql://guest:wr0ng@{place}/{name}", table="t"), status=1
    )
    assert "Access denied" in refused.stdout and "wr0ng" not in refused.stdout


async def test_the_commands_and_odd_columns(database, project, tmp_path):
    url = database("""
        CREATE TABLE artist (id int PRIMARY KEY, name text, token binary(16), born date);
        CREATE TABLE album (id int PRIMARY KEY, title varchar(99), artist_id int,
            FOREIGN KEY (artist_id) REFERENCES artist (id));
        INSERT INTO artist VALUES (1, '서울 Trio', 'x', '0000-00-00'), (2, 'Æon', 'y', '2020-01-01');
        INSERT INTO album VALUES (5, 'First', 2)""")
    typeahead("init", url, "-o", draft := tmp_path / "draft.yaml")
    assert "Errors: 0. Warnings: 0." in typeahead("check", draft).stdout
    explained = typeahead(
        "explain", draft, "find_album", "album", "fi", "--with", "artist=aeon"
    ).stdout
    assert "Plan:" in explained and "First" in explained
    for index in (False, True):
        file = project(url, table="artist", value="name", rank="born", index=index)
        assert not index or typeahead("index", "build", file)
        assert (await offered(file), await offered(file, "서우")) == (
            ["Æon", "서울 Trio"],
            ["서울 Trio"],
        )
    assert "HEX" in typeahead("check", project(url, table="artist", value="token"), status=1).stdout
    assert (
        'did you mean "artist"' in typeahead("check", project(url, table="artst"), status=1).stdout
    )
    draft.write_text(
        draft.read_text()
        + "resources: {'a://b/{id}': {query: 'SELECT born FROM artist WHERE id = :id'}}"
    )
    async with over_stdio("serve", draft) as client:
        assert (await client.read_resource("a://b/2")).contents[0].text == '[{"born":"2020-01-01"}]'
