"""`init FILE`: a data file is taken for one table, and may hold several things."""

import os
import re
from collections import Counter, deque
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from mcp_typeahead.authoring.naming import words
from mcp_typeahead.authoring.tables import ColumnKind, Table
from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.files.delimited import Delimited
from mcp_typeahead.origins.files.documents import Nested
from mcp_typeahead.origins.files.reader import DATA_FILES, FileRows
from mcp_typeahead.origins.files.sheets import Sheet
from mcp_typeahead.origins.records.paths import EVERY_KEY, flattened, members
from mcp_typeahead.search.build.row_sorter import MAX_TEXT_LENGTH

from .cells import UNKNOWN, holds_codes
from .columns import GROUP, KEY, name_columns
from .draft import Draft, written
from .privacy import mark_columns
from .sources import DraftSource
from .tenants import mark_tenants, require_a_use, tenant_notes
from .things import sources_in

_SAMPLE_ROWS = 50_000  # a sorted file shows its variety late
_MOST_COLUMNS = 200
_NUMBER = re.compile(r"[-+]?(0|[1-9][\d,. ]*|0[.,]\d+)")


def draft_from_file(rows: FileRows, folder: Path, claims: Collection[str] = ()) -> Draft:
    """`folder` is where the draft will lie. `rows` has no columns yet."""
    rows.require_file()
    rows.text_size()
    with rows.errors_with_location():
        if isinstance(nested := rows.format, Nested) and not rows.list_path:
            rows = replace(rows, list_path=next(iter(nested.row_paths()), None) or None)
        reader = rows.format
        if rows.file.suffix.lower() not in DATA_FILES:  # such as .dat
            reader = Delimited(rows.file, rows.encoding, rows.quoting)
        records = [record for _, record in islice(reader.records(None), _SAMPLE_ROWS)]
    table = _table(rows, records)
    mark_columns([table], [table])
    mark_tenants([table], claims)
    require_a_use(claims, [table])
    file_keys = _file_keys(rows, folder)
    if not (sources := sources_in(table, file_keys)):
        private = f"; these look private: {', '.join(table.private)}" if table.private else ""
        is_workbook = isinstance(reader, Sheet)
        sheet = "; if the rows are on another sheet, name it with --sheet" if is_workbook else ""
        raise SourceFailure(f"{file_keys['file']} has nothing to suggest{private}{sheet}")
    notes = {
        "Users will see this personal data": list(
            dict.fromkeys(column for source in sources for column in source.personal)
        ),
        "Left out, as they look secret or private": table.private,
    }
    listed = [f"{heading}: {', '.join(names)}" for heading, names in notes.items() if names]
    listed += tenant_notes([table])
    if isinstance(reader, Delimited | Sheet) and _lacks_header(table):
        listed.append(
            "The header looks like a row, and is not suggested. If it is one, "
            "add a line of column names above it, and draft again."
        )
    if not any(isinstance(record, dict) for record in records):
        sources[-1].value = ""
    for warning in _read_all(rows, sources[-1]):  # the draft keeps it, so with the draft's own path
        listed.append(warning.replace(str(rows.file), file_keys["file"], 1))
    return written(sources, listed)


def _lacks_header(table: Table) -> bool:
    """Whether the headers of the codes and numbers are shaped like the cells below them."""

    def shape(text: str) -> str:
        return re.sub("[A-Z]", "A", re.sub(r"-?[\d.]+", "9", text))

    if name_columns(table) or any(re.fullmatch(f"{KEY}|{GROUP}", words(c)) for c in table.columns):
        return False
    telling = [
        c for c, k in table.columns.items() if k is ColumnKind.NUMBER or holds_codes(table, c)
    ]
    return bool(telling) and all(shape(c) in map(shape, table.sampled(c)) for c in telling)


def _table(rows: FileRows, records: list[Any]) -> Table:
    last_step = (rows.list_path or "").strip(f".{EVERY_KEY}").rpartition(".")[2]
    is_vague = re.fullmatch(
        "|data|items|results?|rows|records|features|value|[0-9]+", words(last_step)
    )
    name = rows.sheet or (rows.file.stem if is_vague else last_step)
    table, lists, names = Table(name, name, ""), set[str](), Counter[str]()
    table.is_read_whole = len(records) < _SAMPLE_ROWS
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
            known = [text for text in sampled if not UNKNOWN.fullmatch(text)]
            is_number = all(map(_NUMBER.fullmatch, known))
            kind = ColumnKind.NUMBER if is_number else ColumnKind.TEXT
            table.columns[column] = ColumnKind.LIST if column in lists else kind
    return table


def _file_keys(rows: FileRows, folder: Path) -> dict[str, str]:
    is_near = rows.file.is_relative_to(folder)
    path = Path(os.path.relpath(rows.file, folder)) if is_near else rows.file
    encoding = rows.encoding if rows.encoding != "utf-8" else None
    keys = {
        "file": path.as_posix(),
        "encoding": encoding,
        "sheet": rows.sheet,
        "rows": rows.list_path,
    }
    return {key: text for key, text in keys.items() if text}


def _read_all(rows: FileRows, source: DraftSource) -> list[str]:
    """What is wrong past the sample is said now, and not by the first `check`. Gives warnings."""
    columns = Columns(
        source.value or None,
        tuple(source.title),
        rank=source.rank,
        aliases=tuple(source.aliases),
        search=tuple(source.search),
        parents={name: link.column for name, link in source.links.items()},
    )
    rows = replace(rows, columns=columns)
    deque(rows.stream(), maxlen=0)
    return rows.warnings()
