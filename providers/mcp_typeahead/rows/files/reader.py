"""Opens a file, picks its reader by its extension, and says where it went wrong."""

import codecs
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.index.builder import RowSink

from ..records import BadRecord, Records, RowMaker
from .delimited import DelimitedFile
from .lines import read_text
from .structured import read_json, read_json_lines, read_yaml

_DELIMITED = (".csv", ".tsv", ".tab")
_READERS: dict[str, Callable[[TextIO], Records]] = {
    ".json": read_json,
    ".jsonl": read_json_lines,
    ".ndjson": read_json_lines,
    ".yaml": read_yaml,
    ".yml": read_yaml,
}
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".gz", ".zip", ".db", ".sqlite")


@dataclass(frozen=True)
class FileFeed:
    file: Path
    encoding: str
    columns: Columns

    def stat(self) -> tuple[int, int]:
        """The size and the time of the last change."""
        if self.file.suffix.lower() in _NOT_TEXT:
            raise SourceFailure(f"{self.file.name} is not a text file; save it as CSV")
        if not self.file.is_file():
            raise SourceFailure(
                f"there is no file {self.file}; paths start from the YAML file's folder"
            )
        status = self.file.stat()
        return status.st_size, status.st_mtime_ns

    def __call__(self, sink: RowSink) -> None:
        maker = RowMaker(self.columns, strips=True)
        try:
            sink(self._rows(maker))
        except BadRecord as bad:
            raise SourceFailure(f"{self.file}:{bad.number}: {bad}", detail=bad.detail) from None
        except UnicodeError:
            problem = f"{self.file} is not {self.encoding} text"
            remedy = "save it as UTF-8, or set `encoding:` to what it is, such as cp1252 or utf-16"
            raise SourceFailure(f"{problem}; {remedy}", key=("encoding",)) from None

    def _rows(self, maker: RowMaker) -> Iterator[list[Any]]:
        with self._open() as stream:
            if self._is_delimited:
                header = DelimitedFile(stream, self.columns).header
                # Where commas separate cells, they are no decimal marks.
                maker.usual_decimal_mark = "." if header.separator == "," else None
        return maker.rows(self._records(), again=self._records)

    def _records(self) -> Records:
        with self._open() as stream:
            if self._is_delimited:
                yield from DelimitedFile(stream, self.columns).records()
            else:
                yield from _READERS.get(self.file.suffix.lower(), read_text)(stream)

    @property
    def _is_delimited(self) -> bool:
        # Spreadsheets save tab-separated cells as .txt, and only cells have names.
        has_names = any(self.columns.texts) and self.file.suffix.lower() not in _READERS
        return has_names or self.file.suffix.lower() in _DELIMITED

    def _open(self) -> TextIO:
        try:
            name = codecs.lookup(self.encoding).name
            return self.file.open(encoding="utf-8-sig" if name == "utf-8" else name)
        except LookupError:
            problem = f'unknown encoding "{self.encoding}"; write utf-8, cp1252 or utf-16'
            raise SourceFailure(problem, key=("encoding",)) from None
        except OSError as error:
            raise SourceFailure(f"cannot read {self.file}: {error.strerror}") from None
