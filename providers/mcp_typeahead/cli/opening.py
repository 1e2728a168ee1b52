"""Opens a file for one command. Most end too soon to build an index in the background."""

import asyncio
import sys
from collections.abc import Awaitable, Callable
from contextlib import aclosing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import Ref
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.printing import complain

from .importing import importing_without_gc

if TYPE_CHECKING:
    from mcp_typeahead.project.project import Project

T = TypeVar("T")


def with_project(
    file: Path,
    caller: Caller,
    work: Callable[["Project", Caller], Awaitable[T]],
    *,
    builds_indexes: bool = False,
) -> T:
    with importing_without_gc():
        from mcp_typeahead.config.loading import load_config
        from mcp_typeahead.config.mistakes import ConfigError
        from mcp_typeahead.project.project import Project
        from mcp_typeahead.server.connections.own_session import OwnSession

    async def run() -> T:
        with redirect_stdout(sys.stderr):  # a user's module may print
            project = Project(load_config(file), builds_indexes=builds_indexes)
        async with aclosing(OwnSession()) as session, project:
            try:
                with redirect_stdout(sys.stderr):
                    await project.ready()
            except ConfigError as error:  # only what needs such a source fails
                complain(*map(str, error.mistakes))
            # Connect first, so that connecting does not count against the keystroke's `timeout`.
            await asyncio.gather(*(database.warmed() for database in project.databases.values()))
            return await work(project, await session.with_host(caller, project.config))

    return asyncio.run(run())


async def build_due_indexes(project: "Project", ref: Ref, argument: str) -> None:
    """Those of an argument and its parents that a server would have built by now."""
    if argument not in ref.arguments:
        return
    for each in (*ref.ancestors[argument], ref.arguments[argument]):
        if not (each.source and project.config.sources[each.source.name].spec.index):
            continue
        name, opened = each.source.name, project.sources[each.source.name]
        if opened.refresher and (project.lacks_index(name) or opened.refresher.has_expired):
            complain(f'Building the index of source "{name}".')
            try:
                await opened.refresher.rebuild(keep_if_unchanged=not project.lacks_index(name))
                await opened.source.ready()
            except SourceFailure as failure:  # a server goes on without it, too
                complain(f"It cannot be built: {failure.in_full()}")
