"""Builds an index in memory. It has the same format as a file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import TYPE_CHECKING

from mcp_typeahead.search.rows import Row, RowReader
from mcp_typeahead.search.storage.blocks import BlockReader, BlockWriter
from mcp_typeahead.search.storage.layout import Layout

if TYPE_CHECKING:  # NumPy is loaded with the first index
    from mcp_typeahead.search.index import Index


def built_in_memory(layout: Layout, rows: RowReader) -> "Index":
    """It blocks for some 30 µs a row."""
    from mcp_typeahead.search.index import Index

    from .builder import build, no_progress

    memory = BytesIO()
    build(BlockWriter(memory, ""), None, layout, rows, no_progress)
    return Index(BlockReader(BytesIO(memory.getvalue()), ""), layout, counts=True)


def index_of(rows: Iterable[Row], layout: Layout) -> "Index":
    return built_in_memory(layout, _GivenRows(rows))


@dataclass
class _GivenRows(RowReader):
    rows: Iterable[Row]

    def stream(self) -> Iterator[Row]:
        return iter(self.rows)
