"""`index build` and `index status`."""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.observability.printable import printable
from mcp_typeahead.printing import duration, say, table

from .importing import importing_without_gc
from .options import File

if TYPE_CHECKING:
    from mcp_typeahead.completion.copies.refresher import IndexRefresher
    from mcp_typeahead.completion.copies.store import FileStore

IndexWork = Callable[[str, "IndexRefresher", "FileStore"], Awaitable[None]]
app = typer.Typer(help="Build index files, or see how they are.", no_args_is_help=True)


@app.command("build")
def build_now(file: File) -> None:
    """Build every index now, with progress."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's threads would only spin
    build(file, only_missing=False)


@app.command()
def status(file: File) -> None:
    """Show each index's age, lag, rows and size."""
    rows = [("source", "age", "lag", "rows", "size", "file")]

    async def describe(name: str, refresher: "IndexRefresher", store: "FileStore") -> None:
        if refresher.index:
            age = refresher.age or 0
            lag = min(age, abs(time.time() - store.files.last_poll())) if refresher.polling else age
            times = duration(age), duration(lag)
            rows.append((name, *times, *_sizes(refresher), str(refresher.index.file)))
        else:
            rows.append((name, "not built", "", "", "", f"none in {store.files.folder}"))

    _for_each_index(file, describe)
    if len(rows) > 1:
        say(*table(rows))


def build(file: Path, *, only_missing: bool) -> None:
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    async def rebuild(name: str, refresher: "IndexRefresher", store: "FileStore") -> None:
        if only_missing and refresher.index:
            return
        store.builds_in_this_process = True
        started, stages = time.monotonic(), set[str]()
        label = TextColumn("{task.description}", markup=False)
        with Progress(SpinnerColumn(), label, TimeElapsedColumn(), transient=True) as display:
            task = display.add_task(printable(f"Indexing {name}"))

            def show(stage: str, rows: int) -> None:
                line = f"Indexing {name}: {stage}"
                display.update(task, description=printable(f"{line} {rows:,} rows"))
                if not display.console.is_terminal and stage not in stages:
                    say(line)
                stages.add(stage)

            await refresher.rebuild(show)
        rows, size = _sizes(refresher)
        say(f"Indexed {name}: {rows} rows, {size}, in {duration(time.monotonic() - started)}")

    _for_each_index(file, rebuild, then_tidy=True)


def _sizes(refresher: "IndexRefresher") -> tuple[str, str]:
    if not (refresher.index and refresher.index.file):
        raise SourceFailure("the index was damaged as soon as it was written; check the disk")
    megabytes = refresher.index.file.stat().st_size / 1e6
    return f"{refresher.index.row_count:,}", f"{megabytes:,.1f} MB"


def _for_each_index(file: Path, work: IndexWork, then_tidy: bool = False) -> None:
    with importing_without_gc():
        from mcp_typeahead.completion.copies.store import FileStore
        from mcp_typeahead.config.loading import load_config
        from mcp_typeahead.project.project import Project

    async def run() -> None:
        mistakes = []
        async with Project(load_config(file), builds_indexes=False) as project:
            indexed = {
                name: (opened.refresher, opened.refresher.store)
                for name, opened in project.sources.items()
                if opened.refresher and isinstance(opened.refresher.store, FileStore)
            }
            for name, (refresher, store) in indexed.items():
                try:
                    refresher.open_newest()
                    await work(name, refresher, store)
                except SourceFailure as failure:
                    mistakes.append(project.config.sources[name].mistake_for(failure))
            if then_tidy and not mistakes:
                project.remove_unused_indexes()
        if mistakes:
            raise ConfigError(mistakes)
        if not indexed:
            say("No source has an index file. Add `index: true` to a table or a query.")

    asyncio.run(run())
