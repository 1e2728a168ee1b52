"""`advise`, and `explain` as the witness that the advice is used."""

import re
import shutil

import pytest

from mcp_typeahead.authoring.check import checker
from mcp_typeahead.completion.caller import ANONYMOUS
from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.concurrency.deadline import NEVER
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.origins.sql.live.pool import Database
from mcp_typeahead.origins.sql.rows import DatabaseRows
from support.backends import LIVE, MYSQL
from support.product import alembic, numbers, sqlite, typeahead
from support.programs import ROOT

ROWS = f"""CREATE TABLE "Towns" (name text, land text, size integer);
INSERT INTO "Towns" {numbers(30_000)} SELECT 'Tówn ' || n, 'L' || (n % 50), n FROM numbers;"""
ASKED = [["town 123"], ["town 12", "--with", "land=L3"], [""]]


@pytest.fixture
def project(write):
    return lambda url: write(f"""
        databases: {{d: "{url}"}}
        sources:
          town: {{table: Towns, value: name, rank: size, timeout: 20s, count_timeout: 20s, depends_on: {{land: land}}}}
        prompts: {{p: {{arguments: {{land: , town: town}}}}}}
    """)


@pytest.mark.more
def test_postgresql_uses_the_advice_and_answers_as_before(postgres, project):
    name = postgres.create(ROWS)
    file = project(postgres.url(name))
    before = [typeahead("complete", file, "p", "town", *asked, "--json").stdout for asked in ASKED]
    advice = typeahead("advise", file).stdout
    assert postgres.sql("SELECT count(*) FROM pg_indexes WHERE tablename = 'Towns'", name) == "0"
    assert "CONCURRENTLY IF NOT EXISTS" in advice
    postgres.sql(advice + advice, name)
    assert "CREATE" not in typeahead("advise", file).stdout
    for asked, answer in zip(ASKED, before, strict=True):
        assert typeahead("complete", file, "p", "town", *asked, "--json").stdout == answer
        page = typeahead("explain", file, "p", "town", *asked).stdout.split("\nPage")[1]
        first_plan = page.split("Plan:")[1].split("\n\n")[0]
        assert "typeahead_towns_" in first_plan
        assert "Seq Scan" not in first_plan
    postgres.sql(
        """UPDATE pg_index SET indisvalid = false WHERE indrelid = '"Towns"'::regclass""", name
    )
    assert "DROP INDEX CONCURRENTLY" in typeahead("advise", file).stdout


def test_other_programs_can_still_write_to_sqlite(project, tmp_path):
    database = sqlite(tmp_path / "d.db", ROWS)
    file = project("sqlite:///d.db")
    sqlite(
        database,
        typeahead("advise", file).stdout + """INSERT INTO "Towns" VALUES ('a', 'L3', 1); VACUUM""",
    )
    assert "CREATE" not in typeahead("advise", file).stdout
    explained = typeahead("explain", file, "p", "town", "A", "--with", "land=L3").stdout
    for words in (
        "Parent: land = 'L3'",
        ":text = 'a'",
        "USING INDEX typeahead_towns_",
        "Copy: ",
        "Answer: 1 of 1",
    ):
        assert words in explained


@pytest.mark.parametrize("database", LIVE + MYSQL, indirect=True)
def test_the_alembic_revision_goes_up_and_down(database, project, tmp_path):
    url = database(ROWS)
    file, folder = project(url), shutil.copytree(ROOT / "migrations", tmp_path / "migrations")

    advice = typeahead("advise", file).stdout
    typeahead("advise", file, "--alembic", folder)
    revisions = set(folder.glob("versions/*.py"))
    assert "alembic upgrade" in typeahead("advise", file, "--alembic", folder).stdout
    assert set(folder.glob("versions/*.py")) == revisions
    alembic(folder, url, "upgrade", "head")
    assert "CREATE" not in typeahead("advise", file).stdout
    alembic(folder, url, "downgrade", "-1")
    assert typeahead("advise", file).stdout == advice


def test_via_and_inherit_get_indexes(database, write, request, tmp_path):
    url = database(f"""
        CREATE TABLE studio (id integer PRIMARY KEY, land text);
        CREATE TABLE film (id integer PRIMARY KEY, studio_id integer REFERENCES studio);
        CREATE TABLE film_tag (film_id integer REFERENCES film, tag text, PRIMARY KEY (film_id, tag));
        INSERT INTO studio {numbers(3000)} SELECT n, 'L' || n FROM numbers;
        INSERT INTO film SELECT id, id FROM studio; INSERT INTO film_tag SELECT id, land FROM studio""")
    file = write(f"""
        databases: {{d: "{url}"}}
        sources:
          studio: {{table: studio, value: id, index: true, depends_on: {{land: land}}}}
          film:
            table: film
            value: id
            match: words
            depends_on: {{studio: {{column: studio_id, missing: inherit}}, tag: {{column: tag, via: film_tag}}}}
        prompts: {{p: {{arguments: {{land: , tag: , studio: studio, film: film}}}}}}
    """)
    advice = typeahead("advise", file).stdout
    assert sorted(re.findall(r" ON (?:public\.)?(.*);", advice.replace('"', ""))) == [
        "film (studio_id)",
        "film_tag (tag, film_id)",
        "studio (land)",
    ]
    if url.startswith("sqlite"):
        sqlite(tmp_path / "data.db", advice)
    else:
        request.getfixturevalue("postgres").sql(advice, url.rpartition("/")[2])
    assert "CREATE" not in typeahead("advise", file).stdout


def test_only_the_variables_that_a_command_needs_must_be_set(write, tmp_path):
    sqlite(tmp_path / "d.db", ROWS)
    file = write("""
        server:
          auth: {issuer: "${NO_ISSUER}", audience: a, secret: "${NO_SECRET}"}
          rate_limit_storage: ${NO_REDIS}
        databases:
          d: sqlite:///d.db
          far: ${NO_FAR_URL}
          copied: {url: "postgresql://u@127.0.0.1/d", password: "${NO_PASSWORD}"}
        sources:
          land: {file: "${NO_FOLDER}/lands.csv"}
          town: {database: d, table: Towns, value: name, timeout: "${NO_TIME}", depends_on: {land: land}}
          shop: {database: far, table: shops, value: name}
          road: {database: copied, table: roads, value: name, index: {refresh: "${NO_REFRESH}"}}
        prompts: {p: {description: "${NO_TEXT}", arguments: {land: land, town: town}}}
    """)
    assert "└── town (town)" in typeahead("graph", file).stdout
    assert "CREATE INDEX" in typeahead("advise", file, "--database", "d").stdout
    assert re.findall(r"(\w+) is not set", typeahead("advise", file, status=1).stderr) == [
        "NO_FAR_URL"
    ]
    assert "NO_SECRET is not set" in typeahead("check", file, status=1).stdout
    other = write("prompts: {p: {arguments: {a: '${NO_SOURCE}'}}}", "other.yaml")
    assert "NO_SOURCE is not set" in typeahead("graph", other, status=1).stderr


PEOPLE = """
CREATE TABLE people (id integer, tenant varchar(9), given varchar(40), family varchar(40), badge integer);
INSERT INTO people {numbers} SELECT n, tenant, {given}, {family}, n + 500000 FROM (
  SELECT a.n * 250 + b.n AS n, CASE WHEN b.n < 9 THEN 'small' ELSE 'large' END AS tenant
  FROM numbers AS a, numbers AS b) AS pairs;
CREATE INDEX people_by_tenant ON people (tenant);"""
# The steps of a plan that read the whole table, or a whole tenant.
SCAN = re.compile(
    r"Seq Scan on people|SCAN people|table=people type=(ALL|index) "
    r"|(USING INDEX|using|Scan on|key=) ?people_by_tenant"
)


@pytest.mark.parametrize("database", [*LIVE, "mariadb"], indirect=True)
async def test_verifying_scans_no_table_after_the_advice(database, write, tmp_path):
    joined = "CONCAT('{}', n)" if database.kind == "mariadb" else "'{}' || n"
    given, family = joined.format("Ann Lou"), joined.format("Berg")
    url = database(PEOPLE.format(numbers=numbers(250), given=given, family=family))
    file = write(f"""
        databases: {{d: "{url}"}}
        sources:
          person:
            table: people
            value: id
            title: [given, family]
            aliases: badge
            index: true
            depends_on: {{tenant: tenant}}
        prompts: {{p: {{arguments: {{tenant: , person: {{source: person, strict: false}}}}}}}}
    """)
    source = load_config(file).sources["person"]
    rows = DatabaseRows(source, Database(source.database.address))
    asked = [
        (["777"], []),
        ([str(n) for n in range(760, 860)], []),
        (["777", "Ann Lou777 Berg777"], ["Ann Lou777 Berg777", "500778"]),
    ]

    async def verify(session):
        statements, plans, found = await rows.statements(session), [], []
        scope = Scope({"tenant": ("large",)}, NEVER)
        selected = await statements.selection.narrowed(scope, session)
        for values, names in asked:
            statement = await statements.named_rows(session, selected, values, names, [])
            plans.append("\n".join(await session.plan(statement)))
            found.append({row[0] for row in await session.fetch(statement)})
        assert found == [{"777"}, set(asked[1][0]), {"777", "778"}]
        return plans

    async def scans():
        plans = await rows.database.run_within(verify, 60)
        await rows.database.close()
        return [plan for plan in plans if SCAN.search(plan)]

    assert len(await scans()) == len(asked)
    advice = typeahead("advise", file).stdout
    if database.kind == "sqlite":
        sqlite(tmp_path / "data.db", advice)
    else:
        database.server.sql(advice, database.name)
    assert await scans() == []
    assert "CREATE" not in typeahead("advise", file).stdout


@pytest.mark.parametrize(
    ("database", "remedy"),
    [("sqlite", "`typeahead advise`"), ("duckdb", "columns in the database: id, name")],
    indirect=["database"],
)
async def test_check_names_the_remedy_for_slow_verifying(database, remedy, write, monkeypatch):
    url = database("CREATE TABLE t (id integer, name text); INSERT INTO t VALUES (1, 'One')")
    config = load_config(
        write(f"""
            databases: {{d: "{url}"}}
            sources: {{s: {{table: t, value: id, title: name, index: true}}}}
            prompts: {{p: {{arguments: {{a: s}}, template: x}}}}
        """)
    )
    monkeypatch.setattr(checker, "SLOW_ANSWER", NEVER)
    assert await checker.check(config, ANONYMOUS) == checker.Findings()
    monkeypatch.setattr(checker, "SLOW_ANSWER", -NEVER)
    [warning] = (await checker.check(config, ANONYMOUS)).warnings
    assert "verifying a row took" in warning.message
    assert remedy in warning.message


def test_under_row_security_no_index_on_the_fold_is_asked_for(postgres, project):
    policy = (
        'ALTER TABLE "Towns" ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON "Towns" USING (true)'
    )
    advice = typeahead("advise", project(postgres.url(postgres.create(f"{ROWS} {policy}")))).stdout
    assert "under row security" in advice
    assert '("land")' in advice
    assert "lower(" not in advice
