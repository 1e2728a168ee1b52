"""`advise`, and `explain` as the witness that the advice is used."""

import shutil

import pytest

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
        first_plan = (
            typeahead("explain", file, "p", "town", *asked)
            .stdout.split("Plan:")[1]
            .split("\n\n")[0]
        )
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
        "Count: not needed",
        "Answer: 1 of 1",
    ):
        assert words in explained


def test_the_alembic_revision_goes_up_and_down(database, project, tmp_path):
    url = database(ROWS)
    file, folder = project(url), shutil.copytree(ROOT / "migrations", tmp_path / "migrations")

    advice = typeahead("advise", file).stdout
    typeahead("advise", file, "--alembic", folder)
    alembic(folder, url, "upgrade", "head")
    assert "CREATE" not in typeahead("advise", file).stdout
    alembic(folder, url, "downgrade", "-1")
    assert typeahead("advise", file).stdout == advice
