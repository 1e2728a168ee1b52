"""Ranks as people type them: `1,234`, `12 %`, `2026-08-04`, `4 Aug 2026`."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from functools import cached_property
from typing import Any

from dateutil import parser

NO_RANK = {"", "-", "–", "—", "na", "n/a", "nan", "null", "none", "\\n"}
_SPREADSHEET_ERROR = re.compile(r"#[^\W\d][\w/]*[!?]?")  # such as #N/A, in any language
_DECORATION = re.compile(
    r"^[A-Z]{3}(?= *[\d-])|(?<=[\d–-]) *[A-Z]{3}$|(?<=\d)[.,][–-]|[\s'’_%$€£¥₹]"
)
_NUMBER = {
    ".": re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(,\d{2,3})*,\d{3}|(?=\.\d))(\.\d*)?([eE][-+]?\d+)?"),
    ",": re.compile(r"[-+]?(\d+|[1-9]\d{0,2}(\.\d{3})+|(?=,\d))(,\d*)?([eE][-+]?\d+)?"),
}
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)\b")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class RankError(ValueError):
    """The message completes "the rank …"."""


class Shown(str):
    """A sheet's cell whose text is not simply its value."""

    number: float | None = None  # what it ranks by
    problem = ""  # why it cannot be used as text
    is_unsaved = False  # then it is no rank either


class RankReader:
    """Turns one column's cells into numbers. The other cells settle an ambiguous one."""

    def __init__(
        self, all_cells: Callable[[], Iterable[str]], usual_decimal_mark: str | None
    ) -> None:
        self._all_cells = all_cells
        self._usual_decimal_mark = usual_decimal_mark
        self._holds_dates: bool | None = None

    def read(self, cell: Any) -> float | None:
        cell = cell.number if isinstance(cell, Shown) else cell
        rank = self._parse(cell.strip()) if isinstance(cell, str) else cell
        if rank is None or rank != rank:
            return None
        is_date = isinstance(rank, date)
        if self._holds_dates not in (None, is_date):
            raise RankError("mixes dates and numbers with the ranks above it; use one kind")
        self._holds_dates = is_date
        if isinstance(rank, date):
            moment = rank if isinstance(rank, datetime) else datetime(*rank.timetuple()[:3])
            return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH).total_seconds()
        try:
            return rank if isinstance(rank, int) and abs(rank) < 2**63 else float(rank)
        except (TypeError, OverflowError):
            raise RankError("is neither a number nor a date") from None

    def _parse(self, text: str) -> float | datetime | None:
        if text.isdecimal() and len(text) < 19:
            return int(text)
        bare = _bare(text)
        if bare.lower() in NO_RANK or _SPREADSHEET_ERROR.fullmatch(text):
            return None
        readings = _number_readings(bare)
        if len(set(readings.values())) > 1:
            return readings[self._decimal_mark]
        return next(iter(readings.values())) if readings else self._parse_date(text)

    def _parse_date(self, text: str) -> datetime:
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            orders = _date_orders(text)
        day_first = self._day_comes_first if len(orders) == 2 else orders == {True}
        try:
            # Two defaults give two results when the text leaves out the year.
            one, other = (
                parser.parse(text, dayfirst=day_first, default=datetime(y, 1, 1)) for y in (4, 8)
            )
        except (ValueError, OverflowError):
            raise RankError("is neither a number nor a date; write 1234.5 or 2026-08-04") from None
        if one != other:
            raise RankError("is neither a number nor a date with a year; write 2026-08-04")
        return one

    @cached_property
    def _decimal_mark(self) -> str:
        kinds = {
            (tuple(readings), len(set(readings.values())), "," in cell)
            for cell in self._all_cells()
            if not isinstance(cell, Shown) and (readings := _number_readings(_bare(cell)))
        }
        certain = {marks[0] for marks, _, _ in kinds if len(marks) == 1}
        if len(certain) == 1:
            return certain.pop()
        if len(kinds) == 1:
            return "."  # all are alike, so both readings give one order
        if not certain and self._usual_decimal_mark:
            return self._usual_decimal_mark
        raise RankError("may have decimals or thousands; write ranks without thousands separators")

    @cached_property
    def _day_comes_first(self) -> bool:
        certain = {min(orders) for c in self._all_cells() if len(orders := _date_orders(c)) == 1}
        if len(certain) == 1:
            return certain.pop()
        raise RankError("may start with the day or the month; write dates as 2026-08-04")


def _bare(text: str) -> str:
    return _DECORATION.sub("", unicodedata.normalize("NFKC", text).strip()).replace("−", "-")


def _number_readings(bare: str) -> dict[str, float]:
    """The number that a `_bare` text is, for each decimal mark under which it is one."""
    if negative := re.fullmatch(r"\((.*)\)|(.*)-", bare):  # as accountants write it
        bare = f"-{negative[1] or negative[2]}"
    return {
        mark: number
        for mark, other in (".,", ",.")
        if _NUMBER[mark].fullmatch(bare)
        and math.isfinite(number := float(bare.replace(other, "").replace(mark, ".")))
    }


def _date_orders(text: str) -> set[bool]:
    """For a date such as 04/08/2026, whether the day may come first (True) or second (False)."""
    found = _DAY_AND_MONTH.match(text.strip())
    if not found or int(found[1]) == int(found[3]):
        return set()
    if found[2] == ".":
        return {True}
    return {day_first for day_first in (True, False) if int(found[3 if day_first else 1]) <= 12}
