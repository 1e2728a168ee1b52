"""Opens a file for one command. Most end too soon to build an index in the background."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from mcp_typeahead.project.project import Project

T = TypeVar("T")


def with_project(
    file: Path, work: Callable[["Project"], Awaitable[T]], *, builds_indexes: bool = False
) -> T:
    from mcp_typeahead.config.loading import load_config
    from mcp_typeahead.project.project import Project

    async def run() -> T:
        with redirect_stdout(sys.stderr):  # a user's module may print
            project = Project(load_config(file), builds_indexes=builds_indexes)
        async with project:
            with redirect_stdout(sys.stderr):
                await project.ready()
            # Connect first, so that connecting does not count against the keystroke's `timeout`.
            await asyncio.gather(*(database.warmed() for database in project.databases.values()))
            return await work(project)

    return asyncio.run(run())
