"""Puts rows in the order of an answer. SQLite does the sorting, on disk."""

import sqlite3
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from hashlib import blake2b
from itertools import chain, islice
from operator import attrgetter

from mcp_typeahead.search.levels import level_rows
from mcp_typeahead.search.rows import FurtherRow, Rank, Row
from mcp_typeahead.search.storage.layout import Layout
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.in_bulk import each_of, natural_orders
from mcp_typeahead.search.text.tiers import Match

MAX_TEXT_LENGTH = 10_000  # of a text that is matched
_BATCH = 2000
_MOST_REMEMBERED_CHARACTERS = 8_000_000


class RowEncoder:
    """Makes a row one text, with NULs between its cells, which sorts as the cells would."""

    def __init__(self, layout: Layout) -> None:
        is_smart = layout.matching.mode is Match.SMART
        self._order: Callable[[list[str]], list[str]] = (
            natural_orders if is_smart else partial(each_of, change=fold)
        )
        self._by_title = layout.matching.by_title
        self._has_keys = layout.has_keys
        self._separator = layout.separator
        self.is_rich = False  # some row has a title or a description
        self.digest = 0  # of all rows, in any order
        self.too_long: str | None = None  # the value of a row whose text had to be cut
        self.further_rows = Counter[str]()  # for each value, those that lists have added

    def batches(self, rows: Iterable[Row]) -> Iterator[list[tuple[Rank, str]]]:
        rows = level_rows(rows, self._separator) if self._separator else rows
        filled = filter(attrgetter("value"), rows)
        while batch := list(islice(filled, _BATCH)):
            if _longest_text(batch) > MAX_TEXT_LENGTH:
                batch = list(self._shortened(batch))
            if batch:
                yield self._encoded(batch)

    def _shortened(self, rows: list[Row]) -> Iterator[Row]:
        """One odd row must not cost the others their index. Nobody can type that much anyway."""
        for row in rows:
            if _longest_text([row]) <= MAX_TEXT_LENGTH:
                yield row
                continue
            value = row.value or ""
            self.too_long = self.too_long or value[:100]
            if len(value) <= MAX_TEXT_LENGTH:  # a value that was cut would be another value
                title, *search = (t and t[:MAX_TEXT_LENGTH] for t in (row.title, *row.search))
                yield row._replace(title=title, search=search)

    def _encoded(self, rows: list[Row]) -> list[tuple[Rank, str]]:
        ranks, *columns, search, parents, keys = zip(*rows, strict=True)
        values, titles, descriptions = map(_as_texts, columns)
        self.is_rich = self.is_rich or any(titles) or any(descriptions)
        further = [row.value or "" for row in rows if type(row) is FurtherRow]
        self.further_rows.update(further)
        others = map(_as_texts, [*zip(*search, strict=True), *zip(*parents, strict=True)])
        cells = zip(*self.sorting_cells(values, titles, descriptions), *others, strict=True)
        texts = list(map("\0".join, cells))
        if self._has_keys:
            texts = list(map(_with_key, ranks, texts, keys))
        with_ranks = (f"{rank!r} {text}".encode() for rank, text in zip(ranks, texts, strict=True))
        self.digest += sum(map(zlib.crc32, with_ranks)) + len(further)
        return list(zip(ranks, texts, strict=True))

    def sorting_cells(
        self, values: list[str], titles: list[str], descriptions: list[str]
    ) -> list[list[str]]:
        of_labels = of_values = self._order(values)
        if self._by_title and any(titles):
            of_titles = self._order(titles)
            of_labels = [
                a if t else b for t, a, b in zip(titles, of_titles, of_values, strict=True)
            ]
        # The first character puts NULL last.
        texts = (["0" + text if text else "1" for text in each] for each in (titles, descriptions))
        return [of_labels, of_values, values, *texts]


def _longest_text(rows: Sequence[Row]) -> int:
    _, values, titles, _, search, _, _ = zip(*rows, strict=True)
    return max(map(len, filter(None, chain(values, titles, *search))))


def _as_texts(cells: Sequence[str | None]) -> list[str]:
    texts = [cell or "" for cell in cells]
    has_nul = "\0" in "".join(texts)  # only SQLite can hold one
    return [text.replace("\0", "\ufffd") for text in texts] if has_nul else texts


def _with_key(rank: Rank, text: str, key: str | None) -> str:
    digest = blake2b(f"{rank!r} {key!r} {text}".encode(), digest_size=6).hexdigest()
    return f"{text}\0" if key is None else f"{text}\0{key_prefix(key)}{digest}"


def decoded(texts: Sequence[str]) -> list[list[str]]:
    """Values, titles, descriptions, searched texts, parents and any keys. NULL is empty text."""
    return decoded_from_joined("\0".join(texts), len(texts))


def decoded_from_joined(joined: str, row_count: int) -> list[list[str]]:
    cells = joined.split("\0")
    width = len(cells) // row_count
    values, *marked = (cells[at::width] for at in (2, 3, 4))
    unmarked = ([text[1:] for text in each] for each in marked)
    return [values, *unmarked, *(cells[at::width] for at in range(5, width))]


def key_prefix(key: str) -> str:
    return key.replace("\0", "\ufffd") + "\x1f"


class RowSorter:
    def __init__(self) -> None:
        # In memory while it is small, then in a file that is never visible.
        self._scratch = sqlite3.connect("")
        self._scratch.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = 16384;"
            "PRAGMA cache_size = -24000; PRAGMA threads = 1; CREATE TABLE rows (rank, cells)"
        )
        self.count = 0
        self.copied_value: str | None = None  # of a row that `best_first` has left out

    def add(self, records: list[tuple[Rank, str]]) -> None:
        self._scratch.executemany("INSERT INTO rows VALUES (?, ?)", records)
        self.count += len(records)

    def close(self) -> None:
        self._scratch.close()

    def values_of_several_records(self, further_rows: Counter[str]) -> list[str]:
        texts = self._scratch.execute("SELECT cells FROM rows")
        records = Counter(text.split("\0")[2] for (text,) in texts) - further_rows
        return [value for value, count in records.items() if count > 1]

    def best_first(self) -> Iterator[tuple[Rank, str]]:
        seen, room = set[str](), _MOST_REMEMBERED_CHARACTERS
        records = self._scratch.execute("SELECT * FROM rows ORDER BY rank DESC, cells")
        for record in records:
            # A copy of a better row changes no answer. A table with few values is mostly copies.
            if (text := record[1]) in seen:
                self.copied_value = text.split("\0")[2]
                continue
            if room > 0:
                seen.add(text)
                room -= len(text)
            yield record
