"""Opens a `file` or a `values` list."""

from mcp_typeahead.completion.copies.refresher import IndexRefresher
from mcp_typeahead.completion.copies.whole import Reread, WholeCopy
from mcp_typeahead.completion.source import Source
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.origins.opening import Opening

from .reader import FileRows
from .values import ListRows

LARGEST_FILE_IN_MEMORY = 1024 * 1024
LARGEST_FILE_TO_WAIT_FOR = 3 * 1024 * 1024  # its index takes a few seconds


def open_source(opening: Opening) -> Source:
    definition = opening.definition
    if definition.spec.values is not None:
        values = ListRows(definition.spec.values, definition.columns)
        return opening.row_source(values, WholeCopy(opening.in_memory(values, at_once=True)))
    file = _file_rows(definition)
    if fits_in_memory(definition):
        refresher = opening.in_memory(file, at_once=True)
    else:
        refresher = IndexRefresher(definition.name, opening.on_disk(file, str(file.file)))
    is_quick = file.text_size() <= LARGEST_FILE_TO_WAIT_FOR
    return opening.row_source(
        file, WholeCopy(refresher, Reread.IF_CHANGED, waits_for_build=is_quick)
    )


def fits_in_memory(definition: SourceDefinition) -> bool:
    file = _file_rows(definition)
    file.require_file()
    return file.text_size() <= LARGEST_FILE_IN_MEMORY  # a small packed file may hold many rows


def _file_rows(definition: SourceDefinition) -> FileRows:
    spec = definition.spec
    file = definition.location.locate(spec.file or "").absolute()
    return FileRows(file, spec.encoding, definition.columns, spec.quoting, spec.sheet, spec.rows)
