"""`index build` and `index status`."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.core.errors import Fault
from mcp_typeahead.core.printable import printable

from .options import File
from .output import duration, say, table

if TYPE_CHECKING:
    from mcp_typeahead.index.keeper import IndexKeeper

app = typer.Typer(help="Build index files, or see how they are.", no_args_is_help=True)


@app.command("build")
def build_now(file: File) -> None:
    """Build every index now, with progress."""
    build(file, only_missing=False)


@app.command()
def status(file: File) -> None:
    """Show each index's age, rows and size."""
    rows = [("source", "age", "rows", "size", "file")]

    async def describe(name: str, keeper: "IndexKeeper") -> None:
        if keeper.generation:
            rows.append(
                (
                    name,
                    duration(keeper.generation.age),
                    *_sizes(keeper),
                    str(keeper.generation.file),
                )
            )
        else:
            rows.append((name, "not built", "", "", ""))

    _for_each_index(file, describe)
    say(*table(rows) if rows[1:] else ())


def build(file: Path, *, only_missing: bool) -> None:
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    async def rebuild(name: str, keeper: "IndexKeeper") -> None:
        if only_missing and keeper.index:
            return
        started, stages = time.monotonic(), set[str]()
        columns = (
            SpinnerColumn(),
            TextColumn("{task.description}", markup=False),
            TimeElapsedColumn(),
        )
        with Progress(*columns, transient=True) as display:
            task = display.add_task(printable(f"Indexing {name}"))

            def show(stage: str, rows: int) -> None:
                display.update(
                    task, description=printable(f"Indexing {name}: {stage} {rows:,} rows")
                )
                if not display.console.is_terminal and stage not in stages:
                    say(f"Indexing {name}: {stage}")
                stages.add(stage)

            await keeper.rebuild(show)
        rows, size = _sizes(keeper)
        say(f"Indexed {name}: {rows} rows, {size}, in {duration(time.monotonic() - started)}")

    _for_each_index(file, rebuild)


def _sizes(keeper: "IndexKeeper") -> tuple[str, str]:
    if not (keeper.index and keeper.generation):
        raise Fault("the index was damaged as soon as it was written; check the disk")
    return f"{keeper.index.row_count:,}", f"{keeper.generation.file.stat().st_size / 1e6:,.1f} MB"


def _for_each_index(file: Path, work: Callable[[str, "IndexKeeper"], Awaitable[None]]) -> None:
    from mcp_typeahead.config.loading import load_config
    from mcp_typeahead.project.project import Project
    from mcp_typeahead.sources.indexed import IndexedSource

    async def run() -> None:
        mistakes = []
        async with Project(load_config(file), builds_indexes=False) as project:
            indexed = {n: s for n, s in project.sources.items() if isinstance(s, IndexedSource)}
            for name, source in indexed.items():
                try:
                    await source.keeper.open_newest()
                    await work(name, source.keeper)
                except Fault as fault:
                    mistakes.append(project.config.sources[name].blame(fault))
        if mistakes:
            raise ConfigError(mistakes)
        if not indexed:
            say("No source has an index file. Add `index: true` to a table or a query.")

    asyncio.run(run())
