"""Writes an index. Rows and keys are sorted on disk, so memory hardly grows with the rows."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.tiers import Match
from mcp_typeahead.matching.words import natural_order
from mcp_typeahead.rows.row import Row

from .blocks import BlockWriter
from .dictionary_writer import DictionaryWriters, Entry, scratch_database
from .layout import Layout
from .matchers import MATCHERS
from .matchers.base import NAMES, VALUE_MARK
from .parents import parent_dictionary
from .repeats import RepeatsWriter
from .row_table import ROWS_IN_BLOCK, write_rows

Progress = Callable[[str, int], None]

MAX_TEXT_LENGTH = 10_000
_COPY_BATCH = 5000
_KEYS_BATCH = 16 * ROWS_IN_BLOCK
_REPORT_EVERY = 400 * _KEYS_BATCH
_REMEMBERED_ROWS = 100_000


def no_progress(stage: str, rows: int) -> None:
    pass


def build(blocks: BlockWriter, layout: Layout, rows: Iterable[Row], progress: Progress) -> None:
    with scratch_database() as for_keys:
        writers = DictionaryWriters(blocks, for_keys)
        with scratch_database() as for_rows:
            # All rows are copied before any sorting, so that their database is soon released.
            copied = _copy(rows, layout, for_rows, progress)
            progress("ranking", copied)
            kept = _write_rows_and_keys(for_rows, layout, writers, progress)
        progress("sorting", copied)
        repeats = RepeatsWriter()
        for name, entries in writers.sorted_entries():
            writers.write(name, _noting_repeats(entries, repeats) if name == NAMES else entries)
    repeats.write(blocks, kept)
    blocks.contents |= {"rows_read": copied, "rows": kept}
    blocks.finish()


def _copy(
    rows: Iterable[Row], layout: Layout, scratch: sqlite3.Connection, progress: Progress
) -> int:
    others = [f"other_{n}" for n in range(layout.alias_count + len(layout.parents))]
    columns = ["rank", "first_order", "second_order", "value", "title", "description", *others]
    scratch.execute(f"CREATE TABLE rows ({', '.join(columns)})")
    insert = f"INSERT INTO rows VALUES ({', '.join('?' * len(columns))})"
    records, copied = _records(rows, layout), 0
    while batch := list(islice(records, _COPY_BATCH)):
        scratch.executemany(insert, batch)
        copied += len(batch)
        progress("copying", copied)
    return copied


def _records(rows: Iterable[Row], layout: Layout) -> Iterator[list[object]]:
    """Empty text stands for NULL. A NUL, which only SQLite can hold, would end a key early."""
    order = natural_order if layout.matching.mode is Match.SMART else fold
    by_title = layout.matching.by_title
    for rank, value, title, description, search, parents in rows:
        if value:
            cells = (value, title, description, *search, *parents)
            texts = [cell.replace("\0", "\ufffd") if cell else "" for cell in cells]
            of_value = order(value)
            yield [rank, order(title) if by_title and title else of_value, of_value, *texts]


def _write_rows_and_keys(
    scratch: sqlite3.Connection, layout: Layout, writers: DictionaryWriters, progress: Progress
) -> int:
    blocks, aliases_end = writers.blocks, 3 + layout.alias_count
    columns = [column[0] for column in scratch.execute("SELECT * FROM rows").description[3:]]
    rich = "SELECT 1 FROM rows WHERE title <> '' OR description <> '' LIMIT 1"
    blocks.contents["is_rich"] = is_rich = bool(scratch.execute(rich).fetchall())
    ranked = scratch.execute(f"""SELECT {", ".join(columns)} FROM rows
        ORDER BY rank DESC, first_order, second_order, value,
            title = '', title, description = '', description""")
    add_keys = MATCHERS[layout.matching.mode].Keys(writers, layout.matching)
    parents = [
        (aliases_end + at, writers.new(parent_dictionary(at), by_prefix=False))
        for at in range(len(layout.parents))
    ]
    rows, count = _without_copies(ranked, blocks), 0
    while batch := list(islice(rows, _KEYS_BATCH)):
        write_rows(blocks, batch, is_rich)
        lengths = [len(row[at]) for at in (0, 1, *range(3, aliases_end)) for row in batch]
        if max(lengths) > MAX_TEXT_LENGTH:
            raise SourceFailure(
                f"a value, title or search text is longer than {MAX_TEXT_LENGTH:,} characters; "
                "shorten it, or make that column the description"
            )
        for number, row in enumerate(batch, count):
            add_keys.add(number, row[0], row[1], row[3:aliases_end])
            for at, postings in parents:
                if row[at]:
                    postings[row[at]].append(number)
        writers.limit_memory(sum(lengths))
        if count % _REPORT_EVERY == 0:
            progress("matching", count)
        count += len(batch)
    add_keys.finish()
    return count


def _without_copies(
    ranked: Iterable[tuple[str, ...]], blocks: BlockWriter
) -> Iterator[tuple[str, ...]]:
    """A copy of a better row changes no answer. A table with few values is mostly copies."""
    seen: set[tuple[str, ...]] = set()
    for row in ranked:
        if row in seen:
            blocks.contents["copied_value"] = row[0]
        else:
            if len(seen) < _REMEMBERED_ROWS and len(row[2]) < 100:
                seen.add(row)
            yield row


def _noting_repeats(entries: Iterable[Entry], repeats: RepeatsWriter) -> Iterator[Entry]:
    for entry in entries:
        if len(entry[1]) > 4 and entry[0].endswith(VALUE_MARK):
            repeats.add(entry[1])
        yield entry
