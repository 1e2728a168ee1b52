"""Excel and OpenDocument spreadsheets. One sheet is read, like a CSV file."""

import json
import subprocess
import sys
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.extras import require_extra

from ..records import BadRecord
from . import sheet_process
from .format import Format
from .tables import LINES_BEFORE_HEADER, MAX_CELL_LENGTH, Header, find_header, records_below

MAX_UNPACKED_BYTES = 512 * 1024 * 1024
_XML_FOR_A_CHARACTER = 5


@dataclass(frozen=True)
class Sheet(Format):
    name: str | None

    def text_size(self) -> int:
        require_extra("excel", "python_calamine", f"reading {self.file.name}")
        size = unpacked = self.file.stat().st_size
        try:
            with zipfile.ZipFile(self.file) as archive:
                unpacked = sum(part.file_size for part in archive.infolist())
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            pass  # .xls is not packed, and a damaged file is reported when it is read
        if unpacked > MAX_UNPACKED_BYTES:
            raise SourceFailure(f"{self.file} unpacks to more than 512 MiB; save the sheet as CSV")
        return max(size, unpacked // _XML_FOR_A_CHARACTER)

    def records(self, columns: Columns | None) -> Iterator[tuple[int, dict[str, str]]]:
        with closing(self._lines()) as lines:
            other_sheets = self._advice_on_sheets(next(lines))
            rows = map(_checked, lines)
            top = list(islice(rows, LINES_BEFORE_HEADER))
            candidates = [Header(line, [cell.strip() for cell in cells]) for line, cells in top]
            if not (candidates := [each for each in candidates if each.filled]):
                raise SourceFailure(f"the sheet of {self.file} is empty{other_sheets}")
            try:
                header = find_header(candidates, columns)
            except SourceFailure as failure:
                failure.args = (f"{failure}{other_sheets}",)
                raise
            # Cells with no name above them are notes beside the table.
            named = [at for at, name in enumerate(header.names) if name]
            table = (
                (line, [cells[at] for at in named])
                for line, cells in chain(top, rows)
                if line >= header.line
            )
            yield from records_below(Header(header.line, list(filter(None, header.names))), table)

    def _advice_on_sheets(self, found: dict[str, list[str]]) -> str:
        advice = f"set `sheet:` to one of {', '.join(found['sheets'])}"
        if not found["chosen"]:
            wanted = f'sheet "{self.name}"' if self.name else "visible sheet"
            raise SourceFailure(f"{self.file} has no {wanted}; {advice}", key=("sheet",))
        return f' (if "{found["chosen"][0]}" is the wrong sheet, {advice})' * (
            len(found["sheets"]) > 1
        )

    def _lines(self) -> Generator[Any]:
        command = [sys.executable, "-P", sheet_process.__file__, str(self.file)]
        command += [self.name] if self.name else []
        nothing, pipe = subprocess.DEVNULL, subprocess.PIPE
        self.file.open("rb").close()  # for the system's own words, if it cannot be opened
        with subprocess.Popen(command, stdin=nothing, stdout=pipe, stderr=nothing) as process:
            assert process.stdout
            try:
                for line in (json.loads(text) for text in process.stdout if text.endswith(b"\n")):
                    if "problem" in line:
                        raise SourceFailure(f"{self.file} {line['problem']}")
                    yield line
                if process.wait():
                    raise SourceFailure(f"{self.file} is damaged, or {sheet_process.TOO_LARGE}")
            finally:
                process.kill()


def _checked(line: Any) -> tuple[int, list[str]]:
    number, cells = line
    if max(map(len, cells)) > MAX_CELL_LENGTH:
        raise BadRecord(number, f"a cell is longer than {MAX_CELL_LENGTH:,} characters")
    return number, cells
