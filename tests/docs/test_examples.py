"""The demo, its migrations, and the files in config/."""

import json
import subprocess
import sys

import pytest
from sqlalchemy import make_url
from sqlalchemy.ext.asyncio import create_async_engine

from mcp_typeahead.demo.geonames import fill
from support.backends import LIVE, MYSQL
from support.fork_server import forked_python
from support.product import alembic, over_stdio, sqlite, typeahead, values
from support.programs import ROOT

MIGRATIONS = ROOT / "migrations"


async def test_the_demo_shows_its_points_and_its_snippet_connects(full_demo):
    folder, printed = full_demo
    for words in (
        "GeoNames",
        "→ São Paulo",
        "hasMore true",
        "→ Munich",
        "Barcelona",
        'destination="janeiro rio"\n  → Rio de Janeiro',
        'destination="copenhgaen"\n  → Copenhagen',
        'country="b"\n  → BR (Brazil)',
        " ms",
        '"id":2267057,"name":"Lisbon"',
        '"99999" is not a value',
    ):
        assert words in printed
    server = json.loads(printed[printed.index("{\n") :])["mcpServers"]["travel"]
    async with over_stdio(*server["args"], command=[server["command"]]) as client:
        assert "Barcelona" in (await values(client, "plan_vacation", "destination", "bar"))[:5]
        [city] = json.loads(
            (await client.read_resource("geo://cities/BR/S%C3%A3o%20Paulo")).contents[0].text
        )
        assert city["timezone"] == "America/Sao_Paulo"
    assert (
        "Index: " + str(folder)
        in typeahead("explain", folder / "geo.yaml", "plan_vacation", "destination").stdout
    )
    assert "SELECT" in typeahead("explain", folder / "geo.yaml", "plan_vacation", "country").stdout
    assert "Errors: 0. Warnings: 0." in typeahead("check", folder / "geo.yaml").stdout
    again = typeahead("demo", folder).stdout
    assert "→ São Paulo" in again
    assert "Creating" not in again


def test_the_demo_takes_its_tour_through_a_small_database(demo):
    printed = typeahead("demo", demo).stdout
    for words in ("→ São Paulo", "→ Munich", "→ Copenhagen", "→ BR (Brazil)", "mcpServers"):
        assert words in printed


def test_the_demo_leaves_another_database_alone(tmp_path):
    before = sqlite(tmp_path / "geo.db", "CREATE TABLE mine (a)").read_bytes()
    assert "not the demo's" in typeahead("demo", tmp_path, status=1).stderr
    assert (tmp_path / "geo.db").read_bytes() == before


@pytest.mark.parametrize("database", LIVE + MYSQL, indirect=True)
def test_migrations_go_up_and_down(database, write):
    url = database("")
    file = write(
        f"databases: {{d: '{url}'}}\nsources: {{a: {{table: cities, value: name}}, b: {{table: city_names, value: name}}}}"
    )
    for move, missing_tables in [
        ("upgrade head", 0),
        ("downgrade -1", 1),
        ("downgrade base", 2),
        ("upgrade head", 0),
    ]:
        alembic(MIGRATIONS, url, *move.split())
        report = typeahead("check", file, "--json", status=int(missing_tables > 0))
        assert len(json.loads(report.stdout)["errors"]) == missing_tables


async def test_the_postgresql_example(postgres, few_cities):
    name = postgres.create()
    alembic(MIGRATIONS, postgres.url(name), "upgrade", "head")
    engine = create_async_engine(
        make_url(postgres.url(name, "owner")).set(drivername="postgresql+asyncpg")
    )
    async with engine.begin() as connection:
        with few_cities():
            await connection.run_sync(fill)
    await engine.dispose()
    async with over_stdio(
        "serve", ROOT / "config/geo-postgres.yaml", env={"GEO_URL": postgres.url(name)}
    ) as client:
        assert await values(
            client, "plan_vacation", "country", "b", {"continent": "south america"}
        ) == ["BR", "BO"]
        assert (
            await values(client, "plan_vacation", "destination", "sao p", {"country": "brazil"})
        )[0] == "São Paulo"


async def test_the_static_example():
    async with over_stdio("serve", ROOT / "config/static.yaml") as client:
        assert await values(client, "review", "framework", "", {"language": "python"}) == [
            "django",
            "fastapi",
        ]
        prompt = await client.get_prompt(
            "review", {"language": "go", "framework": "Gin", "code": "x"}
        )
        assert prompt.messages[0].content.text == "Review this Go code, written for gin:\n\nx"


@pytest.mark.more
@pytest.mark.timeout(180)
def test_the_benchmark_still_runs(postgres, tmp_path):
    tiny = ["--sizes", "5k", "--names", "4", "--requests", "200", "--data", tmp_path]
    tiny += ["--starts", "1", "--cases", "build", "start", "keystrokes", "pending", "prefix"]
    tiny += ["load", "wrap", "finding", "guarded", "outside", "letters", "million"]
    tiny += ["live", "callers", "journal", "report", "wrap_start"]
    (sets := tmp_path / "sets").mkdir()
    for name, text in [("Acme Tools", "Acme Tools Inc."), ("New York City", "NYC")]:
        (sets / f"{name}.json").write_text(json.dumps({"names": [name], "queries": [[text, name]]}))
    tiny += ["--sets", sets]
    # It starts dozens of programs. The figures do not matter here, so they are forked.
    script = f"""
import runpy
from benchmarks.clients import BASELINE, TYPEAHEAD
BASELINE[:1] = TYPEAHEAD[:1] = {forked_python()!r}
runpy.run_module("benchmarks", run_name="__main__")
"""
    printed = subprocess.check_output([sys.executable, "-c", script, *tiny], cwd=ROOT, text=True)
    assert printed.count("###") == 22
    assert "| typeahead, live | 100.0 / 100.0 | 100.0 / 100.0 | 100.0 / 100.0 |" in printed
    assert "| Wrapped call, 5k, median ÷ unwrapped |" in printed
