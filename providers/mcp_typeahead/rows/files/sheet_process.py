"""A program that prints one sheet's rows as lines of JSON, or a line that says what is wrong.

calamine holds a whole sheet in memory, empty cells included, and ends the process when that
fails. So it runs apart from the server, under a limit. Nothing of ours is imported, to start fast.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

MAX_CELLS = 20_000_000
MAX_MEMORY = 1024**3
MAX_SECONDS = 120
TOO_LARGE = (
    f"is too large: a sheet may span {MAX_CELLS:,} cells, empty ones included, and take 1 GiB to "
    "read; delete stray cells far from the table, or save it as CSV"
)


def _lines(file: str, wanted: str | None) -> Iterator[Any]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    with Path(file).open("rb") as stream:  # by its content, since .xls is often a name for .xlsx
        book = CalamineWorkbook.from_filelike(stream)
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in sheets]
    if wanted is None:
        fitting = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    else:
        fitting = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    yield {"sheets": names, "chosen": fitting[:1]}
    if not fitting:
        return
    sheet = book.get_sheet_by_name(fitting[0])
    if sheet.height * sheet.width > MAX_CELLS:
        yield {"problem": TOO_LARGE}
        return
    for number, cells in enumerate(sheet.iter_rows() if sheet.height else (), 1):
        if cells.count("") < len(cells):
            yield number, [cell if isinstance(cell, str) else _text(cell) for cell in cells]


def _text(cell: Any) -> str:
    if isinstance(cell, float):  # spreadsheets show 15 digits, so 0.1 + 0.2 is 0.3
        return str(int(cell)) if cell.is_integer() and abs(cell) < 1e16 else f"{cell:.15g}"
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}"
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def _main(file: str, sheet: str | None = None) -> None:
    from python_calamine import CalamineError, PasswordError

    with suppress(ImportError, ValueError, OSError):  # not every system has these limits
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (MAX_SECONDS, MAX_SECONDS))
        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
    try:
        sys.stdout.writelines(f"{json.dumps(line)}\n" for line in _lines(file, sheet))
        return
    except PasswordError:
        problem = "has a password; save it without one"
    except MemoryError:
        problem = TOO_LARGE
    except CalamineError as error:
        cause = str(error).partition("\n")[0][:200]
        problem = f"is damaged, too large or no spreadsheet ({cause}); open it and save it again"
    print(json.dumps({"problem": problem}))


if __name__ == "__main__":
    _main(*sys.argv[1:])
