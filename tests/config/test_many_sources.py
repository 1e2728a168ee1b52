"""An edit reopens only what it changed, and builds neither pile up nor leave files behind."""

import errno
import json
import os
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from filelock import FileLock

from mcp_typeahead import Caller, Completer
from mcp_typeahead.project.project import Project
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.search.build import worker
from support.internals import build_indexes
from support.product import complete, eventually, failure, over_stdio, sqlite, typeahead, values

PROMPT = "prompts: {p: {arguments: {a: s}, template: x}}\n"


@pytest.fixture
def indexed(write, tmp_path):
    sqlite(tmp_path / "d.db", "CREATE TABLE t AS SELECT 'Zwolle' AS value")

    def with_sources(*names, template="x", **keys):
        source = {"table": "t", "index": True, "typos": True, **keys}
        document = {
            "server": {"index_dir": "index"},
            "databases": {"d": "sqlite:///d.db"},
            "sources": dict.fromkeys(names, source),
            "prompts": {"p": {"arguments": {"a": names[0]}, "template": template}},
        }
        return write(json.dumps(document))

    return with_sources


@pytest.fixture
def files(tmp_path):
    return lambda pattern="*.index": sorted((tmp_path / "index").glob(pattern))


@asynccontextmanager
async def running(file):
    reloading = ReloadingProject(file)
    async with reloading.running():
        yield reloading


async def reloaded(reloading, edit):
    before = reloading.project
    edit()
    await eventually(lambda: reloading.project is not before)
    return before, reloading.project


async def test_an_edit_keeps_unchanged_sources_and_connections(write, postgres, monkeypatch):
    name, close, closed = postgres.create(), Project.close, []

    async def noting(self, **options):
        await close(self, **options)
        closed.append(self)

    monkeypatch.setattr(Project, "close", noting)

    def edit(value):
        sources = f"sources: {{s: {{query: SELECT 1 AS value}}, v: {{values: [{value}]}}}}"
        return write(f"{PROMPT}databases: {{d: '{postgres.url(name)}'}}\n{sources}")

    def sessions():
        return postgres.sql(f"SELECT pid FROM pg_stat_activity WHERE datname = '{name}'")

    async with running(edit("a")) as reloading:
        catalog = reloading.project.catalog
        await catalog.complete(catalog.find("p", Caller()), "a", "", {}, Caller())
        assert (connected := sessions())
        before, after = await reloaded(reloading, lambda: edit("b"))
        assert after.sources["s"] is before.sources["s"]
        assert after.sources["v"] is not before.sources["v"]
        await eventually(lambda: before in closed)
        assert set(connected.split()) <= set(sessions().split())
    await eventually(sessions, "")


async def test_a_first_build_goes_on_through_edits_and_builds_take_turns(
    indexed, files, monkeypatch
):
    await build_indexes(indexed(*"abc"))  # only to learn the names of the locks
    locks = [FileLock(lock) for lock in files("*.lock")]
    for file in files():
        file.unlink()
    started, start = [], worker.Worker
    monkeypatch.setattr(worker, "Worker", lambda **how: started.append(start(**how)) or started[-1])
    with locks[0], locks[1], locks[2]:
        async with running(indexed(*"abc")) as reloading:
            await reloaded(reloading, lambda: indexed(*"abc", template="edited"))
            assert [each.process.poll() for each in started] == [None, None]
            for lock in locks:
                lock.release()
            await eventually(lambda: len(files()), 3)
    assert len(started) == 3


async def test_an_index_that_cannot_be_opened_is_not_called_damaged(
    indexed, files, monkeypatch, caplog
):
    await build_indexes(indexed("a"))
    built, open_file = files(), Path.open

    def without_descriptors(path, *arguments, **options):
        if path.suffix == ".index":
            raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
        return open_file(path, *arguments, **options)

    async with Completer.from_file(indexed("a")) as completer:
        await completer.close()
        monkeypatch.setattr(Path, "open", without_descriptors)
        assert (await completer.complete("p", "a", "zw")).values == ["Zwolle"]
        monkeypatch.undo()

        async def with_a_typo():
            return (await completer.complete("p", "a", "zwolel")).values

        await eventually(with_a_typo, ["Zwolle"])
    assert "Too many open files" in caplog.text
    assert "damaged" not in caplog.text
    assert files() == built


async def test_only_the_files_of_renamed_sources_are_removed(indexed, files, tmp_path):
    other = indexed("other").rename(tmp_path / "other.yaml")
    for file in (other, indexed("old", "kept")):
        await build_indexes(file)
    built = files()
    typeahead("index", "build", indexed("new", value="misspelt"), status=1)
    assert files() == built
    async with running(indexed("kept")):
        await eventually(lambda: [f.name.split("-")[0] for f in files()], ["kept", "other"])


@pytest.mark.parametrize("path", ["~data/rows.csv", "x" * 5000, "a\\0b"])
async def test_an_impossible_path_is_a_mistake_and_the_next_save_loads(write, caplog, path):
    async with running(write(PROMPT + "sources: {s: {values: [a]}}")) as reloading:
        file = write(PROMPT + f'sources: {{s: {{file: "{path}"}}}}\ninclude: ["~data/*.yaml"]')
        await eventually(lambda: f"{file}:2: " in caplog.text)
        assert f"{file}:2: error" in typeahead("check", file, status=1).stdout
        await reloaded(reloading, lambda: write(PROMPT + "sources: {s: {values: [b]}}"))


async def test_a_large_file_says_at_once_that_it_is_being_indexed(write):
    write("".join(f"row {n} {'x' * 200}\n" for n in range(20_000)), "rows.txt")
    file = write(
        PROMPT + "server: {index_dir: index}\nsources: {s: {file: rows.txt, match: prefix}}"
    )
    async with over_stdio("serve", file) as client:
        assert "its index is being built" in (await failure(complete(client, "p", "a"))).message
        async with Completer.from_file(file) as completer:  # a program waits
            assert (await completer.complete("p", "a", "row 19999")).total == 1
        await eventually(lambda: values(client, "p", "a", "row 7 "), [f"row 7 {'x' * 200}"])


def test_check_names_settings_that_cannot_work(indexed, write):
    file = indexed("a")
    file.write_text(file.read_text().replace('"index"}', '"d.db/index"}'))
    assert "d.db is not a folder" in typeahead("check", file, status=1).stdout
    file = write("""
        packages: {iso: {with: {COLOUR: red}}}
        sources: {s: {values: [{value: a, x: b}], depends_on: {x: {column: x, missing: error}}}}
        prompts: {p: {arguments: {a: {source: s, bind: {x: null}}}, template: x}}
    """)
    report = typeahead("check", file).stdout
    assert f'{file}:1: warning: the package never reads "COLOUR"' in report
    assert f'{file}:3: warning: "a" can never be completed' in report
