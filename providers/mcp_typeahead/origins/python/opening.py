"""Opens a `loader` or a `handler`."""

from mcp_typeahead.completion.copies.whole import Reread, WholeCopy
from mcp_typeahead.completion.source import Source
from mcp_typeahead.origins.opening import Opening

from .functions import find_function
from .handler import HandlerSource
from .loader import LoaderRows


def open_source(opening: Opening) -> Source:
    definition, spec = opening.definition, opening.definition.spec
    function = find_function(spec.loader or spec.handler or "", definition.location.folder)
    if definition.settings:
        function = definition.settings.bound(function)
    if spec.handler is not None:
        return HandlerSource(function)
    loader = LoaderRows(function, definition.columns)
    reread = Reread.NEVER if spec.refresh == 0 else Reread.FOR_EACH_REQUEST
    return opening.row_source(loader, WholeCopy(opening.in_memory(loader, at_once=False), reread))
