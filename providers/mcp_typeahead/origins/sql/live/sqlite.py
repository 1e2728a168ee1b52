"""SQLite, through aiosqlite."""

import os
import re
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import aiosqlite

from mcp_typeahead.completion.scope import NumberText
from mcp_typeahead.concurrency.deadline import NEVER
from mcp_typeahead.config.sql.comparisons import Comparison
from mcp_typeahead.config.sql.lexer import replace_placeholders, with_backticks
from mcp_typeahead.config.sql.urls import Address, read_only_uri
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.keys import plain_number
from mcp_typeahead.search.text.tiers import WORD_BREAK, Match

from .dialect import (
    BATCH_ROWS,
    Cells,
    Dialect,
    Disconnected,
    SelectInfo,
    Session,
    SqlType,
    Statement,
    SystemSql,
    Unreachable,
    ascii_spellings,
)

if TYPE_CHECKING:
    import sqlalchemy

T = TypeVar("T")

OLDEST_VERSION = (3, 30)
# Nothing interrupts the wait for a lock, so it is short and repeated.
_LOCK_WAIT = 0.05
_LONGEST_LOCK_WAIT = 60.0
_STEPS_BETWEEN_DEADLINE_CHECKS = 20_000
# Other messages can quote a row or a parameter.
_QUOTES_NO_DATA = re.compile("no such|ambiguous|near |database|file is|attempt to|disk")
_BINARY_KEY = SqlType(problem="holds bytes; in a `query`, select lower(hex(…)) of it")


class SqliteSession(Session):
    def __init__(self, file: Path, inode: int, connection: aiosqlite.Connection) -> None:
        self._file = file
        self._inode = inode
        self._connection = connection
        self._is_ready = False
        self._running = False

    async def stop_at(self, deadline: float) -> None:
        # A connection goes on reading a file that was replaced under it.
        if self._file.stat().st_ino != self._inode:
            raise Disconnected("the file was replaced")
        self._deadline = deadline
        if not self._is_ready:
            await self._set_up()
            self._is_ready = True

    async def _set_up(self) -> None:
        # SQLite stores any bytes as text. Those that are no text become U+FFFD.
        self._connection.text_factory = partial(str, encoding="utf-8", errors="replace")
        await self._connection.set_progress_handler(
            lambda: time.monotonic() > self._deadline, _STEPS_BETWEEN_DEADLINE_CHECKS
        )
        await self._rows_of(Statement("PRAGMA query_only = ON"))
        [(encoding,)] = await self._rows_of(Statement("PRAGMA encoding"))

        def folded(text: bytes | None) -> str | None:
            return None if text is None else fold(text.decode(encoding, "replace"))

        await self._connection.create_function("typeahead_fold", 1, folded, deterministic=True)
        await self._connection.create_function("typeahead_fits", 2, _fits, deterministic=True)

    async def _rows_of(self, statement: Statement) -> Sequence[Cells]:
        return list(await self._once_unlocked(self._connection.execute_fetchall, statement))

    async def stream(self, statement: Statement) -> AsyncIterator[Sequence[Cells]]:
        async with await self._once_unlocked(self._connection.execute, statement) as cursor:
            while batch := list(await cursor.fetchmany(BATCH_ROWS)):
                yield batch

    async def describe(self, select: str) -> SelectInfo:
        unbound = replace_placeholders(select, "sqlite", lambda _: "NULL")
        statement = Statement(f"{unbound} LIMIT 0", {})
        await self.fetch(statement._replace(sql=with_backticks(statement.sql)))
        async with await self._once_unlocked(self._connection.execute, statement) as cursor:
            return SelectInfo([column[0] for column in cursor.description])

    async def with_sampled_types(self, info: SelectInfo, select: str) -> SelectInfo:
        deadline, self._deadline = self._deadline, 0  # give up on rows that take any work
        rows: Iterable[Cells] = ()
        try:
            with suppress(sqlite3.Error):
                rows = await self._connection.execute_fetchall(f"{select} LIMIT 20")
        finally:
            self._deadline = deadline
        cells = (pair for row in rows for pair in zip(info.names, row, strict=False))
        return replace(info, types={name: _BINARY_KEY for name, cell in cells if _is_uuid(cell)})

    async def plan(self, statement: Statement) -> list[str]:
        steps = await self.fetch(statement._replace(sql=f"EXPLAIN QUERY PLAN {statement.sql}"))
        depths = {0: -1}
        for step, above, *_ in steps:
            depths[step] = depths[above] + 1
        return ["  " * depths[step] + words for step, _, _, words in steps]

    async def end(self) -> None:
        if self._running:
            self._deadline = 0
            await self._connection.rollback()  # returns once the thread is free again
        self._deadline = NEVER

    async def close(self) -> None:
        await self._connection.close()

    async def _once_unlocked(self, run: Callable[..., Awaitable[T]], statement: Statement) -> T:
        give_up = min(self._deadline - _LOCK_WAIT, time.monotonic() + _LONGEST_LOCK_WAIT)
        while True:
            self._running = True
            try:
                result = await run(statement.sql, statement.parameters)
            except sqlite3.OperationalError as error:
                if str(error).startswith(("unable to open", "attempt to write")):
                    self._require_writable_folder()
                if "locked" not in str(error) or time.monotonic() > give_up:
                    raise
            else:
                self._running = False
                return result

    def _require_writable_folder(self) -> None:
        if not os.access(self._file.parent, os.W_OK):
            raise Unreachable(
                f"SQLite must write beside a file in WAL mode, and {self._file.parent} is "
                "read-only; allow that, or add ?immutable=1 to the URL if the file never changes"
            )


class Sqlite(Dialect):
    name = "sqlite"
    matches: ClassVar = {
        Match.PREFIX: "instr({}, :text) = 1",
        Match.WORDS: "' ' || {} GLOB :word",
        Match.CONTAINS: "instr({}, :text) > 0",
    }
    has_materialized = sqlite3.sqlite_version_info >= (3, 35)
    system = SystemSql(
        writable_table="SELECT 1 FROM sqlite_master WHERE false",  # the file is opened read-only
        readable_columns=None,
        table="""SELECT NULL, type = 'table' AND rootpage > 0 FROM sqlite_master
            WHERE name = :table COLLATE NOCASE AND type IN ('table', 'view')""",
        indexes="""SELECT list.name, true, CASE WHEN NOT partial THEN info.name END
            FROM pragma_index_list(:table) AS list, pragma_index_info(list.name) AS info
            WHERE seqno = 0
            UNION ALL SELECT '', true, name FROM pragma_table_info(:table) WHERE pk = 1""",
        # A column of another type may hold both 1 and '1'.
        unique_columns="""SELECT name, "notnull" FROM pragma_table_info(:table) AS cell
            WHERE (type LIKE '%INT%' OR type LIKE '%CHAR%' OR type LIKE '%TEXT%')
            AND (pk = 1 AND (SELECT max(pk) FROM pragma_table_info(:table)) = 1
            OR name IN (SELECT min(info.name)
            FROM pragma_index_list(:table) AS list, pragma_index_info(list.name) AS info
            WHERE "unique" AND NOT partial GROUP BY list.name HAVING count(*) = 1))""",
        primary_key="SELECT name FROM pragma_table_info(:table) WHERE pk > 0 ORDER BY pk",
        foreign_keys="""SELECT id, "from", coalesce("to",
            (SELECT name FROM pragma_table_info(:other_table) WHERE pk = seq + 1))
            FROM pragma_foreign_key_list(:table) WHERE "table" = :other_table COLLATE NOCASE""",
        create_index="CREATE INDEX IF NOT EXISTS {}",
        drop_index="DROP INDEX IF EXISTS {}",
        analyze="ANALYZE {}",  # without statistics, it may prefer a parent's index to a name's
        can_index_the_fold=False,  # other programs lack our function, so their writes would fail
    )

    @cached_property
    def writer(self) -> "sqlalchemy.Dialect":
        """Keystrokes do without it, and SQLAlchemy is slow to import."""
        from sqlalchemy.dialects import sqlite

        return sqlite.dialect(paramstyle="named")

    def quote(self, name: str) -> str:
        return '"' + name.replace('"', '""') + '"'

    async def connect(self, address: Address) -> Session:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            raise Unreachable(
                f"this Python has SQLite {sqlite3.sqlite_version}; use one with 3.30 or later"
            )
        file = address.file
        return SqliteSession(file, file.stat().st_ino, await self.driver_connection(address))

    async def driver_connection(self, address: Address) -> aiosqlite.Connection:
        uri = read_only_uri(address.file, address.is_immutable)
        connection = aiosqlite.connect(uri, uri=True, timeout=_LOCK_WAIT)
        connection._thread.daemon = True  # so an unclosed connection cannot keep the process alive
        return await connection

    def failure(self, error: BaseException) -> SourceFailure | None:
        if isinstance(error, OSError):
            return Unreachable(f"cannot open the file: {error.strerror}")
        if not isinstance(error, sqlite3.Error):
            return None
        message = str(error)
        if message == "interrupted":
            return Timeout()
        if message.startswith(("unable to open", "file is not", "database is locked")):
            return Unreachable(message)
        if _QUOTES_NO_DATA.match(message):
            return SourceFailure(message)
        return SourceFailure("SQLite refused the query", detail=message)

    def text(self, column: str) -> str:
        return f"CAST({column} AS TEXT) COLLATE BINARY"

    def fold(self, text: str) -> str:
        is_ascii = f"length(CAST({text} AS BLOB)) = length({text})"
        return (
            f"(CASE WHEN {is_ascii} THEN replace(lower({text}), '-', ' ') "
            f"ELSE typeahead_fold(CAST({text} AS BLOB)) END)"
        )

    def patterns(self, typed: str) -> dict[str, Any]:
        return {
            "word": "*" + WORD_BREAK + re.sub(r"[*?\[]", r"[\g<0>]", typed) + "*",
            "first": f"{_glob_class(typed[0])}*" if typed else "*",
            "second": f"?{_glob_class(typed[1])}*" if typed[1:] else "*",
        }

    def may_start(self, text: str) -> str:
        return f"{text} GLOB :first AND ({text} GLOB :second OR unicode({text}) > 127)"

    def fits_loosely(self, text: str) -> str:
        may_start = f"({text} GLOB :first OR {text} GLOB '[^a-zA-Z0-9]*')"
        return f"{may_start} AND typeahead_fits(:loose, {self.fold(text)})"

    def members(self, name: str, wanted: SqlType | None) -> str:
        texts = f"SELECT value AS member FROM json_each(:{name})"
        if wanted is None:
            return texts
        # As in `equals`, numbers are there for a column without a declared type.
        numbers = f"SELECT value + 0 FROM json_each(:{name}) WHERE CAST(value + 0 AS TEXT) = value"
        return f"{texts} UNION ALL {numbers}"

    def with_number(self, comparison: Comparison, text: str) -> str | None:
        """Only a typed column converts text. To `count(*)`, "1" is above every number."""
        if isinstance(text, NumberText) or plain_number(text) is None:
            return None
        is_number = f"typeof({comparison.operand}) IN ('integer', 'real')"
        as_number = comparison.written(value=f":{comparison.name} + 0")
        if comparison.operator in ("=", "IN"):  # in a form that an index can answer
            return f"({comparison.written()} OR {as_number} AND {is_number})"
        return f"CASE WHEN {is_number} THEN {as_number} ELSE {comparison.written()} END"

    def bindable(self, text: str | None) -> Any:
        return text.number if isinstance(text, NumberText) else text

    def case_blind(self, text: str) -> str:
        return f"({text}) COLLATE NOCASE"

    def equals(self, column: str, sql_type: SqlType, name: str, text: str) -> str:
        # Text equals no number in a column without a declared type, such as a view's expression.
        may_be_number = text.lstrip("-")[:1].isdigit()
        test = f"IN (:{name}, CAST(:{name} AS NUMERIC))" if may_be_number else f"= :{name}"
        return f"{column} {test} AND {self.text(column)} = :{name}"


def _fits(pattern: str, text: str | None) -> bool:
    return re.match(pattern, text or "") is not None


def _is_uuid(cell: object) -> bool:
    if not isinstance(cell, bytes) or len(cell) != 16:
        return False
    return not cell.decode(errors="surrogateescape").isprintable()


def _glob_class(folded_character: str) -> str:
    others = "\x80-\U0010ffff"
    # In a class, ] is plain only in first place, ^ only elsewhere, and - only in last place.
    return (
        f"[]{others}]"
        if folded_character == "]"
        else f"[{others}{ascii_spellings(folded_character)}]"
    )
