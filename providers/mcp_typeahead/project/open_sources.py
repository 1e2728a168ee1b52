"""A project's sources. A reload keeps each one whose definition has not changed."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mcp_typeahead.completion.copies.whole import WholeCopy
from mcp_typeahead.completion.named_source import NamedSource
from mcp_typeahead.completion.origin import Origin
from mcp_typeahead.completion.row_source import RowSource
from mcp_typeahead.completion.source import Source
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.opening import Opening, index_folder

if TYPE_CHECKING:  # NumPy is loaded with the first index
    from mcp_typeahead.completion.copies.refresher import IndexRefresher


@dataclass(frozen=True)
class OpenSource:
    source: Source
    made_from: object

    @property
    def origin(self) -> Origin | None:
        """A handler and a folder have none, since they cannot list their rows."""
        return self.source.origin if isinstance(self.source, RowSource) else None

    @property
    def refresher(self) -> "IndexRefresher | None":
        """If it has one index of all its rows."""
        copy = self.source.copy if isinstance(self.source, RowSource) else None
        return copy.refresher if isinstance(copy, WholeCopy) else None

    def with_names(self, definition: SourceDefinition) -> Source:
        """The source as requests see it."""
        if names := definition.spec.names:
            return NamedSource(self.source, names, definition.outline, definition.matching)
        return self.source


def open_or_keep(opening: Opening, earlier: OpenSource | None) -> OpenSource:
    """Raises a `SourceFailure` for what is already known to be wrong."""
    opening = replace(opening, definition=opening.definition.without_names())
    try:
        made_from = _inputs_of(opening)
        if earlier and earlier.made_from == made_from:
            return earlier
        return OpenSource(opening.open(), made_from)
    except (OSError, ValueError) as error:  # such as a path that is too long, or holds a NUL
        raise SourceFailure(f"cannot be opened: {getattr(error, 'strerror', error)}") from None


def _inputs_of(opening: Opening) -> object:
    definition, spec = opening.definition, opening.definition.spec
    if spec.loader:
        return object()  # its rows may have changed unseen, so every load calls it
    inputs: list[object] = [
        spec,
        definition.outline,
        definition.location.folder,
        index_folder(opening.config),
    ]
    if spec.handler:
        inputs.append(definition.settings)
    if definition.database:
        inputs.append(opening.databases[definition.database.name])
    if spec.file is not None:
        from mcp_typeahead.origins.files.opening import fits_in_memory  # loads the file readers

        inputs.append(fits_in_memory(definition))
    return inputs
