"""What is particular to MySQL and MariaDB. The shared tests hold them to the oracle."""

import asyncio
import json
from contextlib import contextmanager
from datetime import datetime
from urllib.parse import quote

import pytest

from mcp_typeahead import Caller, Completer, SourceError
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.project.project import Project
from support.backends import MYSQL
from support.internals import build_indexes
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
async def test_a_claim_is_exact_and_a_parent_ignores_only_case(database, project, charset):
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
    assert set(await offered(by_tenant, up="Acme")) == {"Zürich", "b"}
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


@pytest.mark.parametrize("index", [False, True])
async def test_live_and_indexed_agree_on_parents(database, write, index):
    url = database("""CREATE TABLE org (value varchar(9), land varchar(9));
        INSERT INTO org VALUES ('acme', 'fr'), ('other', 'fr');
        CREATE TABLE t (value varchar(9), org varchar(9));
        INSERT INTO t VALUES ('a', 'acme'), ('b', 'ACME'), ('c', 'acme '), ('d', 'ácme')""")
    file = write(f"""
databases: {{d: "{url}"}}
sources:
  org: {{table: org, value: value, depends_on: {{land: land}}}}
  t: {{table: t, value: value, depends_on: {{org: org}}, index: {json.dumps(index)}}}
prompts:
  p: {{arguments: {{land: {{}}, org: {{source: org, multiple: true}}, a: t}}, template: x}}
""")
    if index:
        typeahead("index", "build", file)
    async with Completer.from_file(file) as completer:
        for parents in ({"org": "acme"}, {"org": "acme, other"}, {"land": "fr"}):
            assert (await completer.complete("p", "a", "", parents)).values == ["a", "b"]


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


@contextmanager
def server_setting(database, name, value):
    [(before,)] = database.server.sql(f"SELECT @@global.{name}")
    database.server.sql(f"SET GLOBAL {name} = '{value}'")
    try:
        yield
    finally:
        database.server.sql(f"SET GLOBAL {name} = '{before}'")


async def test_the_servers_sql_mode_does_not_matter(database, project):
    url = database("CREATE TABLE t (value varchar(9)); INSERT INTO t VALUES ('Zürich'), ('Zug')")
    mode = "ORACLE,EMPTY_STRING_IS_NULL" if database.kind == "mariadb" else "ANSI"
    with server_setting(database, "sql_mode", f"{mode},NO_BACKSLASH_ESCAPES"):
        assert await offered(project(url, table="t", match="prefix"), "zu") == ["Zug", "Zürich"]


async def test_stamps_rise_while_the_clocks_go_back(database, project):
    back = 1_761_440_400  # at 01:00 UTC, 03:00 becomes 02:00
    url = database(f"""
        INSERT INTO mysql.time_zone VALUES (1, 'N');
        INSERT INTO mysql.time_zone_name VALUES ('Autumn', 1);
        INSERT INTO mysql.time_zone_transition VALUES (1, 1, 0), (1, {back}, 1);
        INSERT INTO mysql.time_zone_transition_type VALUES (1, 0, 7200, 1, 'S'), (1, 1, 3600, 0, 'W');
        CREATE TABLE t (value varchar(9) PRIMARY KEY, at timestamp(3) NULL, KEY (at));
        SET time_zone = '+00:00';
        INSERT INTO t VALUES ('a', '2025-10-26 00:40:00'), ('b', '2025-10-26 00:50:00.5'),
            ('c', '2025-10-26 01:10:00')""")
    stamps = ["2025-10-26 01:10:00", "2025-10-26 00:50:00.5", "2025-10-26 00:40:00"]
    stamps = list(map(datetime.fromisoformat, stamps))
    with server_setting(database, "time_zone", "Autumn"):
        config = load_config(project(url, table="t", value="value", index={"changed": "at"}))
        changes = Project(config, builds_indexes=False).sources["s"].origin.changes()
        try:
            found = await changes.highest_stamps(9)
            assert list(map(datetime.fromisoformat, found)) == stamps
            assert await changes.summary_above(found[2]) == (2, found[0])
            for floor, values in zip(found, [[], ["c"], ["c", "b"]], strict=True):
                assert [row.value for _, row in await changes.rows_above(floor, 9)] == values
        finally:
            await changes.close()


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
    if database.kind == "mysql":  # which makes itself a certificate
        tls = f"mysql://reader@{place}/{name}?ssl-mode=REQUIRED&ssl-ca={server.folder}/data"
        with pytest.raises(SourceError) as raised:
            await offered(project(f"{tls}/client-cert.pem", table="t"))
        assert "CERTIFICATE_VERIFY_FAILED" in str(raised.value.__cause__)
        assert await offered(project(f"{tls}/ca.pem", table="t")) == ["x"]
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


@pytest.mark.parametrize("index", [False, True])
async def test_a_key_with_zeros_finds_children_without_them(database, write, index):
    script = """CREATE TABLE team (id int(4) ZEROFILL PRIMARY KEY, name text); INSERT INTO team VALUES (7, 'Red');
        CREATE TABLE task (name text, team int); INSERT INTO task VALUES ('a', 7), ('b', 8)"""
    file = write(f"""
        databases: {{d: "{database(script)}"}}
        sources:
          team: {{table: team, value: id, title: name, index: {index}, timeout: 20s}}
          task: {{table: task, value: name, depends_on: {{team: team}}, index: {index}, timeout: 20s}}
        prompts: {{p: {{arguments: {{team: team, task: task}}}}}}
    """)
    await build_indexes(file)
    async with Completer.from_file(file) as completer:
        for team in ("red", "0007"):
            assert (await completer.complete("p", "task", "", {"team": team})).values == ["a"]
