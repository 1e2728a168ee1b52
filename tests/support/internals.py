"""The only place where support code reaches past the product's public names."""

import asyncio
import os
import sys
from subprocess import PIPE, Popen

from mcp_typeahead.completion.copies.store import FileStore
from mcp_typeahead.concurrency import processes
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.project import reloading
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.build import worker
from mcp_typeahead.search.build.builder import no_progress


async def build_indexes(file):
    """Builds the index of each source that has one, without the cost of a command."""
    async with Project(load_config(file), builds_indexes=False) as project:
        for opened in project.sources.values():
            if opened.refresher and isinstance(store := opened.refresher.store, FileStore):
                await asyncio.to_thread(store.build_here, store.newest_ns(), False, no_progress)


def shorten_polls(patch):
    """`patch` is `setattr`, or pytest's, which undoes it."""
    patch(reloading, "_POLL_SECONDS", 0.05)
    patch(FileStore, "look_every", 0.1)


def fork_index_builds(patch, python):
    """A build keeps a process of its own, but takes it from the fork server."""

    class Forked(processes.Worker):
        def __init__(self, stderr, **variables):
            command = [*python(), "-c", f"from {processes.__name__} import main; main()"]
            variables["PYTHONPATH"] = os.pathsep.join(filter(None, sys.path))
            self.process = Popen(command, stdin=PIPE, stdout=PIPE, env=os.environ | variables)

    patch(worker, "Worker", Forked)
