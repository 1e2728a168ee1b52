"""The only place where support code reaches past the product's public names."""

from mcp_typeahead.config.loading import load_config
from mcp_typeahead.project.project import Project


async def build_indexes(file):
    """Builds the index of each source that has one, without the cost of a command."""
    async with Project(load_config(file), builds_indexes=False) as project:
        for source in project.sources.values():
            if refresher := getattr(source, "refresher", None):
                await refresher.rebuild(lambda *_: None)
