"""Writes an index. Rows and keys are sorted on disk, so memory hardly grows with the rows."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.index.changes.stamps import Start, read_start
from mcp_typeahead.index.search.base import NAMES, VALUE_MARK
from mcp_typeahead.index.storage.blocks import BlockWriter
from mcp_typeahead.index.storage.layout import Layout
from mcp_typeahead.index.storage.repeats import RepeatsWriter
from mcp_typeahead.index.storage.row_table import ROWS_IN_BLOCK, write_rows
from mcp_typeahead.matching.keys import KeyKind
from mcp_typeahead.rows.row import RowReader

from .dictionary_writer import DictionaryWriters, Entry, scratch_database
from .row_keys import MAX_TEXT_LENGTH, RowKeys
from .row_sorter import RowEncoder, RowSorter

Progress = Callable[[str, int], None]

_KEYS_BATCH = 16 * ROWS_IN_BLOCK
_REPORT_EVERY = 400 * _KEYS_BATCH


def no_progress(stage: str, rows: int) -> None:
    pass


def build(
    blocks: BlockWriter,
    unless_digest: str | None,
    layout: Layout,
    rows: RowReader,
    progress: Progress,
) -> bool:
    """Writes nothing, and returns false, if the rows are those of an index with that digest."""
    # Asked first, so that no change falls between these and the rows.
    version, changes = rows.version(), rows.changes()
    start: Start | None = asyncio.run(read_start(changes)) if changes else None
    with scratch_database() as for_keys:
        writers, encoder = DictionaryWriters(blocks, for_keys), RowEncoder(layout)
        with scratch_database() as for_rows:
            sorter, copied = RowSorter(for_rows), 0
            # All rows are copied before any sorting, so that their database is soon released.
            for copied in sorter.add(encoder.encoded(rows.stream())):
                progress("copying", copied)
            kinds = dict(rows.key_kinds())
            version = version if version == rows.version() else None
            if (digest := repr((encoder.digest, start, kinds, version))) == unless_digest:
                return False
            progress("ranking", copied)
            kept = _write_rows_and_keys(sorter, layout, encoder.is_rich, writers, progress)
            if further := encoder.further_rows:
                blocks.contents["in_several_records"] = sorter.values_of_several_records(further)
        progress("sorting", copied)
        repeats = RepeatsWriter()
        for name, entries in writers.sorted_entries():
            writers.write(name, _record_repeats(entries, repeats) if name == NAMES else entries)
        writers.write_numbers()
    repeats.write(blocks, kept)
    blocks.contents |= {"rows_read": copied, "rows": kept, "digest": digest, "start": start}
    blocks.contents |= {"is_rich": encoder.is_rich, "copied_value": sorter.copied_value}
    blocks.contents |= {"version": version}
    blocks.contents |= {"value_kind": kinds.pop(None, KeyKind.TEXT), "parent_kinds": kinds}
    blocks.finish()
    return True


def _write_rows_and_keys(
    sorter: RowSorter, layout: Layout, is_rich: bool, writers: DictionaryWriters, progress: Progress
) -> int:
    keys, records, count = RowKeys(writers, layout), sorter.best_first(), 0
    while batch := list(islice(records, _KEYS_BATCH)):
        ranks, rows = zip(*batch, strict=True)
        write_rows(writers.blocks, rows, is_rich, ranks if layout.has_keys else ())
        lengths = keys.matched_lengths(rows)
        if max(lengths) > MAX_TEXT_LENGTH:
            raise SourceFailure(
                f"a value, title or search text is longer than {MAX_TEXT_LENGTH:,} characters; "
                "shorten it, or make that column the description"
            )
        for number, row in enumerate(rows, count):
            keys.add(number, row)
        writers.limit_memory(sum(lengths))
        if count % _REPORT_EVERY == 0:
            progress("matching", count)
        count += len(batch)
    return count


def _record_repeats(entries: Iterable[Entry], repeats: RepeatsWriter) -> Iterator[Entry]:
    for entry in entries:
        if len(entry[1]) > 4 and entry[0].endswith(VALUE_MARK):
            repeats.add(entry[1])
        yield entry
