"""The only place where support code reaches past the product's public names."""

import asyncio

from mcp_typeahead.config.loading import load_config
from mcp_typeahead.index.build.worker import build_here
from mcp_typeahead.index.store import FileStore
from mcp_typeahead.project.project import Project


async def build_indexes(file):
    """Builds the index of each source that has one, without the cost of a command."""
    async with Project(load_config(file), builds_indexes=False) as project:
        for opened in project.sources.values():
            if opened.refresher and isinstance(opened.refresher.store, FileStore):
                await asyncio.to_thread(build_here, opened.refresher.store.job)
