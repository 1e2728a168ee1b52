"""Writes an index. Rows and keys are sorted on disk, so memory hardly grows with the rows."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.matching.keys import KeyKind
from mcp_typeahead.rows.row import RowReader

from .blocks import BlockWriter
from .dictionary_writer import DictionaryWriters, Entry, scratch_database
from .layout import Layout
from .matchers import MATCHERS
from .matchers.base import NAMES, VALUE_MARK
from .parents import ParentKeys
from .repeats import RepeatsWriter
from .row_sorter import RowSorter
from .row_table import ROWS_IN_BLOCK, write_rows

Progress = Callable[[str, int], None]

MAX_TEXT_LENGTH = 10_000
_KEYS_BATCH = 16 * ROWS_IN_BLOCK
_REPORT_EVERY = 400 * _KEYS_BATCH


def no_progress(stage: str, rows: int) -> None:
    pass


def build(blocks: BlockWriter, layout: Layout, rows: RowReader, progress: Progress) -> None:
    with scratch_database() as for_keys:
        writers = DictionaryWriters(blocks, for_keys)
        with scratch_database() as for_rows:
            sorter, copied = RowSorter(for_rows, layout.matching), 0
            # All rows are copied before any sorting, so that their database is soon released.
            for copied in sorter.add(rows.stream()):
                progress("copying", copied)
            progress("ranking", copied)
            kept = _write_rows_and_keys(sorter, layout, writers, progress)
        progress("sorting", copied)
        repeats = RepeatsWriter()
        for name, entries in writers.sorted_entries():
            writers.write(name, _noting_repeats(entries, repeats) if name == NAMES else entries)
    repeats.write(blocks, kept)
    blocks.contents |= {"rows_read": copied, "rows": kept}
    blocks.contents |= {"is_rich": sorter.is_rich, "copied_value": sorter.copied_value}
    kinds = dict(rows.key_kinds())
    blocks.contents |= {"value_kind": kinds.pop(None, KeyKind.TEXT), "parent_kinds": kinds}
    blocks.finish()


def _write_rows_and_keys(
    sorter: RowSorter, layout: Layout, writers: DictionaryWriters, progress: Progress
) -> int:
    aliases_end = 3 + layout.alias_count
    keys = MATCHERS[layout.matching.mode].Keys(writers, layout.matching)
    parents = [(aliases_end + at, ParentKeys(writers, at)) for at in range(len(layout.parents))]
    rows, count = sorter.best_first(), 0
    while batch := list(islice(rows, _KEYS_BATCH)):
        write_rows(writers.blocks, batch, sorter.is_rich)
        lengths = [len(row[at]) for at in (0, 1, *range(3, aliases_end)) for row in batch]
        if max(lengths) > MAX_TEXT_LENGTH:
            raise SourceFailure(
                f"a value, title or search text is longer than {MAX_TEXT_LENGTH:,} characters; "
                "shorten it, or make that column the description"
            )
        for number, row in enumerate(batch, count):
            keys.add(number, row[0], row[1], row[3:aliases_end])
            for at, parent in parents:
                if row[at]:
                    parent.add(number, row[at])
        writers.limit_memory(sum(lengths))
        if count % _REPORT_EVERY == 0:
            progress("matching", count)
        count += len(batch)
    keys.finish()
    return count


def _noting_repeats(entries: Iterable[Entry], repeats: RepeatsWriter) -> Iterator[Entry]:
    for entry in entries:
        if len(entry[1]) > 4 and entry[0].endswith(VALUE_MARK):
            repeats.add(entry[1])
        yield entry
