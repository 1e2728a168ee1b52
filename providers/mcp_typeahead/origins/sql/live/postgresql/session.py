"""Runs statements in a read-only transaction, with one round trip for each."""

import itertools
import math
import re
import time
from collections.abc import AsyncIterator, Sequence
from functools import lru_cache
from typing import Any

import asyncpg
from cachetools import LRUCache, TTLCache

from mcp_typeahead.config.sql.lexer import placeholders, replace_placeholders
from mcp_typeahead.origins.sql.live.dialect import (
    BATCH_ROWS,
    Cells,
    SelectInfo,
    Session,
    SqlType,
    Statement,
)

from .pipeline import send_ahead
from .types import INTEGER_BITS, converted, surely_converts

# Settings are local to the transaction, so they work behind a pooler. A generic plan can be a
# hundred times slower for an untypical text, and JIT compiling takes longer than the query.
_BEGIN = (
    "BEGIN READ ONLY",
    "SET LOCAL plan_cache_mode = force_custom_plan",
    "SET LOCAL jit = off",
    "SET LOCAL DateStyle = ISO",
    "SET LOCAL standard_conforming_strings = on",
)
_FIRST_USER_OID = 16384  # types below it are built in, and never change
_TYPES = """SELECT oid, format_type(oid, -1), typcategory = 'S',
typcategory IN ('N', 'D', 'E', 'B') OR typname = 'uuid' FROM pg_type WHERE oid = ANY(:oids)"""


class PostgresqlSession(Session):
    def __init__(
        self, connection: "asyncpg.Connection[Any]", is_pooled: bool, search_path: str | None
    ) -> None:
        self._connection = connection
        self._is_pooled = is_pooled
        self._begin = list(_BEGIN)
        if search_path:
            self._begin.append(f"SET LOCAL search_path = {search_path}")
        self._accepted: TTLCache[tuple[str, str], bool] = TTLCache(maxsize=256, ttl=60)
        self._unnamed = LRUCache[str, Any](maxsize=100)
        self._built_in_types: dict[int, SqlType] = {}
        self._has_begun = False
        self._has_described = False
        self._ahead: list[str] = []  # commands that go out with the next statement

    async def _rows_of(self, statement: Statement) -> Sequence[Cells]:
        sql, *arguments = _positional(statement)
        self._send_ahead()
        # What follows a `describe` may have other columns than the last time.
        if not self._is_pooled or self._has_described:
            return list[Any](await self._connection.fetch(sql, *arguments))
        # A pooler keeps no statement for us. With its description at hand, the driver can send
        # its text and its arguments together.
        if sql not in self._unnamed:
            self._unnamed[sql] = await self._connection.prepare(sql, name="")
        rows: list[Any] = await self._unnamed[sql].fetch(*arguments)
        return rows

    async def stream(self, statement: Statement) -> AsyncIterator[Sequence[Cells]]:
        declare = f"DECLARE typeahead NO SCROLL CURSOR FOR {statement.sql}"
        self._ahead.append("SET LOCAL cursor_tuple_fraction = 1")
        await self.fetch(statement._replace(sql=declare))
        while batch := await self.fetch(Statement(f"FETCH {BATCH_ROWS} FROM typeahead", {})):
            yield batch

    async def describe(self, select: str) -> SelectInfo:
        self._has_described = True
        as_text: set[int] = set()
        while True:
            self._ahead.append("SAVEPOINT describing")
            self._send_ahead()
            try:
                prepared = await self._connection.prepare(_number_uses(select, as_text), name="")
                break
            except asyncpg.IndeterminateDatatypeError as error:  # as in `:v IS NULL`
                blamed = re.search(r"\$(\d+)", str(error))
                if not blamed or int(blamed[1]) in as_text:
                    raise
                as_text.add(int(blamed[1]))
                self._ahead.append("ROLLBACK TO describing")
        columns = [(column.name, column.type.oid) for column in prepared.get_attributes()]
        wanted = [parameter.oid for parameter in prepared.get_parameters()]
        types = dict(self._built_in_types)
        if oids := list({*wanted, *(oid for _, oid in columns)} - set(types)):
            rows = await self.fetch(Statement(_TYPES, {"oids": oids}))
            types |= {oid: SqlType(*traits) for oid, *traits in rows}
            self._built_in_types = {oid: t for oid, t in types.items() if oid < _FIRST_USER_OID}
        return SelectInfo(
            [name for name, _ in columns],
            {name: types[oid] for name, oid in columns},
            {at: types[oid] for at, oid in enumerate(wanted)},
        )

    async def accepts(self, sql_type: SqlType, text: str) -> bool:
        if surely_converts(sql_type, text):
            return True
        if sql_type.name in INTEGER_BITS and not re.search("[0-9]", text):
            return False
        accepted = self._accepted.get((sql_type.name, text))
        if accepted is None:
            self._ahead.append("SAVEPOINT converting")
            try:
                select = f"SELECT {converted('text', sql_type)} IS NULL"
                await self.fetch(Statement(select, {"text": text}))
                accepted = True
            except (asyncpg.DataError, asyncpg.CheckViolationError, asyncpg.PostgresSyntaxError):
                self._ahead.append("ROLLBACK TO converting")
                accepted = False
            self._accepted[sql_type.name, text] = accepted
        return accepted

    async def plan(self, statement: Statement) -> list[str]:
        steps = await self.fetch(statement._replace(sql=f"EXPLAIN {statement.sql}"))
        return [step[0] for step in steps]

    async def end(self) -> None:
        has_begun = self._has_begun
        self._has_begun, self._has_described, self._ahead = False, False, []
        if has_begun:
            # asyncpg has asked to cancel an abandoned statement; this waits for the effect.
            await self._connection.execute("ROLLBACK")

    async def close(self) -> None:
        try:
            await self._connection.close()
        finally:
            self._connection.terminate()

    def _send_ahead(self) -> None:
        begin = [] if self._has_begun else self._begin
        send_ahead(self._connection, [*begin, *self._ahead, _timeout_at(self._deadline)])
        self._has_begun, self._ahead = True, []


def _timeout_at(deadline: float) -> str:
    left = deadline - time.monotonic()
    milliseconds = 0 if left > 2_000_000 else max(1, math.ceil(left * 1000))
    return f"SET LOCAL statement_timeout = {milliseconds}"


def _number_uses(select: str, as_text: set[int]) -> str:
    """Number every use of a placeholder, since each may want another type."""
    numbers = itertools.count(1)

    def numbered(_: re.Match[str]) -> str:
        number = next(numbers)
        return f"CAST(${number} AS text)" if number in as_text else f"${number}"

    return replace_placeholders(select, "postgresql", numbered)


def _positional(statement: Statement) -> tuple[str, *tuple[Any, ...]]:
    sql, names = _numbered(statement.sql)
    return (sql, *(statement.parameters[name] for name in names))


@lru_cache(maxsize=512)
def _numbered(sql: str) -> tuple[str, tuple[str, ...]]:
    names = placeholders(sql, "postgresql")
    return replace_placeholders(
        sql, "postgresql", lambda t: f"${names.index(t['name']) + 1}"
    ), names
