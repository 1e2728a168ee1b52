"""Text with one value a line, and what the other text formats share with it."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.records.row_maker import BadRecord, Records

from .format import Format

MAX_LINE_LENGTH = 1_000_000


@dataclass(frozen=True)
class Lines(Format):
    encoding: str

    def records(self, columns: Columns | None) -> Records:
        with self._open() as stream:
            numbered = enumerate(bounded_lines(stream), 1)
            yield from ((number, line) for number, line in numbered if line.strip())

    def _open(self) -> TextIO:
        try:
            name = codecs.lookup(self.encoding).name
            return self.file.open(encoding="utf-8-sig" if name == "utf-8" else name)
        except LookupError:
            problem = f'unknown encoding "{self.encoding}"; write utf-8, cp1252 or utf-16'
            raise SourceFailure(problem, key=("encoding",)) from None


def bounded_lines(stream: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_LENGTH + 1), ""), 1):
        if len(line) > MAX_LINE_LENGTH:
            raise BadRecord(number, f"the line is longer than {MAX_LINE_LENGTH:,} characters")
        yield without_nul(line, number)


def without_nul(text: str, line: int) -> str:
    if "\0" in text:
        raise BadRecord(
            line, "it holds a NUL character; remove it, or set `encoding:` if it is UTF-16"
        )
    return text
