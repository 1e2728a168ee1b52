"""Notices what may be no row of the table: totals, a footer, a second table.

Each could be a real row too, so it is served like any other, and only its line is named.
"""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from math import isclose
from pathlib import Path

from mcp_typeahead.completion.columns import loosely
from mcp_typeahead.origins.records.ranks import NO_RANK, RankError, RankReader

_MOST_NAMED = 10
_ROWS_KEPT = 1000
_MOST_SUMS = 20
_TOTAL = (
    r"(grand |sub[- ]?|sous-)?tota+l[se]?( g[eé]n[eé]ral)?|sum[a]?|s[ou]mme"
    r"|(gesamt|zwischen|teil)(summe|ergebnis)|gesamt"
)
_ONLY_TOTALS = re.compile(rf" *({_TOTAL}):? \W*\d[\W\d]*", re.IGNORECASE)
_LABEL = re.compile(rf"^({_TOTAL})\b|\b({_TOTAL}):?$", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_IS_SERVED = "but is served as a row; remove it if it is none"
_TOTALS = f"this looks like a row of totals, {_IS_SERVED}"
_FOOTER = f"this looks like a footer, {_IS_SERVED}"
_SOMETHING_ELSE = f"this looks like a footer or a second table, {_IS_SERVED}"


@dataclass
class OddLines:
    """The first lines of a file that look odd, and what each looks like. It keeps no cell."""

    looks: dict[int, str] = field(default_factory=dict)

    @property
    def is_full(self) -> bool:
        return len(self.looks) >= _MOST_NAMED

    def add(self, line: int, look: str) -> None:
        if not self.is_full:
            self.looks.setdefault(line, look)

    def warnings(self, file: Path) -> list[str]:
        return [f"{file}:{line}: {look}" for line, look in sorted(self.looks.items())]


class OddRowFinder:
    """Compares rows with the first ones of the table."""

    def __init__(self, names: list[str], odd: OddLines) -> None:
        self._odd = odd
        self._names = names
        self._above: list[list[str]] = []
        self._unbroken = 0  # rows since the last empty one
        self._sums_tried = 0
        self._last: tuple[int, list[str]] = 0, []  # with more than one cell
        self._note = 0  # its line, while only lone cells follow it

    def check(self, line: int, cells: list[str], after_empty_row: bool) -> None:
        if self._odd.is_full:
            return
        # With an empty row after each, the gaps mean nothing.
        is_apart = after_empty_row and self._unbroken > 1
        self._unbroken = 1 if after_empty_row else self._unbroken + 1
        is_early, empty = len(self._above) < _ROWS_KEPT, cells.count("")
        is_lone = empty == len(cells) - 1 > 0
        if self._above and not is_lone:
            self._last, self._note = (line, cells), 0
        if is_early or is_apart or empty:
            cells = [cell.strip() for cell in cells]
            if self._above:
                self._compare(line, cells, is_apart, is_lone)
            if is_early and line not in self._odd.looks:
                self._above.append(cells)

    def finish(self) -> None:
        if _ONLY_TOTALS.fullmatch(" ".join(self._last[1])):
            self._odd.add(self._last[0], _TOTALS)
        if self._note:
            self._odd.add(self._note, _FOOTER)

    def _compare(self, line: int, cells: list[str], is_apart: bool, is_lone: bool) -> None:
        if self._is_totals(cells):
            self._odd.add(line, _TOTALS)
        elif is_apart and self._starts_something_else(cells):
            self._odd.add(line, _SOMETHING_ELSE)
        elif is_lone and not self._note and self._is_note(cells) and self._lacks_a_cell(cells):
            self._note = line

    def _is_totals(self, cells: list[str]) -> bool:
        if _ONLY_TOTALS.fullmatch(" ".join(cells)) and self._lacks_a_cell(cells):
            return True
        may_try = len(self._above) < _ROWS_KEPT and self._sums_tried < _MOST_SUMS
        return may_try and any(map(_LABEL.search, cells)) and self._adds_up(cells)

    def _lacks_a_cell(self, cells: list[str]) -> bool:
        return any(not cell and all(r[at] for r in self._above) for at, cell in enumerate(cells))

    def _adds_up(self, cells: list[str]) -> bool:
        self._sums_tried += 1
        for at, cell in enumerate(cells):
            column = [row[at] for row in self._above]
            read = RankReader(column.copy, ".").read
            with suppress(RankError):
                if (total := read(cell)) and isclose(total, sum(read(c) or 0 for c in column)):
                    return len(column) > 1 or self._lacks_a_cell(cells)
        return False

    def _starts_something_else(self, cells: list[str]) -> bool:
        if len(cells) == 1:
            return self._is_note(cells) or self._has_text_for_number(cells)
        if any(map(_DIGIT.search, cells)):
            is_unlike = 2 * cells.count("") >= len(cells) or self._has_text_for_number(cells)
            return is_unlike and self._lacks_a_cell(cells)
        has_a_name = set(map(loosely, filter(None, cells))) & set(map(loosely, self._names))
        return bool(has_a_name) or self._lacks_a_cell(cells) or self._has_text_for_number(cells)

    def _has_text_for_number(self, cells: list[str]) -> bool:
        return any(
            all(_DIGIT.search(row[at]) for row in self._above)
            for at, cell in enumerate(cells)
            if cell.lower() not in NO_RANK and not _DIGIT.search(cell)
        )

    def _is_note(self, cells: list[str]) -> bool:
        text = max(cells)
        at, words = cells.index(text), text.count(" ")
        is_label = ": " in text and not any(": " in row[at] for row in self._above)
        return is_label or (words > 1 and all(row[at].count(" ") < words for row in self._above))
