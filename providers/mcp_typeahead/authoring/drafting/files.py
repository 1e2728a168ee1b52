"""`init FILE`: a data file is taken for one table, and its grouping columns for more."""

import os
import re
from collections import Counter, deque
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.index.build.row_keys import MAX_TEXT_LENGTH
from mcp_typeahead.rows.files.documents import Nested
from mcp_typeahead.rows.files.reader import FileRows
from mcp_typeahead.rows.files.sheets import Sheet
from mcp_typeahead.rows.paths import EVERY_KEY, flattened, members

from ..naming import free_name, singular, words
from ..tables import ColumnKind, Table
from .columns import name_columns, rank_column, title_columns
from .draft import Draft, written
from .privacy import mark_columns
from .sources import DraftSource, Link

_SAMPLE_ROWS = 2000
_MOST_COLUMNS = 200
_MOST_PARENTS = 2
_NUMBER = re.compile(r"[-+]?(0|[1-9][\d,. ]*|0[.,]\d+)")
_KEY = r"id|key|(.*_)?(code|sku|slug|zip|iata|isbn|symbol)|(iso|cca|alpha)_?\d?|.*_(id|key)"
_ALIASES = "(.*_)?(alias(es)?|synonyms?|aka|(alt|alternate|alternative|other)_.*)"
_GROUP = (
    "(.*_)?(sub_?)?(continent|region|country|state|province|category|type|kind|group|department|"
    "team|brand|genre)(_name|_code)?"
)


def draft_from_file(rows: FileRows, folder: Path, is_smart: bool) -> Draft:
    """`folder` is where the draft will lie. `rows` has no columns yet."""
    rows.require_file()
    rows.text_size()
    with rows.errors_with_location():
        if isinstance(nested := rows.format, Nested) and not rows.rows:
            rows = replace(rows, rows=next(iter(nested.row_paths()), None) or None)
        records = [record for _, record in islice(rows.format.records(None), _SAMPLE_ROWS)]
    table, lists = _table(rows, records)
    mark_columns([table], [table])
    source = _source(table, rows, folder)
    has_names = any(isinstance(record, dict) for record in records)
    source.value = source.value if has_names else ""
    unused = [c for c in table.columns if c not in (*table.private, source.value, *source.title)]
    source.aliases = [c for c in unused if re.fullmatch(_ALIASES, words(c))]
    source.search = [c for c in unused if words(c).endswith("keywords")]
    # The other guesses need one text a cell.
    table.columns = {c: kind for c, kind in table.columns.items() if c not in lists}
    sources = [*_add_parents(source), source]
    _read_all(rows, source)
    shown = source.title or [source.value]
    notes = {
        "Users will see this personal data": shown if source.is_personal else [],
        "Left out, as they look secret or private": table.private,
    }
    listed = [f"{heading}: {', '.join(names)}" for heading, names in notes.items() if names]
    return written(sources, listed, [], is_smart)


def _table(rows: FileRows, records: list[Any]) -> tuple[Table, set[str]]:
    """Also the columns that hold lists."""
    last_step = (rows.rows or "").strip(f".{EVERY_KEY}").rpartition(".")[2]
    is_vague = re.fullmatch("|data|items|results?|rows|records|features|value", words(last_step))
    name = rows.sheet or (rows.file.stem if is_vague else last_step)
    table, lists, names = Table(name, name, ""), set[str](), Counter[str]()
    for record in records:
        cells = flattened(record) if isinstance(record, dict) else [("value", record)]
        table.sample.append(texts := {})
        for column, cell in islice(cells, _MOST_COLUMNS):
            parts = [part for part in members(cell) if part is not None]
            if column and not any(isinstance(part, dict) for part in parts):
                texts[column] = " ".join(map(str, parts)).strip()
                names[column] += 1
            lists.update([column] if isinstance(cell, list | dict) else [])
    # A path that few records have, such as `currencies.EUR.name`, is data and no column.
    usual = (name for name in names if "." not in name or 2 * names[name] >= len(records))
    for column in islice(usual, _MOST_COLUMNS):
        sampled = table.sampled(column)
        if sampled and max(map(len, sampled)) <= MAX_TEXT_LENGTH:
            is_number = all(map(_NUMBER.fullmatch, sampled))
            kind = ColumnKind.NUMBER if is_number else ColumnKind.TEXT
            table.columns[column] = ColumnKind.OTHER if column in lists else kind
    return table, lists


def _source(table: Table, rows: FileRows, folder: Path) -> DraftSource:
    file_keys = _file_keys(rows, folder)
    plain = [
        c for c in table.columns_of(ColumnKind.TEXT, ColumnKind.NUMBER) if c not in table.private
    ]
    distinct = [c for c in plain if len(set(table.sampled(c))) == len(table.sample)]
    keys = [column for column in distinct if re.fullmatch(_KEY, words(column))]
    key = sorted(keys, key=lambda column: ("." in column, words(column) != "id"))[:1]
    others = replace(table, columns={c: k for c, k in table.columns.items() if c not in key})
    # Without a key, a date or a remark would be a poor value.
    title = title_columns(others) if key else name_columns(table)
    texts = [column for column in distinct if table.columns[column] is ColumnKind.TEXT]
    if not (choices := key or title[-1:] or texts or distinct or plain):
        private = f"; these look private: {', '.join(table.private)}" if table.private else ""
        is_workbook = isinstance(rows.format, Sheet)
        sheet = "; if the rows are on another sheet, name it with --sheet" if is_workbook else ""
        raise SourceFailure(f"{file_keys['file']} has nothing to suggest{private}{sheet}")
    name = free_name([singular(table.name)], ())
    return DraftSource(table, name, choices[0], title if key else [], file_keys=file_keys)


def _add_parents(source: DraftSource) -> list[DraftSource]:
    """Columns such as `region` whose values repeat, the broadest first."""
    table, parents = source.table, list[DraftSource]()
    counts = {
        column: len(set(table.sampled(column)))
        for column in table.columns
        if re.fullmatch(_GROUP, words(column))
        and column not in (source.value, *source.title, *table.private)
    }
    groups = [
        c for c in sorted(counts, key=counts.__getitem__) if 1 < counts[c] < len(table.sampled(c))
    ]
    for column in groups[:_MOST_PARENTS]:
        name = free_name([words(column)], {source.name, *source.links})
        own = replace(table, columns={column: ColumnKind.TEXT})
        parent = DraftSource(own, name, column, [], file_keys=source.file_keys)
        parent.links = {above.name: Link(above, above.value) for above in parents}
        source.links[name] = Link(parent, column)
        parents.append(parent)
    return parents


def _file_keys(rows: FileRows, folder: Path) -> dict[str, str]:
    is_near = rows.file.is_relative_to(folder)
    path = Path(os.path.relpath(rows.file, folder)) if is_near else rows.file
    encoding = rows.encoding if rows.encoding != "utf-8" else None
    keys = {"file": path.as_posix(), "encoding": encoding, "sheet": rows.sheet, "rows": rows.rows}
    return {key: text for key, text in keys.items() if text}


def _read_all(rows: FileRows, source: DraftSource) -> None:
    """What is wrong past the sample is said now, and not by the first `check`."""
    columns = Columns(
        source.value or None,
        tuple(source.title),
        rank=rank_column(source.table),
        aliases=tuple(source.aliases),
        search=tuple(source.search),
        parents={name: link.column for name, link in source.links.items()},
    )
    deque(replace(rows, columns=columns).stream(), maxlen=0)
