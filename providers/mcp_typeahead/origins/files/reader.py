"""Picks a file's format by its extension, reads its rows, and says where it went wrong."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.origin import Origin
from mcp_typeahead.config.document import YamlMistake
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.extras import MissingExtraError
from mcp_typeahead.origins.records.row_maker import BadRecord, RowMaker
from mcp_typeahead.search.rows import Row
from mcp_typeahead.search.text.keys import KeyKind
from mcp_typeahead.search.versions import version_of

from .delimited import Delimited
from .documents import PARSERS, Nested
from .format import Format
from .lines import Lines
from .parquet import Parquet
from .sheets import Sheet

_DELIMITED = (".csv", ".tsv", ".tab")
_SHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
DATA_FILES = (*_DELIMITED, *_SHEETS, *PARSERS, ".parquet", ".txt")
_WHOLE_NUMBER = re.compile(r"(-?[1-9][0-9]*|0)(\.0+)?")
_UNREADABLE = {".numbers": "export it as .xlsx", ".gz": "unpack it", ".zip": "unpack it"}


@dataclass(frozen=True)
class FileRows(Origin):
    file: Path
    encoding: str
    columns: Columns
    quoting: bool = True
    sheet: str | None = None
    list_path: str | None = None
    _key_kinds: dict[str | None, KeyKind] = field(default_factory=dict, compare=False, repr=False)
    _warnings: list[str] = field(default_factory=list, init=False, compare=False, repr=False)

    @property
    def format(self) -> Format:
        suffix = self.file.suffix.lower()
        if suffix in _SHEETS:
            return Sheet(self.file, self.sheet)
        if suffix == ".parquet":
            return Parquet(self.file)
        if suffix in PARSERS:
            return Nested(self.file, self.encoding, self.list_path)
        # Spreadsheets save tab-separated cells as .txt, and only cells have names.
        if suffix in _DELIMITED or any(self.columns.texts):
            return Delimited(self.file, self.encoding, self.quoting)
        return Lines(self.file, self.encoding)

    def require_file(self) -> None:
        """Says what to do about a path that is no data file."""
        name, suffix = self.file.name, self.file.suffix.lower()
        if self.file.is_dir():
            raise SourceFailure(
                f"{self.file} is a folder; name one file in it, as a source has one"
            )
        if suffix in (".db", ".sqlite", ".sqlite3"):
            raise SourceFailure(
                f"{name} is not a text file; if it is a SQLite database, list it under "
                f"`databases` as sqlite:///{name}, and write `table:` here"
            )
        if suffix in _UNREADABLE:
            raise SourceFailure(f"{name} is not a text file; {_UNREADABLE[suffix]}")
        if self.sheet is not None and suffix not in _SHEETS:
            raise SourceFailure(f"{name} is no spreadsheet; remove `sheet`", key=("sheet",))
        if self.list_path is not None and suffix not in PARSERS:
            raise SourceFailure(f"{name} is neither JSON nor YAML; remove `rows`", key=("rows",))
        if not self.file.is_file():
            raise SourceFailure(
                f"there is no file {self.file}; paths start from the YAML file's folder"
            )

    def version(self) -> str | None:
        return version_of(self.file)

    def text_size(self) -> int:
        with self.errors_with_location():
            return self.format.text_size()

    async def describe(self) -> Columns:
        with self.errors_with_location():
            return self.format.describe(self.columns)

    def stream(self) -> Iterator[Row]:
        with self.errors_with_location():
            reader = self.format
            records = partial(reader.records, self.columns)
            maker = RowMaker(self.columns, reader.decimal_mark(self.columns), strips=True)
            numeric = dict(enumerate(self.columns.parents))
            for row in maker.rows(records(), again=records):
                for at in list(numeric):
                    if not _WHOLE_NUMBER.fullmatch(row.parents[at] or "0"):
                        del numeric[at]
                yield row
        self._key_kinds.clear()
        self._key_kinds.update(dict.fromkeys(numeric.values(), KeyKind.NUMBER))
        self._warnings[:] = reader.odd.warnings(self.file)

    def warnings(self) -> list[str]:
        return list(self._warnings)

    def key_kinds(self) -> Mapping[str | None, KeyKind]:
        """Data frames save the id 1 as 1.0, so a column of whole numbers is compared by number."""
        return self._key_kinds

    @contextmanager
    def errors_with_location(self) -> Iterator[None]:
        try:
            yield
        except BadRecord as bad:
            raise SourceFailure(f"{self.file}:{bad.number}: {bad}", detail=bad.detail) from None
        except YamlMistake as mistake:
            raise SourceFailure(f"{self.file}:{mistake.line}: {mistake}") from None
        except MissingExtraError as error:
            raise SourceFailure(str(error)) from None
        except OSError as error:
            raise SourceFailure(f"cannot read {self.file}: {error.strerror}") from None
        except UnicodeError:
            problem = f"{self.file} is not {self.encoding} text"
            remedy = "save it as UTF-8, or set `encoding:` to what it is, such as cp1252 or utf-16"
            raise SourceFailure(f"{problem}; {remedy}", key=("encoding",)) from None
