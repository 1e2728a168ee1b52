"""Reads one sheet's rows, in a process of its own.

calamine holds a whole sheet in memory, empty cells included, and ends the process when that
fails. So it runs apart from the server, under a limit.
"""

from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.user_code.processes import Send, limit_this_process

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
    from python_calamine import CalamineError, PasswordError

    limit_this_process(RLIMIT_CORE=0, RLIMIT_CPU=MAX_SECONDS, RLIMIT_AS=MAX_MEMORY)
    try:
        sheet, advice = _chosen_sheet(file, wanted)
        if sheet.height * sheet.width > MAX_CELLS:
            raise MemoryError
        send(advice)
        rows = (
            (number, [cell if isinstance(cell, str) else _text(cell) for cell in cells])
            for number, cells in enumerate(sheet.iter_rows() if sheet.height else (), 1)
            if cells.count("") < len(cells)
        )
        while batch := list(islice(rows, _ROWS_IN_MESSAGE)):
            send(batch)
    except PasswordError:
        raise SourceFailure(f"{file} has a password; save it without one") from None
    except MemoryError:
        raise SourceFailure(f"{file} {TOO_LARGE}") from None
    except CalamineError as error:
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


def _text(cell: Any) -> str:
    if isinstance(cell, float):  # spreadsheets show 15 digits, so 0.1 + 0.2 is 0.3
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else f"{cell:.15g}"
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell).lower() if isinstance(cell, bool) else str(cell)
