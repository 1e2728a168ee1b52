"""The formats that are text: delimited cells, JSON and YAML, and one value a line."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TextIO

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.errors import SourceFailure

from ..records import BadRecord, Records
from .delimited import DelimitedFile
from .format import Format
from .json_text import Json, JsonLines
from .lines import read_text
from .nesting import RowFinder, row_paths
from .tables import Header
from .yaml_text import Yaml

PARSERS: dict[str, type[Json | JsonLines | Yaml]] = {
    ".json": Json,
    ".geojson": Json,
    ".jsonl": JsonLines,
    ".ndjson": JsonLines,
    ".yaml": Yaml,
    ".yml": Yaml,
}
_PATHS_SHOWN = 10


@dataclass(frozen=True)
class Lines(Format):
    encoding: str

    def records(self, columns: Columns | None) -> Records:
        with self._open() as stream:
            yield from read_text(stream)

    def _open(self) -> TextIO:
        try:
            name = codecs.lookup(self.encoding).name
            return self.file.open(encoding="utf-8-sig" if name == "utf-8" else name)
        except LookupError:
            problem = f'unknown encoding "{self.encoding}"; write utf-8, cp1252 or utf-16'
            raise SourceFailure(problem, key=("encoding",)) from None


@dataclass(frozen=True)
class Delimited(Lines):
    quoting: bool

    def records(self, columns: Columns | None) -> Records:
        with self._open() as stream:
            yield from DelimitedFile(stream, columns, self.quoting).records()

    def describe(self, columns: Columns) -> Columns:
        return columns.among(list(filter(None, self._header(columns).names)))

    def decimal_mark(self, columns: Columns) -> str | None:
        # Where commas separate cells, they are no decimal marks.
        return "." if self._header(columns).separator == "," else None

    def _header(self, columns: Columns) -> Header:
        with self._open() as stream:
            return DelimitedFile(stream, columns, self.quoting).header


@dataclass(frozen=True)
class Nested(Lines):
    rows: str | None

    def records(self, columns: Columns | None) -> Iterator[tuple[int, Any]]:
        documents = lists = 0
        with self._open() as stream:
            parser = PARSERS[self.file.suffix.lower()](stream)
            for document in parser.documents():
                finder = RowFinder()
                for record in finder.records(document, self.rows or ""):
                    yield parser.line, record
                documents, lists = documents + 1, lists + finder.has_found
        # With a path, some of the documents may be about other things.
        if lists < (min(documents, 1) if self.rows else documents):
            raise self._no_rows()

    def row_paths(self) -> list[str]:
        with self._open() as stream:
            return row_paths(PARSERS[self.file.suffix.lower()](stream).documents())

    def _no_rows(self) -> SourceFailure:
        paths = self.row_paths()
        shown = ", ".join(f'"{path}"' for path in paths[:_PATHS_SHOWN] if path)
        advice = f"set `rows:` to one of {shown}" if shown else "it holds none"
        if not self.rows:
            problem = "the file must hold a list of strings or of mappings"
            return BadRecord(1, f"{problem}; or {advice}" if shown else problem)
        if "" in paths:
            advice = "remove `rows`, as the file is a list" + (f", or {advice}" if shown else "")
        return SourceFailure(f'{self.file} has no list at "{self.rows}"; {advice}', key=("rows",))
