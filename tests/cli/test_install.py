"""Clean installs, away from the checkout."""

import shutil
import subprocess
import sys

import duckdb
import openpyxl
import pytest

from support import index_only
from support.browser import form_site
from support.manual import PAGES, blocks, follow, installs
from support.product import over_stdio, values
from support.programs import ROOT, program

pytestmark = [pytest.mark.install, pytest.mark.timeout(1500)]
STATIC = ROOT / "config/static.yaml"


def run(*command, status=0, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, stdin=subprocess.DEVNULL, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def environment_with(folder, *requirements):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", *requirements)
    return folder / "bin"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository with the files as they are now, committed or not."""
    git, folder = program("git", "install Debian's git"), tmp_path_factory.mktemp("clone")
    for name in run(
        git, "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT
    ).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    for step in ("init", "add .", "-c user.name=test -c user.email=test@example.com commit -m All"):
        run(git, *step.split(), cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    """Built from the sdist, so that both are shown to be whole."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--outdir", folder, clone)
    assert len(list(folder.glob("*.tar.gz"))) == 1
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return environment_with(tmp_path_factory.mktemp("venv"), f"{wheel}[demo]")


def test_the_readmes_commands_in_a_fresh_clone(clone):
    [commands] = [block.text for block in blocks(ROOT / "README.md") if "make demo" in block.text]
    assert [line.split("#")[0].strip() for line in commands.splitlines()] == [
        "make demo",
        "make test",
    ]
    for _ in range(2):
        assert "→ São Paulo" in run("make", "demo", cwd=clone)
    assert run("git", "status", "--porcelain", cwd=clone) == ""


def test_the_demo_from_the_wheel(installed, tmp_path):
    assert "→ São Paulo" in run(installed / "typeahead", "demo", "here", cwd=tmp_path)
    with form_site(tmp_path / "here/geo.yaml", command=[installed / "typeahead"]) as site:
        assert "ComboboxNav" in site.get("/").text


async def test_a_git_install_serves_and_takes_each_extra_when_it_is_needed(
    clone, tmp_path, write, mariadb
):
    typeahead = environment_with(tmp_path / "venv", f"git+{clone.as_uri()}") / "typeahead"
    async with over_stdio("serve", STATIC, command=[typeahead]) as client:
        assert await values(client, "review", "framework", "", {"language": "go"}) == ["gin"]
    with_redis = write("server: {rate_limit: 1/second, rate_limit_storage: 'redis://127.0.0.1'}")
    for extra, arguments in [
        ("demo", ["demo"]),
        ("otel", ["serve", STATIC, "--otel"]),
        ("redis", ["serve", with_redis]),
    ]:
        assert f'needs the extra "{extra}"' in run(typeahead, *arguments, status=1, cwd=tmp_path)
    one_row = "CREATE TABLE t AS SELECT 'Rome' AS value"
    duckdb.sql(f"COPY (SELECT 'Rome' AS value) TO '{tmp_path}/t.parquet'")
    book = openpyxl.Workbook()
    book.active.append(["value"]), book.active.append(["Rome"]), book.save(tmp_path / "t.xlsx")
    indexed = "{table: t, index: true}"
    for extra, source, url in [
        ("mysql", indexed, mariadb.url(mariadb.create(one_row))),
        ("excel", "{file: t.xlsx}", None),
        ("duckdb", indexed, index_only.create("duckdb", tmp_path, one_row)),
        ("parquet", "{file: t.parquet}", None),
    ]:
        databases = f"databases: {{d: '{url}'}}\n" if url else ""
        file = write(
            f"{databases}sources: {{s: {source}}}\nprompts: {{p: {{arguments: {{a: s}}}}}}"
        )
        assert f'"{extra}"' in run(typeahead, "complete", file, "p", "a", status=1)
        run(typeahead.with_name("pip"), "install", f"mcp-typeahead[{extra}]")
        run(typeahead, "index", "build", file)
        assert "Rome" in run(typeahead, "complete", file, "p", "a")
        if extra == "duckdb":  # Parquet is read with it too
            run(typeahead.with_name("pip"), "uninstall", "--yes", "duckdb")


async def test_a_new_package_and_iso_install_and_complete(installed, clone, tmp_path, write):
    run(installed / "typeahead", "new-package", "fresh", cwd=tmp_path)
    run(
        installed / "pip",
        "install",
        tmp_path / "typeahead-fresh",
        clone / "providers/typeahead-iso",
        "pytest",
    )
    assert "2 passed" in run(installed / "pytest", cwd=tmp_path / "typeahead-fresh")
    file = write("packages: {fresh: {expose: [paint]}, iso: {expose: [localize]}}")
    async with over_stdio("serve", file, command=[installed / "typeahead"]) as client:
        assert await values(client, "fresh.paint", "colour", "", {"family": "red"}) == [
            "crimson",
            "scarlet",
        ]
        assert await values(
            client, "iso.localize", "subdivision", "bay", {"country": "germany"}
        ) == ["DE-BY"]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if installs(page)], ids=lambda page: page.name
)
def test_a_page_that_installs_does_what_it_shows(page, installed, tmp_path):
    follow(page, tmp_path, installed)
