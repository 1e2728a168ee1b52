"""Excel and OpenDocument spreadsheets. One sheet is read, like a CSV file."""

import zipfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from mcp_typeahead.completion.columns import Columns, loosely
from mcp_typeahead.concurrency.processes import Worker
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.extras import require_extra
from mcp_typeahead.origins.records.ranks import Shown
from mcp_typeahead.origins.records.row_maker import BadRecord

from . import sheet_process
from .format import Format
from .tables import LINES_BEFORE_HEADER, MAX_CELL_LENGTH, Header, find_header, records_below

MAX_UNPACKED_BYTES = 512 * 1024 * 1024
_XML_FOR_A_CHARACTER = 5
# Without the formats, the code `02134` would become 2134, and an error an empty cell.
_IS_BINARY = "is a binary workbook (.xlsb), whose number formats we cannot read; save it as .xlsx"


@dataclass(frozen=True)
class Sheet(Format):
    name: str | None

    def text_size(self) -> int:
        require_extra("excel", "python_calamine", f"reading {self.file.name}")
        require_extra("excel", "xlrd", f"reading {self.file.name}")
        size = unpacked = self.file.stat().st_size
        try:
            with zipfile.ZipFile(self.file) as archive:
                if "xl/workbook.bin" in archive.namelist():
                    raise SourceFailure(f"{self.file} {_IS_BINARY}")
                unpacked = sum(part.file_size for part in archive.infolist())
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            pass  # .xls is not packed, and a damaged file is reported when it is read
        if unpacked > MAX_UNPACKED_BYTES:
            raise SourceFailure(f"{self.file} unpacks to more than 512 MiB; save the sheet as CSV")
        return max(size, unpacked // _XML_FOR_A_CHARACTER)

    def records(self, columns: Columns | None) -> Iterator[tuple[int, dict[str, str]]]:
        self.file.open("rb").close()  # for the system's own words, if it cannot be opened
        with closing(Worker()) as worker:
            ended = f"{self.file} is damaged, or {sheet_process.TOO_LARGE}"
            messages = worker.run(sheet_process.read, self.file, self.name, if_ended=ended)
            other_sheets = next(messages)
            rows = map(_checked, chain.from_iterable(messages))
            top = list(islice(rows, LINES_BEFORE_HEADER))
            candidates = [Header(line, [cell.strip() for cell in cells]) for line, cells in top]
            if not (candidates := [each for each in candidates if each.filled]):
                raise SourceFailure(f"the sheet of {self.file} is empty{other_sheets}")
            try:
                header = find_header(candidates, columns)
            except SourceFailure as failure:
                failure.args = (f"{failure}{other_sheets}",)
                raise
            names = list(filter(None, header.names))
            table = _table(header, chain(top, rows), columns)
            yield from records_below(Header(header.line, names), table, self.odd)


def _table(
    header: Header, rows: Iterable[tuple[int, list[str]]], columns: Columns | None
) -> Iterator[tuple[int, list[str]]]:
    """Cells with no name above them are notes beside the table."""
    named, last = [at for at, name in enumerate(header.names) if name], header.line
    for line, cells in rows:
        if line < header.line:
            continue
        if line > last + 1:
            yield line - 1, []
        for name, cell in zip(header.names, cells, strict=False):
            if isinstance(cell, Shown) and cell.problem and name and columns:
                used = [columns.value or "value", *columns.texts, cell.is_unsaved and columns.rank]
                if len(named) == 1 or loosely(name) in [loosely(each) for each in used if each]:
                    raise BadRecord(line, cell.problem)
        yield line, [cells[at] if at < len(cells) else "" for at in named]
        last = line


def _checked(line: Any) -> tuple[int, list[str]]:
    number, cells = line
    if max(map(len, cells)) > MAX_CELL_LENGTH:
        raise BadRecord(number, f"a cell is longer than {MAX_CELL_LENGTH:,} characters")
    return number, cells
