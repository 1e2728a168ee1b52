"""What the reader of one kind of file must do. A new format is one of these."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.origins.records.row_maker import Records

from .odd_rows import OddLines


@dataclass(frozen=True)
class Format(ABC):
    file: Path
    # Filled while `records` are read.
    odd: OddLines = field(default_factory=OddLines, init=False, compare=False)

    @abstractmethod
    def records(self, columns: Columns | None) -> Records:
        """With at least these columns. With None, all columns, under the likeliest header."""

    def text_size(self) -> int:
        """About how many bytes the rows would take as text. It refuses a file past the limits."""
        return self.file.stat().st_size

    def describe(self, columns: Columns) -> Columns:
        """Check the columns, if that can be done without reading the rows."""
        return columns

    def decimal_mark(self, columns: Columns) -> str | None:
        """How to read a rank such as 1.234, if the format settles that."""
        return "."
