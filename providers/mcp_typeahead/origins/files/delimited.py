"""CSV and TSV. The columns that the source names show where the header is, and what separates."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import TextIO

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.origins.records.row_maker import BadRecord, Records

from .lines import Lines, bounded_lines
from .odd_rows import OddLines
from .tables import LINES_BEFORE_HEADER, Header, find_header, records_below

SEPARATORS = ",;\t|"
# With one column nothing separates, so `Washington, D.C.` stays whole.
_NO_SEPARATOR = "\x1f"
_IF_QUOTES_ARE_TEXT = "If quotes are plain text in this file, set `quoting: false`"
_JOINED_ROWS = (
    "a quoted cell here looks like several rows, but is served as one cell. " + _IF_QUOTES_ARE_TEXT
)


@dataclass(frozen=True)
class Delimited(Lines):
    quoting: bool

    def records(self, columns: Columns | None) -> Records:
        split = partial(_rows, odd=self.odd) if self.quoting else _unquoted_rows
        with self._open() as stream:
            header = self._header(stream, columns)
            stream.seek(0)
            lines = islice(bounded_lines(stream), header.line - 1, None)
            yield from records_below(header, split(lines, header.separator, header.line), self.odd)

    def describe(self, columns: Columns) -> Columns:
        with self._open() as stream:
            return columns.among(list(filter(None, self._header(stream, columns).names)))

    def decimal_mark(self, columns: Columns) -> str | None:
        with self._open() as stream:  # commas that separate cells are no decimal marks
            return "." if self._header(stream, columns).separator == "," else None

    def _header(self, stream: TextIO, columns: Columns | None) -> Header:
        top = list(islice(bounded_lines(stream), LINES_BEFORE_HEADER))
        separators = SEPARATORS
        if top and (declared := re.match(r'"?sep=(.)', top[0], re.IGNORECASE)):
            top[0], separators = "\n", declared[1]
        reader = partial(
            csv.reader,
            skipinitialspace=True,
            quoting=csv.QUOTE_MINIMAL if self.quoting else csv.QUOTE_NONE,
        )
        candidates = [
            Header(number, [name.strip() for name in names], separator)
            for number, line in enumerate(top, 1)
            if line.strip(separators + ' "\t\r\n')
            for separator in separators
            for names in reader([line[:100_000]], delimiter=separator)
        ]
        best = find_header(candidates, columns)
        return best if len(best.names) > 1 else replace(best, separator=_NO_SEPARATOR)


def _rows(
    lines: Iterable[str], separator: str, first: int, odd: OddLines
) -> Iterator[tuple[int, list[str]]]:
    # Spaces after a closing quote are harmless, though the strict reader would refuse them.
    padded = re.compile(rf'(?<=[^"\s{re.escape(separator)}]") +(?={re.escape(separator)}|\r?$)')
    tidy = (padded.sub("", line) if '" ' in line and _ends_quoted(line) else line for line in lines)
    reader = csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=True)
    line = first
    try:
        for cells in reader:
            if reader.line_num > line - first + 1 and _may_hold_rows(cells, separator):
                odd.add(line, _JOINED_ROWS)
            yield line, cells
            line = first + reader.line_num
    except csv.Error as error:
        raise BadRecord(
            line, f'{error}; close each quote, and write "" for one inside. {_IF_QUOTES_ARE_TEXT}'
        ) from None


def _unquoted_rows(
    lines: Iterable[str], separator: str, first: int
) -> Iterator[tuple[int, list[str]]]:
    return enumerate((line.rstrip("\r\n").split(separator) for line in lines), first)


def _may_hold_rows(cells: list[str], separator: str) -> bool:
    """Two stray quotes can enclose whole rows. Such a cell has a row's separators for each line."""
    for cell in cells:
        breaks, separators = len(re.findall(r"[\r\n]+", cell)), cell.count(separator)
        is_address = breaks == 1 and separators == cell.count(", ") > 0
        if breaks and not is_address and separators == breaks * (len(cells) - 1):
            return True
    return False


def _ends_quoted(line: str) -> bool:
    return line.count('"') % 2 == 0
