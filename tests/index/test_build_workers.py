"""A large build shares its work among processes."""

import os
import random
import resource
import subprocess
import sys
from dataclasses import dataclass
from io import BytesIO

import psutil
import pytest

from mcp_typeahead import Completer
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.build import key_groups
from mcp_typeahead.search.build.builder import build, no_progress
from mcp_typeahead.search.build.memory import built_in_memory
from mcp_typeahead.search.rows import Row, RowReader
from mcp_typeahead.search.storage.blocks import BlockWriter
from mcp_typeahead.search.storage.layout import Layout
from mcp_typeahead.search.text.tiers import Match, Matching
from support.product import TYPEAHEAD, eventually, numbers, sqlite

WORDS = [
    "São",
    "Paulo",
    "München",
    "C++",
    "#top",
    "OrderItems",
    "Москва",
    "北京",
    "of",
    "42",
    "Sam",
]


@dataclass
class Towns(RowReader):
    count: int = 3000

    def stream(self):
        chance = random.Random(0)
        for number in range(self.count):
            name, alias = (" ".join(chance.choices(WORDS, k=chance.randint(1, 9))) for _ in "ab")
            value = chance.choice([str(number % 900), name])
            title, parent = chance.choice([name, None]), chance.choice(["BR", "br ", "007"])
            yield Row(number % 7, value, title, None, [alias], [parent], str(number))


def layout(mode=Match.SMART):
    return Layout(Matching(mode), ("country",), alias_count=1, searched_count=1, has_keys=True)


def built(mode=Match.SMART, progress=no_progress, rows=3000):
    file = BytesIO()
    build(BlockWriter(file, ""), None, layout(mode), Towns(rows), progress, may_start_workers=True)
    return file.getvalue()


@pytest.fixture
def workers(monkeypatch):
    """Those that have been started. A thousand rows are enough for them, and the cores are two."""
    started = []

    class Noted(key_groups.Worker):
        def __init__(self, **options):
            super().__init__(**options)
            started.append(self.process)

    monkeypatch.setattr(key_groups, "Worker", Noted)
    monkeypatch.setattr(key_groups, "FEWEST_ROWS_FOR_WORKERS", 1000)
    monkeypatch.setattr(key_groups, "usable_cores", lambda: 2)
    return started


def have_ended(workers):
    return bool(workers) and all(worker.poll() is not None for worker in workers)


@pytest.mark.parametrize("most_bytes", [50_000, 50_000_000])
@pytest.mark.parametrize("mode", [Match.SMART, Match.CONTAINS])
def test_the_file_is_the_same_with_any_number_of_cores(monkeypatch, workers, mode, most_bytes):
    limits = dict.fromkeys(key_groups.KeyGroup, most_bytes)
    monkeypatch.setattr(key_groups, "MOST_BYTES_IN_MEMORY", limits)
    with_workers = built(mode)
    assert have_ended(workers)
    workers.clear()
    monkeypatch.setattr(key_groups, "usable_cores", lambda: 1)
    assert built(mode) == with_workers
    assert workers == []


def test_small_builds_and_those_in_memory_start_no_process(workers):
    built(rows=999)
    built_in_memory(layout(), Towns())
    assert workers == []


@pytest.mark.parametrize("stage", ["ranking", "sorting"])
def test_a_killed_worker_fails_the_build(workers, stage):
    def kill_one(now, rows):
        if now == stage:
            workers[1].kill()
            workers[1].wait()

    with pytest.raises(SourceFailure, match=r"the index build ended early \(status -9\)"):
        built(progress=kill_one)
    assert have_ended(workers)


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
@pytest.mark.parametrize("most_bytes", [50_000, 50_000_000])
def test_a_worker_reports_a_full_disk(monkeypatch, workers, most_bytes):
    """A limit on the size of files stands in for the disk. It fills early, or only at the end."""
    limits = dict.fromkeys(key_groups.KeyGroup, most_bytes)
    monkeypatch.setattr(key_groups, "MOST_BYTES_IN_MEMORY", limits)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def fill_disk(stage, rows):
        if stage == "ranking":
            resource.prlimit(workers[1].pid, resource.RLIMIT_FSIZE, (100, 100))

    with pytest.raises(OSError, match="File too large"):
        built(progress=fill_disk, rows=8000)
    assert have_ended(workers)


@pytest.fixture
def large_project(write, tmp_path):
    if key_groups.usable_cores() == 1:
        pytest.skip("one core gets no workers")
    rows = f"{numbers(60_000)} INSERT INTO towns SELECT 'town ' || n FROM numbers"
    sqlite(tmp_path / "d.db", f"CREATE TABLE towns (name text); {rows}")
    return write("""
        server: {index_dir: index}
        databases: {d: "sqlite:///d.db"}
        sources: {town: {table: towns, index: true, typos: true}}
        prompts: {p: {arguments: {town: town}, template: x}}
    """)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("stage", ["ranking", "sorting"])
async def test_workers_end_quietly_with_a_killed_command(large_project, stage):
    with subprocess.Popen(
        [*TYPEAHEAD, "index", "build", large_project],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONUNBUFFERED": "1"},
    ) as command:
        assert any(stage in line for line in command.stdout)
        workers = psutil.Process(command.pid).children(recursive=True)
        command.kill()
        assert workers
        await eventually(lambda: all(map(is_gone, workers)))
        assert command.stderr.read() == ""


@pytest.mark.fresh_builds
async def test_a_server_builds_at_low_priority(large_project):
    def workers():
        return [worker for child in psutil.Process().children() for worker in child.children()]

    async def suggested():
        return (await completer.complete("p", "town", "tonw 59999")).values[:1]

    others = workers()
    async with Completer.from_file(large_project) as completer:
        await eventually(lambda: len(set(workers()) - set(others)), 3)
        assert {worker.nice() for worker in set(workers()) - set(others)} == {
            min(19, os.nice(0) + 10)
        }
        await eventually(suggested, ["town 59999"])
