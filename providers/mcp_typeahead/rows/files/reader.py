"""Opens a file, picks its reader by its extension, and says where it went wrong."""

import codecs
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.errors import SourceFailure

from ..records import BadRecord, Records, RowMaker
from ..row import Row, RowReader
from .delimited import DelimitedFile, Header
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
_NOT_TEXT = (".xlsx", ".xls", ".ods", ".numbers", ".parquet", ".gz", ".zip", ".xlsm")


@dataclass(frozen=True)
class FileRows(RowReader):
    file: Path
    encoding: str
    columns: Columns
    quoting: bool = True

    def stat(self) -> tuple[int, int]:
        """The size and the time of the last change."""
        if self.file.is_dir():
            raise SourceFailure(
                f"{self.file} is a folder; name one file in it, as a source has one"
            )
        if self.file.suffix.lower() in (".db", ".sqlite", ".sqlite3"):
            raise SourceFailure(
                f"{self.file.name} is not a text file; if it is a SQLite database, list it under "
                f"`databases` as sqlite:///{self.file.name}, and write `table:` here"
            )
        if self.file.suffix.lower() in _NOT_TEXT:
            raise SourceFailure(f"{self.file.name} is not a text file; save it as CSV")
        if not self.file.is_file():
            raise SourceFailure(
                f"there is no file {self.file}; paths start from the YAML file's folder"
            )
        status = self.file.stat()
        return status.st_size, status.st_mtime_ns

    async def describe(self) -> Columns:
        with self._naming_the_place():
            header = self._header()
        return self.columns.among(list(filter(None, header.names))) if header else self.columns

    def stream(self) -> Iterator[Row]:
        with self._naming_the_place():
            header = self._header()
            # Where commas separate cells, they are no decimal marks.
            decimal_mark = None if header and header.separator != "," else "."
            maker = RowMaker(self.columns, decimal_mark, strips=True)
            yield from maker.rows(self._records(), again=self._records)

    @contextmanager
    def _naming_the_place(self) -> Iterator[None]:
        try:
            yield
        except BadRecord as bad:
            raise SourceFailure(f"{self.file}:{bad.number}: {bad}", detail=bad.detail) from None
        except UnicodeError:
            problem = f"{self.file} is not {self.encoding} text"
            remedy = "save it as UTF-8, or set `encoding:` to what it is, such as cp1252 or utf-16"
            raise SourceFailure(f"{problem}; {remedy}", key=("encoding",)) from None

    def _header(self) -> Header | None:
        with self._open() as stream:
            return (
                DelimitedFile(stream, self.columns, self.quoting).header
                if self._is_delimited
                else None
            )

    def _records(self) -> Records:
        with self._open() as stream:
            if self._is_delimited:
                yield from DelimitedFile(stream, self.columns, self.quoting).records()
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
