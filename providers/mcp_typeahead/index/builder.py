"""Writes an index. SQLite does the sorting, on disk, so memory does not grow with the rows."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import itemgetter

from mcp_typeahead.completion.answer import shown_form
from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.tiers import Match, later_word_starts
from mcp_typeahead.rows.row import Row

from .heads import write_heads
from .layout import (
    LONGEST_REPEATED_VALUE,
    SCHEMA,
    SUBSTRING_SCHEMA,
    WORD_KEY_LENGTH,
    Kind,
    Layout,
)
from .substrings import SubstringWriter

Progress = Callable[[str, int], None]

MAX_TEXT_LENGTH = 10_000
_BATCH = 5000
_Key = tuple[int, str, int, int, str | None]


def no_progress(stage: str, rows: int) -> None:
    pass


def build(
    database: sqlite3.Connection, layout: Layout, rows: Iterable[Row], progress: Progress
) -> None:
    """All rows are copied before any sorting, so that their database is soon released."""
    builder = _Builder(database, layout, progress)
    builder.copy(rows)
    builder.finish()


class _Builder:
    def __init__(self, database: sqlite3.Connection, layout: Layout, progress: Progress) -> None:
        self._database = database
        self._layout = layout
        self._progress = progress
        self._copied = self._parts = 0
        self._is_rich = False
        self._substrings = None
        others = [*layout.alias_columns, *layout.parent_columns.values()]
        self._texts = ["value", "title", "description", *others]
        typed = ", ".join(f"{column} TEXT" for column in self._texts)
        database.executescript(f"""
            PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32000;
            PRAGMA temp.journal_mode = OFF; PRAGMA temp.cache_size = -32000; PRAGMA threads = 1;
            {SCHEMA}
            CREATE TABLE rows (id INTEGER PRIMARY KEY, {typed});
            CREATE TEMP TABLE copied (folded, rank, {typed});
            CREATE TEMP TABLE unsorted_keys (part, key, kind, id, value);
        """)
        if layout.matching.mode is Match.CONTAINS:
            database.executescript(SUBSTRING_SCHEMA)
            self._substrings = SubstringWriter(database)

    def copy(self, rows: Iterable[Row]) -> None:
        cells = ", ".join(["nullif(?, '')"] * len(self._texts))
        insert = f"INSERT INTO copied VALUES (?, ?, {cells})"
        with_value = ((fold(r.value), *r[:4], *r.search, *r.parents) for r in rows if r.value)
        while batch := list(islice(with_value, _BATCH)):
            self._database.executemany(insert, batch)
            self._copied += len(batch)
            self._progress("copying", self._copied)

    def finish(self) -> None:
        run, texts = self._database.execute, ", ".join(self._texts)
        self._refuse_long_texts()
        self._progress("ranking", self._copied)
        run(f"""INSERT INTO rows ({texts}) SELECT {texts} FROM copied
            ORDER BY rank DESC NULLS LAST, folded, value,
                title NULLS LAST, description NULLS LAST""")
        run("DROP TABLE copied")
        rich = run("SELECT 1 FROM rows WHERE coalesce(title, description) NOT NULL LIMIT 1")
        self._is_rich = bool(rich.fetchall())
        for partition in self._layout.partitions:
            self._progress("matching", self._copied)
            insert = "INSERT INTO unsorted_keys VALUES (?, ?, ?, ?, ?)"
            self._database.executemany(insert, self._keys_under(partition))
        self._progress("sorting", self._copied)
        run("INSERT OR IGNORE INTO keys SELECT * FROM unsorted_keys ORDER BY part, key, kind, id")
        run("DROP TABLE unsorted_keys")
        self._progress("counting", self._copied)
        write_heads(self._database, self._layout.matching, repeat_values=not self._is_rich)
        if self._substrings:
            self._substrings.optimize()
        for column in self._layout.parent_columns.values() if self._layout.may_filter else ():
            run(f"CREATE INDEX rows_by_{column} ON rows ({column})")
        self._database.commit()

    def _refuse_long_texts(self) -> None:
        matched = ["value", "title", *self._layout.alias_columns]
        too_long = " OR ".join(f"length({column}) > {MAX_TEXT_LENGTH}" for column in matched)
        if self._database.execute(f"SELECT 1 FROM copied WHERE {too_long} LIMIT 1").fetchall():
            raise SourceFailure(
                f"a value, title or search text is longer than {MAX_TEXT_LENGTH:,} characters; "
                "shorten it, or make that column the description"
            )

    def _keys_under(self, partition: Sequence[str]) -> Iterator[_Key]:
        layout = self._layout
        others = ", ".join(["title", *layout.alias_columns])
        has_others = self._is_rich or layout.alias_count
        values = self._database.execute(f"""
            SELECT {layout.part_name_sql(partition)} AS part, min(id) AS best, value,
                {f"json_group_array(DISTINCT json_array({others}))" if has_others else "NULL"}
            FROM rows WHERE part NOT NULL GROUP BY part, value ORDER BY part, best""")
        for name, in_part in groupby(values, itemgetter(0)):
            self._parts += 1
            self._database.execute("INSERT INTO parts VALUES (?, ?)", (name, self._parts))
            for _, number, value, other_texts in in_part:
                yield from self._keys_of(
                    number, value, json.loads(other_texts) if has_others else ()
                )
            if self._substrings:
                self._substrings.end_part(self._parts)

    def _keys_of(self, number: int, value: str, others: Iterable[list[str | None]]) -> list[_Key]:
        part, matching = self._parts, self._layout.matching
        repeated = None if self._is_rich or len(value) > LONGEST_REPEATED_VALUE else value
        names, aliases = [fold(value)], list[str]()
        keys: list[_Key] = [(part, names[0], 0, number, repeated)]  # a plain 0 binds much faster
        for title, *searched in others:
            aliases += [fold(alias) for alias in searched if alias]
            if title:
                shown = fold(shown_form(value, title))
                names += [fold(title), shown] if matching.show_title else [fold(title)]
                # Under the negated part, the shown form can be resolved but is never matched.
                keys.append((-part, shown, Kind.TITLE.value, number, None))
        if len(names) > 1 or aliases:
            keys += [(part, name, Kind.TITLE.value, number, repeated) for name in names[1:]]
            keys += [(part, alias, Kind.ALIAS.value, number, repeated) for alias in aliases]
        if matching.mode is not Match.PREFIX:
            keys += [
                (part, text[start : start + WORD_KEY_LENGTH], kind, number, repeated)
                for kind, texts in [(int(Kind.NAME_WORD), names), (int(Kind.ALIAS_WORD), aliases)]
                for text in texts
                for start in later_word_starts(text)
            ]
        if self._substrings:
            self._substrings.add(part, number, names, aliases)
        return keys
