"""Runs read-only statements, each with a deadline that the server enforces too.

On a direct connection our settings belong to the session, so a statement needs nothing around it.
Behind a pooler they would reach other clients, so there each use is a transaction of its own.
So is each use with a caller's settings, which must end with it.
"""

import asyncio
import itertools
import math
import re
import time
from collections.abc import AsyncIterator, Coroutine, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, TypeVar

import asyncpg
from asyncpg.prepared_stmt import PreparedStatement
from cachetools import LRUCache, TTLCache

from mcp_typeahead.completion.session_settings import SettingValues
from mcp_typeahead.config.sql.lexer import placeholders, replace_placeholders
from mcp_typeahead.origins.sql.live.dialect import (
    BATCH_ROWS,
    Cells,
    Disconnected,
    SelectInfo,
    Session,
    SqlType,
    Statement,
)

from .pipelining import begin_with
from .types import INTEGER_BITS, converted, surely_converts

T = TypeVar("T")

# A generic plan can be a hundred times slower for an untypical text, and JIT compiling takes longer
# than the query.
_SETTINGS = (
    "plan_cache_mode = force_custom_plan",
    "jit = off",
    "DateStyle = ISO",
    "standard_conforming_strings = on",
)
# The server logs each statement that is cancelled, and most end soon by themselves.
_SECONDS_BEFORE_CANCELLING = 0.2
_SET_LOCALLY = """SELECT pg_catalog.set_config(name, value, true)
FROM unnest(CAST(:names AS text[]), CAST(:values AS text[])) AS setting (name, value)"""
_FIRST_USER_OID = 16384  # types below it are built in, and never change
_TYPES = """SELECT oid, format_type(oid, -1), typcategory = 'S',
typcategory IN ('N', 'D', 'E', 'B') OR typname = 'uuid' FROM pg_type WHERE oid = ANY(:oids)"""


class PostgresqlSession(Session):
    def __init__(
        self, connection: "asyncpg.Connection[Any]", is_pooled: bool, search_path: str | None
    ) -> None:
        self._connection = connection
        self._is_pooled = is_pooled
        self._settings = list(_SETTINGS)
        if search_path:
            self._settings.append(f"search_path = {search_path}")
        self._accepted: TTLCache[tuple[str, str], bool] = TTLCache(maxsize=256, ttl=60)
        self._unnamed = LRUCache[str, Any](maxsize=100)
        self._built_in_types: dict[int, SqlType] = {}
        self._has_begun = False
        self._has_described = False
        self._is_direct = False
        self._limit: float | None = None  # seconds that the session allows a statement
        self._fetching: asyncio.Task[Any] | None = None
        self._set_locally: PreparedStatement[Any] | None = None

    async def set_up(self) -> None:
        """A pooler gives its clients process ids of its own, also where no key tells us of it."""
        if self._is_pooled or not self._reported("default_transaction_read_only"):
            return
        own_pid = await self._connection.fetchval("SELECT pg_backend_pid()")
        if own_pid == self._connection.get_server_pid():
            settings = ["default_transaction_read_only = on", *self._settings]
            await self._connection.execute("; ".join(f"SET {each}" for each in settings))
            self._is_direct = True

    async def _rows_of(self, statement: Statement) -> Sequence[Cells]:
        if self._has_begun or not self._is_direct:
            await self._begin()
        elif self.settings:
            await self._begin_with_settings()
        else:
            await self._limit_session()
        return await self._shielded(self._fetch_now(statement))

    async def _shielded(self, work: Coroutine[Any, Any, T]) -> T:
        """If the request is cancelled, `end` decides whether the statement is too."""
        task = asyncio.create_task(work)
        self._fetching = task
        return await asyncio.shield(task)

    async def _fetch_now(
        self, statement: Statement, *, has_fixed_columns: bool = False
    ) -> Sequence[Cells]:
        sql, *arguments = _positional(statement)
        # What follows a `describe` may have other columns than the last time.
        if not self._is_pooled or (self._has_described and not has_fixed_columns):
            return list[Any](await self._connection.fetch(sql, *arguments))
        # A pooler keeps no statement for us. With its description at hand, the driver can send
        # its text and its arguments together.
        if sql not in self._unnamed:
            self._unnamed[sql] = await self._connection.prepare(sql, name="")
        rows: list[Any] = await self._unnamed[sql].fetch(*arguments)
        return rows

    async def stream(self, statement: Statement) -> AsyncIterator[Sequence[Cells]]:
        declare = f"DECLARE typeahead NO SCROLL CURSOR FOR {statement.sql}"
        await self._begin("SET LOCAL cursor_tuple_fraction = 1")
        await self.fetch(statement._replace(sql=declare))
        while batch := await self.fetch(Statement(f"FETCH {BATCH_ROWS} FROM typeahead", {})):
            yield batch

    async def describe(self, select: str) -> SelectInfo:
        self._has_described = True
        as_text: set[int] = set()
        while True:
            await self._begin("SAVEPOINT describing")
            try:
                prepared = await self._connection.prepare(_number_uses(select, as_text), name="")
                break
            except asyncpg.IndeterminateDatatypeError as error:  # as in `:v IS NULL`
                blamed = re.search(r"\$(\d+)", str(error))
                if not blamed or int(blamed[1]) in as_text:
                    raise
                as_text.add(int(blamed[1]))
                await self._roll_back_to("describing")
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
            await self._begin("SAVEPOINT converting")
            try:
                select = f"SELECT {converted('text', sql_type)} IS NULL"
                await self.fetch(Statement(select, {"text": text}))
                accepted = True
            except (asyncpg.DataError, asyncpg.CheckViolationError, asyncpg.PostgresSyntaxError):
                await self._roll_back_to("converting")
                accepted = False
            self._accepted[sql_type.name, text] = accepted
        return accepted

    async def plan(self, statement: Statement) -> list[str]:
        steps = await self.fetch(statement._replace(sql=f"EXPLAIN {statement.sql}"))
        return [step[0] for step in steps]

    async def end(self) -> None:
        has_begun, fetching = self._has_begun, self._fetching
        self._has_begun, self._has_described, self._fetching = False, False, None
        if fetching and not fetching.done():
            with suppress(TimeoutError, asyncpg.PostgresError):
                await asyncio.wait_for(fetching, _SECONDS_BEFORE_CANCELLING)
            # asyncpg may have asked to cancel it. The next command waits for the effect.
            await self._connection.execute("ROLLBACK" if has_begun else "SELECT 1")
        elif has_begun:
            await self._connection.execute("ROLLBACK")

    async def close(self) -> None:
        try:
            await self._connection.close()
        finally:
            self._connection.terminate()

    async def _begin(self, *commands: str) -> None:
        """Begins a transaction unless one is open, and runs the commands in the same round trip."""
        is_new = not self._has_begun
        if is_new:
            self._has_begun = True
            settings = [*self._settings, _timeout_of(self._deadline - time.monotonic())]
            commands = ("BEGIN READ ONLY", *(f"SET LOCAL {each}" for each in settings), *commands)
        if commands:
            await self._connection.execute("; ".join(commands))
        if is_new:
            await self._give_settings()

    async def _roll_back_to(self, savepoint: str) -> None:
        await self._connection.execute(f"ROLLBACK TO {savepoint}")
        await self._give_settings()  # they may have been given after the savepoint

    async def _give_settings(self) -> None:
        if self.settings:
            await self._shielded(self._fetch_now(_setting(self.settings), has_fixed_columns=True))

    async def _begin_with_settings(self) -> None:
        """On a direct connection, where this is the only round trip beside the statement's own."""
        limit = ("statement_timeout", str(_milliseconds(self._deadline - time.monotonic())))
        sql, *arguments = _positional(_setting((*self.settings, limit)))
        if self._set_locally is None:
            self._set_locally = await self._connection.prepare(sql)
        self._has_begun = True
        await self._shielded(begin_with(self._connection, self._set_locally, *arguments))

    async def _limit_session(self) -> None:
        """We cancel a late statement ourselves, so a limit that is nearly right is kept."""
        if self._reported("default_transaction_read_only") != "on":
            raise Disconnected("a statement has made the session writable")
        left = max(self._deadline - time.monotonic(), 0.001)
        if self._limit is None or not left <= self._limit <= max(2 * left, left + 1):
            self._limit = None  # unknown, if we are cancelled meanwhile
            await self._connection.execute(f"SET {_timeout_of(1.2 * left)}")
            self._limit = 1.2 * left

    def _reported(self, setting: str) -> str | None:
        """The server tells us of each change to some settings. Before version 14, to fewer."""
        return getattr(self._connection.get_settings(), setting, None)


def _setting(settings: SettingValues) -> Statement:
    names, values = zip(*settings, strict=True)
    return Statement(_SET_LOCALLY, {"names": names, "values": values})


def _timeout_of(seconds: float) -> str:
    return f"statement_timeout = {_milliseconds(seconds)}"


def _milliseconds(seconds: float) -> int:
    return 0 if seconds > 2_000_000 else max(1, math.ceil(seconds * 1000))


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
