"""Opens a `tool` or a `url`."""

from mcp_typeahead.completion.copies.fetched import FetchedCopies
from mcp_typeahead.completion.source import Source
from mcp_typeahead.origins.opening import Opening

from .origin import RemoteOrigin

DEFAULT_CACHE = 60  # seconds


def open_source(opening: Opening) -> Source:
    spec = opening.definition.spec
    seconds = spec.cache if "cache" in spec.model_fields_set else DEFAULT_CACHE
    origin = RemoteOrigin(opening.definition, seconds)
    copy = None if origin.can_search else FetchedCopies(origin, opening.layout, seconds)
    return opening.row_source(origin, copy)
