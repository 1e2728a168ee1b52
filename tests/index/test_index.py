"""The life of an index file."""

import resource
import signal
import sqlite3
import stat
import subprocess
from contextlib import closing

import psutil
import pytest
from filelock import FileLock

from mcp_typeahead import Completer, SourceError
from mcp_typeahead.completion.copies.store import FileStore
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.filters import Filters
from mcp_typeahead.search.storage.blocks import Damaged
from support.distance import Distance
from support.internals import build_indexes
from support.product import TYPEAHEAD, eventually, numbers, over_stdio, sqlite, typeahead, values

TOWNS = "CREATE TABLE towns (name text); INSERT INTO towns VALUES ('Zwolle'), ('Utrecht')"
TYPO = "zwolel"  # only an index finds it


@pytest.fixture
def project(write, tmp_path):
    sqlite(tmp_path / "d.db", TOWNS)

    def with_source(source="table: towns, index: true", url="sqlite:///d.db"):
        return write(f"""
            server: {{index_dir: index}}
            databases: {{d: "{url}"}}
            sources: {{town: {{{source}, typos: true}}}}
            prompts: {{p: {{arguments: {{town: town}}, template: x}}}}
        """)

    return with_source


@pytest.fixture
def files(tmp_path):
    return lambda pattern="*.index": sorted((tmp_path / "index").glob(pattern))


async def ask(completer, text):
    return (await completer.complete("p", "town", text)).values


async def test_answers_are_live_until_the_first_build_ends(project, files):
    await build_indexes(project())  # only to learn the name of the lock that a build takes
    [built], [lock] = files(), files("*.lock")
    built.unlink()
    with FileLock(lock) as held:
        async with Completer.from_file(project()) as completer:
            assert (await ask(completer, "zw"), await ask(completer, TYPO)) == (["Zwolle"], [])
            held.release()
            await eventually(lambda: ask(completer, TYPO), ["Zwolle"])
    assert [stat.S_IMODE(file.stat().st_mode) for file in files()] == [0o600]


@pytest.mark.parametrize("match", ["prefix", "contains", "smart"])
async def test_an_indexed_keystroke_needs_no_database(project, postgres, match):
    name = postgres.create(TOWNS)
    with Distance(postgres.port, 0) as wire:
        url = postgres.url(name).replace(f":{postgres.port}/", f":{wire.port}/")
        await build_indexes(file := project(f"table: towns, index: true, match: {match}", url))
        connections_of_the_build = wire.connections
        async with Completer.from_file(file) as completer:
            answers = [await ask(completer, text) for text in ("", "zw", TYPO, "nowhere")]
        assert answers == [["Utrecht", "Zwolle"], ["Zwolle"], ["Zwolle"], []]
        assert wire.connections == connections_of_the_build > 0


async def test_a_restart_reuses_the_index_without_the_database(project, files, tmp_path):
    assert "not built" in typeahead("index", "status", project()).stdout
    assert "Indexed town: 2 rows" in typeahead("index", "build", project()).stdout
    built = files()
    sqlite(tmp_path / "d.db", "DROP TABLE towns")
    async with Completer.from_file(project()) as completer:
        assert await ask(completer, TYPO) == ["Zwolle"]
    assert files() == built
    assert built[0].name in typeahead("index", "status", project()).stdout


async def test_a_refresh_swaps_in_a_new_file_and_a_failed_one_keeps_the_old(
    project, files, tmp_path, caplog
):
    async with Completer.from_file(project("table: towns, index: {refresh: 1s}")) as completer:
        await eventually(lambda: ask(completer, TYPO), ["Zwolle"])
        first = files()
        sqlite(tmp_path / "d.db", "INSERT INTO towns VALUES ('Zwolle Zuid')")
        await eventually(lambda: ask(completer, TYPO), ["Zwolle", "Zwolle Zuid"])
        sqlite(tmp_path / "d.db", "DROP TABLE towns")
        await eventually(lambda: "cannot be built: no such table" in caplog.text)
        assert await ask(completer, TYPO) == ["Zwolle", "Zwolle Zuid"]
    assert len(files()) == 1
    assert files() != first


async def test_another_definition_or_version_is_built_anew(project, files, monkeypatch):
    await build_indexes(project())
    changed = project("table: towns, where: name <> 'Utrecht', index: true")
    async with Completer.from_file(changed) as completer:
        assert await ask(completer, "") == ["Zwolle"]
        await eventually(lambda: ask(completer, TYPO), ["Zwolle"])
    [before] = files()
    monkeypatch.setattr("mcp_typeahead.search.storage.folder.VERSION", 3)
    async with Completer.from_file(changed) as completer:
        await eventually(lambda: ask(completer, TYPO), ["Zwolle"])
    assert len(files()) == 1
    assert not before.exists()


async def test_a_file_of_version_1_is_replaced(project, files):
    await build_indexes(project())
    [new] = files()
    source, owner, *_ = new.stem.split("-")
    # That version was a SQLite database, with a checksum at the end of its name.
    old = sqlite(new.with_stem(f"{source}-{owner}-{'0' * 16}-1-abcdef01"), "CREATE TABLE rows (v)")
    new.unlink()
    async with Completer.from_file(project()) as completer:
        await eventually(lambda: ask(completer, TYPO), ["Zwolle"])
    assert len(files()) == 1
    assert not old.exists()


def test_an_index_belongs_to_one_role(project, postgres):
    name = postgres.create(TOWNS)
    typeahead("index", "build", project(url=postgres.url(name, "owner")))
    assert "not built" in typeahead("index", "status", project(url=postgres.url(name))).stdout


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-20], lambda data: data.replace(b"Zwolle", b"Zwelle")]
)
async def test_a_damaged_file_is_never_believed(project, files, damage):
    await build_indexes(project())
    [file] = files()
    file.write_bytes(damage(file.read_bytes()))
    async with Completer.from_file(project()) as completer:
        assert await ask(completer, "zw") == ["Zwolle"]
        await eventually(lambda: ask(completer, TYPO), ["Zwolle"])
    assert not file.exists()


@pytest.mark.parametrize("is_opened_first", [False, True])
async def test_a_file_superseded_while_it_is_opened_gives_way_to_the_new_one(
    project, files, monkeypatch, caplog, is_opened_first
):
    file, open_index = project(), FileStore.open
    await build_indexes(file)

    def with_a_build_between(*arguments, **options):
        monkeypatch.setattr(FileStore, "open", open_index)
        opened = is_opened_first and open_index(*arguments, **options)
        typeahead("index", "build", file)
        return opened or open_index(*arguments, **options)

    monkeypatch.setattr(FileStore, "open", with_a_build_between)
    async with Completer.from_file(project("table: towns, index: true, timeout: 30s")) as completer:
        assert await ask(completer, TYPO) == ["Zwolle"]
    assert "damaged" not in caplog.text
    assert len(files()) == 1


async def test_no_changed_byte_reaches_an_answer(project, files, tmp_path):
    sqlite(
        tmp_path / "d.db", f"{numbers(400)} INSERT INTO towns SELECT 'z ' || (n / 2) FROM numbers"
    )
    file, texts = project("table: towns, index: true, match: smart"), ["", "z", "1 z", TYPO]
    await build_indexes(file)
    [index] = files()
    intact, outcomes = index.read_bytes(), set()

    async def answers():
        async with Project(load_config(file), builds_indexes=False) as opened:
            refresher = opened.sources["town"].refresher
            found = refresher.store.open(refresher.store.newest_ns())
            return [await found.view.search(text, Filters()) for text in texts]

    right = await answers()
    for at in [*range(0, len(intact), 61), *range(len(intact) - 12, len(intact))]:
        index.write_bytes(intact[:at] + bytes([intact[at] ^ 1]) + intact[at + 1 :])
        try:
            outcomes.add(await answers() == right)
        except Damaged:
            outcomes.add("noticed")
    assert outcomes == {True, "noticed"}


async def test_damage_while_it_is_open_heals(project, files, tmp_path):
    sqlite(tmp_path / "d.db", f"{numbers(99)} INSERT INTO towns SELECT 'town ' || n FROM numbers")
    await build_indexes(project())
    async with Completer.from_file(project()) as completer:
        assert await ask(completer, "zw") == ["Zwolle"]
        [damaged] = files()
        with damaged.open("r+b") as file:
            file.write(b"\xff" * damaged.stat().st_size)
        assert (await ask(completer, "town 99"))[0] == "town 99"  # a part that was not read before
        await eventually(damaged.exists, False)
        await eventually(lambda: ask(completer, TYPO), ["Zwolle"])


MANY = f"query: {numbers(150_000)} SELECT 'town ' || n AS name FROM numbers, index: true"


def builders():
    """Templates have worker processes too, but those hold no lock."""
    return [
        child
        for child in psutil.Process().children(recursive=True)
        if "concurrency.processes" in str(child.cmdline())
        and any(file.path.endswith(".lock") for file in child.open_files())
    ]


@pytest.mark.fresh_builds
@pytest.mark.more
async def test_a_killed_build_is_started_again(project, files):
    async with Completer.from_file(project(MANY + ", timeout: 30ms")) as completer:
        await eventually(lambda: bool(files("*.draft")))
        [builder] = builders()
        builder.suspend()  # or it might finish before it is killed
        with pytest.raises(SourceError, match="took too long"):
            await ask(completer, "town 149999")
        builder.kill()
        await eventually(lambda: ask(completer, "tonw 149999"), ["town 149999"], patience=120)
    assert files("*.draft") == []


@pytest.mark.more
async def test_a_full_disk_leaves_live_answers_and_heals(project, files, tmp_path):
    """A limit on the size of files stands in for the disk."""
    sqlite(tmp_path / "d.db", f"{numbers(2000)} INSERT INTO towns SELECT n FROM numbers")
    limited = ["bash", "-c", 'trap "" XFSZ; ulimit -S -f 16; exec "$@"', "-", *TYPEAHEAD]
    log = tmp_path / "log"
    env = {"PYTHONDONTWRITEBYTECODE": "1"}  # the limit would leave cut-off .pyc files behind
    async with over_stdio("serve", project(), command=limited, log=log, env=env) as client:
        await eventually(lambda: "free some space" in log.read_text())
        assert await values(client, "p", "town", "zw") == ["Zwolle"]
        [server] = [
            child
            for child in psutil.Process().children()
            if "serve" in child.cmdline() and str(project()) in child.cmdline()
        ]
        server.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        await eventually(lambda: len(files()), 1)
        await eventually(lambda: values(client, "p", "town", TYPO), ["Zwolle"])
    assert len(files("*-*-*")) == 1


async def test_processes_share_one_build(project, files):
    file = project()
    async with (
        over_stdio("serve", file) as one,
        Completer.from_file(file) as two,
        Completer.from_file(file) as three,
    ):
        await eventually(lambda: ask(two, TYPO), ["Zwolle"])
        built = files()
        await eventually(lambda: ask(three, TYPO), ["Zwolle"])
        await eventually(lambda: values(one, "p", "town", TYPO), ["Zwolle"])
    assert files() == built


@pytest.mark.more
def test_the_database_is_released_before_the_sorting(project, tmp_path):
    sqlite(tmp_path / "d.db", f"{numbers(100_000)} INSERT INTO towns SELECT n FROM numbers")
    command = [*TYPEAHEAD, "index", "build", project()]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env={"PYTHONUNBUFFERED": "1"}
    ) as build:
        assert any("ranking" in line for line in build.stdout)
        build.send_signal(signal.SIGSTOP)
        try:
            with closing(sqlite3.connect(tmp_path / "d.db", timeout=0)) as writer, writer:
                assert writer.execute("DELETE FROM towns").rowcount == 100_002
        finally:
            build.kill()


@pytest.mark.parametrize("kind", ["date", "timestamptz", "numeric", "float8", "interval"])
async def test_postgresql_ranks_keep_their_order(project, postgres, kind):
    ranks = (
        ["0999-01-01", "2026-08-04", "infinity"]
        if kind in ("date", "timestamptz")
        else ["-1.5", "9", "10"]
    )
    rows = ", ".join(f"('{name}', '{rank}')" for name, rank in zip("abc", ranks, strict=True))
    name = postgres.create(
        f"CREATE TABLE t (value text, r {kind}); INSERT INTO t VALUES {rows}, ('0', NULL)"
    )
    file = project("table: t, rank: r, index: true", postgres.url(name))
    await build_indexes(file)
    postgres.sql("DROP TABLE t", name)  # so that only the index can answer
    assert typeahead("complete", file, "p", "town").stdout.split() == ["c", "b", "a", "0"]


async def test_a_file_of_an_older_format_is_replaced(project, files, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("mcp_typeahead.search.storage.folder.VERSION", 6)
        await build_indexes(project())
    [old] = files()
    old.write_bytes(b"blocks that are laid out in another way")
    async with Completer.from_file(project()) as completer:
        await eventually(lambda: ask(completer, TYPO), ["Zwolle"])
    [new] = files()
    assert new.name.split("-")[2] != old.name.split("-")[2]  # the digest that holds the version
