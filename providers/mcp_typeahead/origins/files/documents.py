"""JSON and YAML files, whose records may lie deep inside a document."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.records.nesting import lists_at, row_paths
from mcp_typeahead.origins.records.row_maker import BadRecord

from .json_text import Json, JsonLines
from .lines import Lines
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
class Nested(Lines):
    rows: str | None

    def records(self, columns: Columns | None) -> Iterator[tuple[int, Any]]:
        documents = lists = 0
        with self._open() as stream:
            parser = PARSERS[self.file.suffix.lower()](stream)
            for document in parser.documents():
                documents += 1
                for records in lists_at(document, self.rows or ""):
                    lists += 1
                    for record in records:
                        yield parser.line, record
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
