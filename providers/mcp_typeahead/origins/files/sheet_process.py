"""Reads one sheet's rows, in a process of its own.

calamine holds a whole sheet in memory, empty cells included, and ends the process when that
fails. So it runs apart from the server, under a limit.
"""

from collections.abc import Iterator
from datetime import timedelta
from heapq import merge
from itertools import groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import Any

from mcp_typeahead.concurrency.processes import Send, limit_this_process
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.records.ranks import Shown

from .cell_looks import Look, Looks, column_name, looks_in
from .number_formats import formatted

MAX_CELLS = 20_000_000
MAX_MEMORY = 1024**3
MAX_SECONDS = 120
_ROWS_IN_MESSAGE = 100
TOO_LARGE = (
    f"is too large: a sheet may span {MAX_CELLS:,} cells, empty ones included, and take 1 GiB to "
    "read; delete stray cells far from the table, or save it as CSV"
)


def read(send: Send, file: Path, wanted: str | None) -> None:
    """Sends advice for the case that this is the wrong sheet, and then lists of numbered rows."""
    from python_calamine import PasswordError

    limit_this_process(RLIMIT_CORE=0, RLIMIT_CPU=MAX_SECONDS, RLIMIT_AS=MAX_MEMORY)
    try:
        sheet, advice = _chosen_sheet(file, wanted)
        if sheet.height * sheet.width > MAX_CELLS:
            raise MemoryError
        send(advice)
        rows = _shown_rows(sheet, looks_in(file, sheet.name))
        while batch := list(islice(rows, _ROWS_IN_MESSAGE)):
            send(batch)
    except PasswordError:
        raise SourceFailure(f"{file} has a password; save it without one") from None
    except MemoryError:
        raise SourceFailure(f"{file} {TOO_LARGE}") from None
    except SourceFailure:
        raise
    except Exception as error:  # noqa: BLE001 (each parser has errors of its own)
        cause = str(error).partition("\n")[0][:200]
        problem = f"{file} is damaged, too large or no spreadsheet ({cause})"
        raise SourceFailure(f"{problem}; open it and save it again") from None


def _chosen_sheet(file: Path, wanted: str | None) -> tuple[Any, str]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with file.open("rb") as stream:  # by its content, since .xls is often a name for .xlsx
        book = CalamineWorkbook.from_filelike(stream)
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if wanted:
        fitting = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    else:
        fitting = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    choice = f"set `sheet:` to one of {', '.join(names)}"
    if not fitting:
        lacking = f'sheet "{wanted}"' if wanted else "visible sheet"
        raise SourceFailure(f"{file} has no {lacking}; {choice}", key=("sheet",))
    advice = f' (if "{fitting[0]}" is the wrong sheet, {choice})' if len(names) > 1 else ""
    return book.get_sheet_by_name(fitting[0]), advice


def _shown_rows(sheet: Any, looks: Looks) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, from column A on. A merged cell is in each of its rows."""
    margin = [""] * (sheet.start[1] if sheet.height else 0)
    heights = {(a[0] + 1, a[1]): z[0] - a[0] + 1 for a, z in sheet.merged_cell_ranges or ()}
    merged: dict[int, tuple[int, str]] = {}  # by column: the row where it ends, and its text
    rows = ((n, margin + row) for n, row in enumerate(sheet.iter_rows() if sheet.height else (), 1))
    both: Iterator[tuple[int, Any]] = merge(rows, looks, key=itemgetter(0))
    for number, parts in groupby(both, itemgetter(0)):
        found = {type(part): part for _, part in parts}
        values, row_looks = found.get(list, []), found.get(dict, {})
        values += [""] * (max([*row_looks, *merged, 0]) + 1 - len(values))
        if not row_looks and values.count("") == len(values):
            continue
        cells = [value if isinstance(value, str) else _text(value) for value in values]
        for at, look in row_looks.items():
            cells[at] = _shown(values[at], look, f"cell {column_name(at)}{number}")
            if look.rows > 1:
                heights[number, at] = look.rows
        for at in range(len(cells) if heights else 0):
            if (number, at) in heights:
                merged[at] = number + heights[number, at], cells[at]
            elif at in merged and number < merged[at][0]:
                cells[at] = merged[at][1]
        yield number, cells


def _shown(value: Any, look: Look, name: str) -> str:
    if look.is_error:
        cell = Shown()
        cell.problem = f"{name} shows an error; correct it or empty it"
    elif look.is_unsaved:
        cell = Shown()
        cell.is_unsaved = True
        cell.problem = f"{name} is a formula with no saved result; open the file and save it again"
    elif type(value) in (int, float) and (look.shown or look.number_format):
        text = look.shown or formatted(_text(value), look.number_format)
        cell = Shown(text or _text(value))
        cell.number = value
        if text is None:
            cell.problem = f"{name} has a number format that cannot be read; choose General or Text"
    else:
        return _text(value)
    return cell


def _text(cell: Any) -> str:
    if isinstance(cell, float):  # spreadsheets show 15 digits, so 0.1 + 0.2 is 0.3
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else f"{cell:.15g}"
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
