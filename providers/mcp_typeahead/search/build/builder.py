"""Writes an index. Rows and keys are sorted on disk, so memory hardly grows with the rows."""

import asyncio
from collections.abc import Callable
from contextlib import closing
from itertools import islice

from mcp_typeahead.search.rows import RowReader
from mcp_typeahead.search.stamps import Start, read_start
from mcp_typeahead.search.storage.blocks import BlockWriter
from mcp_typeahead.search.storage.layout import Layout
from mcp_typeahead.search.storage.row_table import ROWS_IN_BLOCK, write_rows
from mcp_typeahead.search.text.keys import KeyKind

from .key_groups import KeyGroups
from .row_sorter import RowEncoder, RowSorter, decoded

Progress = Callable[[str, int], None]

_KEYS_BATCH = 128 * ROWS_IN_BLOCK
_REPORT_EVERY = 50 * _KEYS_BATCH


def no_progress(stage: str, rows: int) -> None:
    pass


def build(
    blocks: BlockWriter,
    unless_digest: str | None,
    layout: Layout,
    rows: RowReader,
    progress: Progress,
    *,
    may_start_workers: bool = False,
) -> bool:
    """Writes nothing, and returns false, if the rows are those of an index with that digest."""
    # Asked first, so that no change falls between these and the rows.
    version, changes = rows.version(), rows.changes()
    start: Start | None = asyncio.run(read_start(changes)) if changes else None
    encoder = RowEncoder(layout)
    with closing(KeyGroups(layout, may_start_workers)) as keys, closing(RowSorter()) as sorter:
        # All rows are copied before any sorting, so that their database is soon released.
        for batch in encoder.batches(rows.stream()):
            sorter.add(batch)
            progress("copying", sorter.count)
            if unless_digest is None:  # workers will be needed, so they can get ready meanwhile
                keys.expect(sorter.count)
        kinds, copied = dict(rows.key_kinds()), sorter.count
        version = version if version == rows.version() else None
        if (digest := repr((encoder.digest, copied, start, kinds, version))) == unless_digest:
            return False
        progress("ranking", copied)
        keys.expect(copied)
        kept = _write_rows_and_keys(sorter, layout, encoder.is_rich, blocks, keys, progress)
        if further := encoder.further_rows:
            blocks.contents["in_several_records"] = sorter.values_of_several_records(further)
        sorter.close()
        progress("sorting", copied)
        keys.write(blocks, kept)
    blocks.contents |= {"rows_read": copied, "rows": kept, "digest": digest, "start": start}
    blocks.contents |= {"is_rich": encoder.is_rich, "copied_value": sorter.copied_value}
    blocks.contents |= {
        "version": version,
        "too_long": encoder.too_long,
        "warnings": rows.warnings(),
    }
    blocks.contents |= {"value_kind": kinds.pop(None, KeyKind.TEXT), "parent_kinds": kinds}
    blocks.finish()
    return True


def _write_rows_and_keys(
    sorter: RowSorter,
    layout: Layout,
    is_rich: bool,
    blocks: BlockWriter,
    keys: KeyGroups,
    progress: Progress,
) -> int:
    records, count = sorter.best_first(), 0
    while batch := list(islice(records, _KEYS_BATCH)):
        ranks, texts = zip(*batch, strict=True)
        columns = decoded(texts)
        write_rows(blocks, columns[: 3 if is_rich else 1], ranks if layout.has_keys else ())
        keys.add(count, texts, columns)
        if count % _REPORT_EVERY == 0:
            progress("matching", count)
        count += len(batch)
    return count
