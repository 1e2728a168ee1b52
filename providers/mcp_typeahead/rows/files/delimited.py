"""CSV and TSV. The columns that the source names show where the header is, and what separates."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TextIO

from mcp_typeahead.completion.columns import Columns, loosely

from ..records import BadRecord
from .lines import bounded_lines

SEPARATORS = ",;\t|"
LINES_BEFORE_HEADER = 50
# With one column nothing separates, so `Washington, D.C.` stays whole.
_NO_SEPARATOR = "\x1f"
_IF_QUOTES_ARE_TEXT = "If quotes are plain text in this file, set `quoting: false`"
_TOTAL = r"(grand |sub)?tota+l[se]?( g[eé]n[eé]ral)?|sum[a]?|s[ou]mme|gesamt(summe|ergebnis)?"
_TOTALS = re.compile(rf" *({_TOTAL}):? \W*\d[\W\d]*", re.IGNORECASE)


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]


class DelimitedFile:
    def __init__(self, stream: TextIO, columns: Columns, quoting: bool = True) -> None:
        self._quoting = quoting
        lines = bounded_lines(stream)
        top = list(islice(lines, LINES_BEFORE_HEADER))
        declared = re.match(r'"?sep=(.)', top[0], re.IGNORECASE) if top else None
        if declared:
            top[0] = "\n"
        self.header = _find_header(top, declared[1] if declared else SEPARATORS, columns, quoting)
        self._lines = chain(top, lines)

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        names, first = self.header.names, self.header.line
        width = max(at for at, name in enumerate(names, 1) if name)
        read = _rows if self._quoting else _unquoted_rows
        rows = read(islice(self._lines, first - 1, None), self.header.separator, first)
        header_cells, last = next(rows)[1], None
        for line, cells in rows:
            if not "".join(cells).strip() or cells == header_cells:
                continue
            if len(cells) < width or "".join(cells[len(names) :]).strip():
                raise BadRecord(
                    line,
                    f"the row has {len(cells)} cells, and the header on line {first} has {width}; "
                    "add or remove cells, and quote those that hold the separator",
                )
            yield line, dict(zip(names, cells, strict=False))
            if width == 1 or sum(map(bool, cells)) > 1:  # a footer may follow the totals
                last = line, cells
        if last and _TOTALS.fullmatch(" ".join(last[1])):
            problem = "this looks like a row of totals; remove it, or move it up if it is a value"
            raise BadRecord(last[0], problem)


def _rows(lines: Iterable[str], separator: str, first: int) -> Iterator[tuple[int, list[str]]]:
    # Spaces after a closing quote are harmless, though the strict reader would refuse them.
    padded = re.compile(rf'(?<=[^"\s{re.escape(separator)}]") +(?={re.escape(separator)}|\r?$)')
    tidy = (padded.sub("", line) if '" ' in line and _ends_quoted(line) else line for line in lines)
    reader = csv.reader(tidy, delimiter=separator, skipinitialspace=True, strict=True)
    line = first
    try:
        for cells in reader:
            if separator == "\t" and reader.line_num > line - first + 1:
                _refuse_swallowed_rows(cells, line)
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


def _refuse_swallowed_rows(cells: list[str], line: int) -> None:
    """Many programs write TSV without quoting, so two stray quotes can enclose whole rows."""
    if any("\n" in cell and cell.count("\t") >= len(cells) - 1 for cell in cells):
        problem = "a quote here is closed on a later line, which makes one cell of several rows"
        raise BadRecord(line, f"{problem}. {_IF_QUOTES_ARE_TEXT}")


def _ends_quoted(line: str) -> bool:
    return line.count('"') % 2 == 0


def _find_header(top: list[str], separators: str, columns: Columns, quoting: bool) -> Header:
    wanted = {loosely(name) for name in [*columns.texts, columns.rank] if name}
    wanted |= set() if columns.value else {"value"}
    candidates = [
        Header(number, separator, [name.strip() for name in names])
        for number, line in enumerate(top, 1)
        if line.strip(separators + ' "\t\r\n')
        for separator in separators
        for names in csv.reader(
            [line[:100_000]],
            delimiter=separator,
            skipinitialspace=True,
            quoting=csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE,
        )
    ]
    if not candidates:
        raise BadRecord(1, "the file is empty; it needs a header at least")

    def fit(header: Header) -> tuple[int, int, int]:
        found = len(wanted & set(map(loosely, header.names)))
        return found, sum(map(bool, header.names)), -header.line

    best = max(candidates, key=lambda header: (*fit(header), len(header.names)))
    if not fit(best)[0]:
        first = [header for header in candidates if header.line == candidates[0].line]
        is_one_column = not columns.value and all(fit(header)[1] == 1 for header in first)
        best = max(first, key=lambda header: len(header.names)) if is_one_column else best
        if is_one_column:
            _refuse_possible_title(best, top)
    columns.among([name for name in best.names if name])
    return best if len(best.names) > 1 else Header(best.line, _NO_SEPARATOR, best.names)


def _refuse_possible_title(header: Header, top: list[str]) -> None:
    below = top[header.line : header.line + 1]
    if below and not below[0].strip(SEPARATORS + " \r\n"):
        raise BadRecord(
            header.line, "this may be a title or the header; name the column in `value:`"
        )
