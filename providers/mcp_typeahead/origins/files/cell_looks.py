"""What calamine does not tell of cells: formats, errors and unsaved formulas."""

from collections.abc import Iterator
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from .number_formats import BUILT_IN

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"


class Look(NamedTuple):
    number_format: str = ""
    shown: str = ""  # .ods saves the text of a number too
    is_error: bool = False
    is_unsaved: bool = False
    rows: int = 1  # that it is merged over


# Rows are counted from 1 and columns from 0. Ordinary cells are left out.
Looks = Iterator[tuple[int, dict[int, Look]]]


def looks_in(file: Path, sheet: str) -> Looks:
    with file.open("rb") as stream:  # not `is_zipfile`, since an .xls file may embed an archive
        is_packed = stream.read(2) == b"PK"
    if not is_packed:
        yield from _xls_looks(file, sheet)
        return
    with ZipFile(file) as archive:
        if "xl/workbook.xml" in archive.namelist():
            yield from _xlsx_looks(archive, sheet)
        elif "content.xml" in archive.namelist():
            yield from _ods_looks(archive, sheet)


def _xls_looks(file: Path, sheet: str) -> Looks:
    import xlrd

    book = xlrd.open_workbook(str(file), StringIO(), formatting_info=True, on_demand=True)
    for number, row in enumerate(book.sheet_by_name(sheet).get_rows(), 1):
        looks = {}
        for at, cell in enumerate(row):
            if cell.ctype == xlrd.XL_CELL_ERROR:
                looks[at] = Look(is_error=True)
            elif cell.ctype == xlrd.XL_CELL_NUMBER:
                looks[at] = Look(book.format_map[book.xf_list[cell.xf_index].format_key].format_str)
        yield number, looks


def _xlsx_looks(archive: ZipFile, sheet: str) -> Looks:
    def elements(part: str, path: str) -> list[Element]:
        return fromstring(archive.read(part)).findall(path) if part in archive.namelist() else []

    [entry] = [e for e in elements("xl/workbook.xml", "*/{*}sheet") if e.get("name") == sheet]
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    targets = {e.get("Id"): e.attrib["Target"] for e in elements("xl/_rels/workbook.xml.rels", "*")}
    part = "xl/" + targets[link].removeprefix("/").removeprefix("xl/")
    custom = elements("xl/styles.xml", "{*}numFmts/*")
    codes = BUILT_IN | {e.attrib["numFmtId"]: e.attrib["formatCode"] for e in custom}
    styles = enumerate(elements("xl/styles.xml", "{*}cellXfs/*"))
    formats = {str(at): codes.get(style.get("numFmtId", ""), "") for at, style in styles}
    number = 0
    for _, row in iterparse(archive.open(part)):
        if not row.tag.endswith("}row"):
            continue
        number, at, looks = int(row.get("r", number + 1)), -1, {}
        formula, result = (row.tag.removesuffix("row") + name for name in "fv")
        for cell in row:
            at = _column(name) if (name := cell.get("r")) else at + 1
            saved, kind = cell.findtext(result), cell.get("t", "n")
            if kind == "e":
                looks[at] = Look(is_error=True)
            elif cell.find(formula) is not None and (saved is None or (kind == "n" and not saved)):
                looks[at] = Look(is_unsaved=True)
            elif saved and kind == "n" and (code := formats.get(cell.get("s", "0"))):
                looks[at] = Look(code)
        if looks:
            yield number, looks
        row.clear()


def _ods_looks(archive: ZipFile, sheet: str) -> Looks:
    number, is_wanted = 1, False
    for event, row in iterparse(archive.open("content.xml"), ("start", "end")):
        if row.tag == f"{_TABLE}table":
            is_wanted = row.get(f"{_TABLE}name") == sheet
        elif event == "end" and row.tag == f"{_TABLE}table-row":
            if is_wanted:
                repeats = int(row.get(f"{_TABLE}number-rows-repeated", 1))
                if looks := dict(_ods_cells(row)):
                    yield from ((number + down, looks) for down in range(repeats))
                number += repeats
            row.clear()


def _ods_cells(row: Element) -> Iterator[tuple[int, Look]]:
    at = 0
    for cell in row:
        text = cell.find("{*}p")
        is_number = f"{_OFFICE}value" in cell.attrib
        look = Look(
            shown="".join(text.itertext()) if is_number and text is not None else "",
            is_error=cell.get(f"{_CALC}value-type") == "error",
            is_unsaved=f"{_TABLE}formula" in cell.attrib and text is None and not is_number,
            rows=int(cell.get(f"{_TABLE}number-rows-spanned", 1)),
        )
        repeats = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        if look != Look():
            yield from ((at + across, look) for across in range(repeats))
        at += repeats


def _column(cell_name: str) -> int:
    number = 0
    for letter in cell_name.rstrip("0123456789"):
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def column_name(at: int) -> str:
    return (column_name(at // 26 - 1) if at >= 26 else "") + chr(ord("A") + at % 26)
