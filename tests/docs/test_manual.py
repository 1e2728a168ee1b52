"""The manual's examples run, and nothing public is left out of it."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
import typer.main

import mcp_typeahead
from mcp_typeahead import testing
from mcp_typeahead.cli.app import app
from support.backends import Backend
from support.fork_server import forked_python, forked_typeahead
from support.manual import PAGES, blocks, follow, installs, runs_commands, save
from support.product import over_stdio, sqlite, typeahead, values
from support.programs import ROOT, lacking
from support.schemas import MUSIC

BIN = Path(sys.executable).parent
REFERENCE = (ROOT / "docs/reference.md").read_text()
RUNNABLE = [page for page in PAGES if runs_commands(page) and not installs(page)]
ON_THE_DEMO = [page for page in RUNNABLE if "typeahead-demo/" in page.read_text()]
ON_A_REAL_SERVER = ROOT / "docs/guide-tools.md"


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def forked_bin(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bin")
    for name, command in {"python": forked_python(), "typeahead": forked_typeahead()}.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
        (folder / name).chmod(0o755)
    return folder


@pytest.mark.parametrize(
    "page", [p for p in RUNNABLE if p not in [*ON_THE_DEMO, ON_A_REAL_SERVER]], ids=name_of
)
def test_a_page_does_what_it_shows(page, tmp_path, forked_bin, request, monkeypatch):
    if "$ psql" in page.read_text():
        postgres = request.getfixturevalue("postgres")
        postgres.sql("CREATE DATABASE crm")
        for name, value in {
            "PGHOST": "127.0.0.1",
            "PGPORT": postgres.port,
            "PGUSER": "owner",
        }.items():
            monkeypatch.setenv(name, str(value))
    if "chinook.sqlite" in page.read_text():
        sqlite(tmp_path / "chinook.sqlite", MUSIC)
    follow(page, tmp_path, forked_bin)


@pytest.mark.interop
def test_the_guide_to_tools_does_what_it_shows(tmp_path):
    servers = ROOT / ".tools/mcp1/bin"
    if not (servers / "mcp-server-git").exists():
        lacking("mcp-server-git", "run make interop")
    follow(ON_A_REAL_SERVER, tmp_path, f"{BIN}{os.pathsep}{servers}")


@pytest.mark.parametrize("page", ON_THE_DEMO, ids=name_of)
def test_a_page_on_the_demo_does_what_it_shows(page, tmp_path, full_demo):
    shutil.copytree(full_demo[0], tmp_path / "typeahead-demo")
    follow(page, tmp_path, BIN)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p) and not installs(p)], ids=name_of)
def test_no_block_goes_unused(page):
    for block in blocks(page):
        if not block.title:
            assert block.text.startswith("$ ") == (block.language == "console"), block
        elif block.title != "mcp.json" and page.name != "deployment.md":  # see test_deployment.py
            assert runs_commands(page)
            others = "".join(other.text for other in blocks(page) if other != block)
            assert Path(block.title).stem in others, f"nothing uses {block.title}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_block_is_of_a_kind_that_is_run_and_every_link_leads_somewhere(page):
    for block in blocks(page):
        is_run_elsewhere = (page.name, block.language) in [
            ("README.md", "sh"),
            ("deployment.md", "sql"),
        ]
        assert block.title or block.language == "console" or is_run_elsewhere, block
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


async def test_the_guides_snippet_connects(tmp_path):
    for block in blocks(ROOT / "docs/guide-server.md"):
        if block.title:
            save(block, tmp_path)
    snippet = (tmp_path / "mcp.json").read_text().replace("/path/to/venv/bin", str(BIN))
    [server] = json.loads(snippet.replace("/path/to", str(tmp_path)))["mcpServers"].values()
    async with over_stdio(*server["args"], command=[server["command"]]) as client:
        assert await values(client, "book_room", "room", "", {"office": "zurich"}) == [
            "Säntis",
            "Rigi",
        ]


def table_below(heading):
    """The cells of each row of the reference's first table after this heading."""
    table = re.search(r"(?:^\|.*\n)+", REFERENCE.split(f"# {heading}\n")[1], re.MULTILINE)[0]
    return [line[2:-2].split(" | ") for line in table.splitlines()[2:]]


def quoted_in(cell):
    return re.findall("`(.*?)`", cell)


async def test_smart_finds_what_the_reference_shows(tmp_path):
    [block] = [b for b in blocks(ROOT / "docs/reference.md") if b.title == "names.yaml"]
    save(block, tmp_path)
    async with over_stdio("serve", tmp_path / block.title) as client:
        for typed, first, _ in table_below("Smart matching") + table_below("Close matches"):
            for text in quoted_in(typed):
                assert (await values(client, "find", "name", text))[:1] == [first], text


async def test_identifiers_and_codes_are_found_as_the_reference_shows(tmp_path):
    table = table_below("Identifiers and codes")
    names = [*(first for _, first, _ in table), "loc_name", "MPL-1.1"]
    async with Backend("values", tmp_path, None).holding(names) as ask:
        for typed, first, _ in table:
            assert (await ask.values(*quoted_in(typed)))[:1] == [first]


async def test_smart_orders_as_the_reference_shows(tmp_path):
    shown = [name for *_, names in table_below("Order") for name in names.split(", then ")]
    texts = [name.partition(", with the `search` text ") for name in shown]
    rows = [{"name": name, "alias": alias, "score": n} for n, (name, _, alias) in enumerate(texts)]
    backend = Backend("values", tmp_path, None)
    async with backend.holding(rows, match="smart", search=["alias"]) as ask:
        assert await ask.values("port said") == [row["name"] for row in rows]


async def test_smart_resolves_as_the_reference_shows(tmp_path):
    for typed, stored, resolves in table_below("Resolving"):
        async with Backend("values", tmp_path, None).holding([stored], match="smart") as ask:
            for text in quoted_in(typed):
                assert await ask.resolved(text) == {"yes": stored, "no": text}[resolves]


def test_the_architecture_names_only_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text()
    paths = re.findall(r"`([\w/]+(?:\.py|/))`", page)
    folders = [ROOT, ROOT / "providers/mcp_typeahead"]
    assert paths
    assert [path for path in paths if not any((each / path).exists() for each in folders)] == []


def test_the_least_privilege_role_suffices(postgres, write):
    [role] = [block for block in blocks(ROOT / "docs/deployment.md") if block.language == "sql"]
    name = postgres.create(
        "CREATE TABLE cities AS SELECT 'Rome' AS name, 'IT' AS country_code, 1 AS population, 2 AS private;"
        + role.text
    )
    file = write(f"""
        databases: {{d: "{postgres.url(name, "typeahead")}"}}
        sources: {{s: {{table: cities, value: name, rank: population, depends_on: {{c: country_code}}}}}}
        prompts: {{p: {{arguments: {{c: , a: s}}, template: x}}}}
    """)
    said = typeahead("check", file).stdout
    assert "Errors: 0." in said
    assert "can write" not in said


def test_every_key_is_documented():
    schema = json.loads((ROOT / "config/typeahead.schema.json").read_text())
    keys = {
        key for model in [schema, *schema["$defs"].values()] for key in model.get("properties", ())
    }
    assert [key for key in keys if f"`{key}`" not in REFERENCE] == []


def test_every_command_and_flag_is_documented():
    def spellings(command, path):
        for parameter in command.params:
            yield from (flag for flag in parameter.opts if flag.startswith("-"))
        for name, below in getattr(command, "commands", {}).items():
            yield f"`{' '.join([*path, name])}"
            yield from spellings(below, [*path, name])

    found = set(spellings(typer.main.get_command(app), []))
    assert "--with" in found
    assert [
        word for word in found if not re.search(re.escape(word) + r"(?![\w-])", REFERENCE)
    ] == []


def test_every_export_is_documented():
    manual = (ROOT / "docs/python.md").read_text() + (ROOT / "docs/guide-packages.md").read_text()
    methods = [
        name
        for kind in (mcp_typeahead.Completer, testing.Provider)
        for name in vars(kind)
        if name[0] != "_"
    ]
    names = [*mcp_typeahead.__all__, *testing.__all__, *methods]
    assert [name for name in names if not re.search(rf"`[\w. ]*\b{name}\b", manual)] == []
