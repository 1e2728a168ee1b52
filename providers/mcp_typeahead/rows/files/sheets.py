"""Excel and OpenDocument spreadsheets. One sheet is read, like a CSV file."""

import json
import subprocess
import sys
import zipfile
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice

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
        with closing(self._rows()) as rows:
            top = list(islice(rows, LINES_BEFORE_HEADER))
            if not top:
                problem = f"the sheet of {self.file} is empty; name another with `sheet:`"
                raise SourceFailure(problem, key=("sheet",))
            candidates = [Header(line, [cell.strip() for cell in cells]) for line, cells in top]
            header = find_header([each for each in candidates if each.filled], columns)
            # Cells with no name above them are notes beside the table.
            named = [at for at, name in enumerate(header.names) if name]
            table = (
                (line, [cells[at] for at in named])
                for line, cells in chain(top, rows)
                if line >= header.line
            )
            yield from records_below(Header(header.line, list(filter(None, header.names))), table)

    def _rows(self) -> Generator[tuple[int, list[str]]]:
        command = [sys.executable, "-P", sheet_process.__file__, str(self.file)]
        command += [self.name] if self.name else []
        nothing, pipe = subprocess.DEVNULL, subprocess.PIPE
        self.file.open("rb").close()  # for the system's own words, if it cannot be opened
        with subprocess.Popen(command, stdin=nothing, stdout=pipe, stderr=nothing) as process:
            assert process.stdout
            try:
                yield from (self._row(line) for line in process.stdout if line.endswith(b"\n"))
                if process.wait():
                    raise SourceFailure(f"{self.file} is damaged, or {sheet_process.TOO_LARGE}")
            finally:
                process.kill()

    def _row(self, line: bytes) -> tuple[int, list[str]]:
        match json.loads(line.decode()):
            case [number, cells]:
                if len(line) > MAX_CELL_LENGTH and max(map(len, cells)) > MAX_CELL_LENGTH:
                    raise BadRecord(number, f"a cell is longer than {MAX_CELL_LENGTH:,} characters")
                return number, cells
            case {"sheets": names}:
                wanted = f'sheet "{self.name}"' if self.name else "visible sheet"
                problem = f"{self.file} has no {wanted}; set `sheet:` to one of {', '.join(names)}"
                raise SourceFailure(problem, key=("sheet",))
            case other:
                raise SourceFailure(f"{self.file} {other['problem']}")
