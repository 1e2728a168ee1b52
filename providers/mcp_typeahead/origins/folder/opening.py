"""Opens a `folder`."""

from mcp_typeahead.completion.source import Source
from mcp_typeahead.origins.opening import Opening

from .source import FolderSource


def open_source(opening: Opening) -> Source:
    spec = opening.definition.spec
    root = opening.definition.location.locate(spec.folder or "")
    return FolderSource(
        root, spec.glob, folders=spec.folders, hidden=spec.hidden, outside=spec.outside
    )
