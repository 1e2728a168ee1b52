"""Puts rows in the order of an answer. SQLite does the sorting, on disk."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import islice

from mcp_typeahead.index.storage.layout import Layout
from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.tiers import Match
from mcp_typeahead.matching.words import natural_order
from mcp_typeahead.rows.levels import level_rows
from mcp_typeahead.rows.row import FurtherRow, Rank, Row

_BATCH = 5000
_MOST_REMEMBERED_CHARACTERS = 8_000_000


class RowEncoder:
    """Makes a row one text, with NULs between its cells, which sorts as the cells would."""

    def __init__(self, layout: Layout) -> None:
        self._order = natural_order if layout.matching.mode is Match.SMART else fold
        self._by_title = layout.matching.by_title
        self._has_keys = layout.has_keys
        self._separator = layout.separator
        self.is_rich = False  # some row has a title or a description
        self.digest = 0  # of all rows, in any order
        self.further_rows = Counter[str]()  # for each value, those that lists have added

    def encoded(self, rows: Iterable[Row]) -> Iterator[tuple[Rank, str]]:
        if self._separator:
            rows = level_rows(rows, self._separator)
        for row in rows:
            rank, value, title, description, search, parents, key = row
            if not value:
                continue
            if isinstance(row, FurtherRow):
                self.further_rows[value] += 1
            if title or description:
                self.is_rich = True
            cells = self.sorting_cells(value, title, description)
            for cell in (*search, *parents):
                cells.append(cell or "")
            text = "\0".join(cells)
            if text.count("\0") >= len(cells):  # only SQLite can hold a NUL in a cell
                text = "\0".join(cell.replace("\0", "\ufffd") for cell in cells)
            digest = blake2b(f"{rank!r} {key!r} {text}".encode(), digest_size=8).digest()
            self.digest += int.from_bytes(digest) + isinstance(row, FurtherRow)
            if self._has_keys:
                text += f"\0{key_prefix(key)}{digest[:6].hex()}" if key is not None else "\0"
            yield rank, text

    def sorting_cells(self, value: str, title: str | None, description: str | None) -> list[str]:
        of_value = self._order(value)
        return [
            self._order(title) if title and self._by_title else of_value,
            of_value,
            value,
            f"0{title}" if title else "1",  # the first character puts NULL last
            f"0{description}" if description else "1",
        ]


def decoded(text: str) -> list[str]:
    """The value, title, description, aliases, parents and any key, with empty text for NULL."""
    cells = text.split("\0")[2:]
    cells[1], cells[2] = cells[1][1:], cells[2][1:]
    return cells


def key_prefix(key: str) -> str:
    return key.replace("\0", "\ufffd") + "\x1f"


class RowSorter:
    def __init__(self, scratch: sqlite3.Connection) -> None:
        self._scratch = scratch
        self.copied_value: str | None = None  # of a row that `best_first` has left out
        scratch.execute("CREATE TABLE rows (rank, cells)")

    def add(self, records: Iterator[tuple[Rank, str]]) -> Iterator[int]:
        """Yields how many rows it has taken so far."""
        count = 0
        while batch := list(islice(records, _BATCH)):
            self._scratch.executemany("INSERT INTO rows VALUES (?, ?)", batch)
            count += len(batch)
            yield count

    def values_of_several_records(self, further_rows: Counter[str]) -> list[str]:
        texts = self._scratch.execute("SELECT cells FROM rows")
        records = Counter(decoded(text)[0] for (text,) in texts) - further_rows
        return [value for value, count in records.items() if count > 1]

    def best_first(self) -> Iterator[tuple[Rank, list[str]]]:
        seen, room = set[str](), _MOST_REMEMBERED_CHARACTERS
        for rank, text in self._scratch.execute("SELECT * FROM rows ORDER BY rank DESC, cells"):
            # A copy of a better row changes no answer. A table with few values is mostly copies.
            if text in seen:
                self.copied_value = decoded(text)[0]
                continue
            if room > 0:
                seen.add(text)
                room -= len(text)
            yield rank, decoded(text)
