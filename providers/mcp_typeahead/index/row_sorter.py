"""Puts rows in the order of an answer. SQLite does the sorting, on disk."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import islice

from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.tiers import Match, Matching
from mcp_typeahead.matching.words import natural_order
from mcp_typeahead.rows.row import Rank, Row

_BATCH = 5000
_MOST_REMEMBERED_CHARACTERS = 8_000_000


class RowSorter:
    """A row is one text, with NULs between its cells, which sorts as the cells would."""

    def __init__(self, scratch: sqlite3.Connection, matching: Matching) -> None:
        self._scratch = scratch
        self._order = natural_order if matching.mode is Match.SMART else fold
        self._by_title = matching.by_title
        self.is_rich = False  # some row has a title or a description
        self.copied_value: str | None = None  # of a row that `best_first` has left out
        scratch.execute("CREATE TABLE rows (rank, cells)")

    def add(self, rows: Iterable[Row]) -> Iterator[int]:
        """Yields how many rows it has taken so far."""
        records, count = self._records(rows), 0
        while batch := list(islice(records, _BATCH)):
            self._scratch.executemany("INSERT INTO rows VALUES (?, ?)", batch)
            count += len(batch)
            yield count

    def best_first(self) -> Iterator[list[str]]:
        """The value, title, description, aliases and parents, with empty text for NULL."""
        seen, room = set[str](), _MOST_REMEMBERED_CHARACTERS
        for (text,) in self._scratch.execute("SELECT cells FROM rows ORDER BY rank DESC, cells"):
            cells = text.split("\0")[2:]
            # A copy of a better row changes no answer. A table with few values is mostly copies.
            if text in seen:
                self.copied_value = cells[0]
                continue
            if room > 0:
                seen.add(text)
                room -= len(text)
            cells[1], cells[2] = cells[1][1:], cells[2][1:]
            yield cells

    def _records(self, rows: Iterable[Row]) -> Iterator[tuple[Rank, str]]:
        order = self._order
        for rank, value, title, description, search, parents in rows:
            if not value:
                continue
            if title or description:
                self.is_rich = True
            of_value = order(value)
            cells = [
                order(title) if title and self._by_title else of_value,
                of_value,
                value,
                f"0{title}" if title else "1",  # the first character puts NULL last
                f"0{description}" if description else "1",
            ]
            for cell in (*search, *parents):
                cells.append(cell or "")
            text = "\0".join(cells)
            if text.count("\0") >= len(cells):  # only SQLite can hold a NUL in a cell
                text = "\0".join(cell.replace("\0", "\ufffd") for cell in cells)
            yield rank, text
