"""A read-only connection, whose statements the server stops at their deadline."""

import asyncio
import json
import logging
import math
import re
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any
from uuid import uuid4

import asyncmy
from asyncmy.constants import CLIENT
from asyncmy.cursors import SSCursor
from asyncmy.errors import MySQLError, OperationalError

from mcp_typeahead.config.sql.lexer import replace_placeholders
from mcp_typeahead.config.sql.options.mysql import read_options
from mcp_typeahead.config.sql.urls import Address
from mcp_typeahead.errors import RequestError
from mcp_typeahead.origins.sql.live.dialect import (
    BATCH_ROWS,
    Cells,
    Disconnected,
    SelectInfo,
    Session,
    SqlType,
    Statement,
)
from mcp_typeahead.origins.sql.live.relation import CONVERTED_PARAMETER

from . import types

_MOST_PREPARED = 32
_BAD_VALUE = re.compile(r"(?is)incorrect (?:(?P<moment>date|time)\w*|\w+) value: '(?P<text>.*)")
# Our lexer expects backslash escapes, and our SQL that '' is not NULL.
_UNFIT_MODES = "NO_BACKSLASH_ESCAPES|ORACLE|EMPTY_STRING_IS_NULL"
_SETTINGS = (
    f"SET sql_mode = REGEXP_REPLACE(@@sql_mode, '{_UNFIT_MODES}', ','), "
    "net_write_timeout = 600"  # a long build may not read for a while
)
_NOT_SUPPORTED = 1235
_NO_TLS_ON_WINDOWS = (
    "our MySQL driver cannot start TLS on Windows; run under WSL, "
    "or add ssl-mode=DISABLED if the network or a tunnel protects the connection"
)
logging.getLogger("asyncmy").setLevel(logging.ERROR)  # the server's warnings quote text and cells


async def connect(address: Address) -> Any:
    url, options = address.url, read_options(address.url)
    arguments: dict[str, Any] = {
        "user": url.username or options.values.get("user"),
        "password": (url.password or "").encode(),
        "host": url.host or "localhost",
        "port": url.port or 3306,
        "unix_socket": options.values.get("socket"),
        "database": url.database,
    }
    arguments |= {"charset": "utf8mb4", "autocommit": True, "program_name": "typeahead"}
    try:
        async with asyncio.timeout(options.connect_timeout):
            connection: Any = asyncmy.Connection(**arguments, ssl=options.tls_context())  # type: ignore[no-untyped-call]
            try:
                await connection.connect()
            except OperationalError as error:
                if "WinError 87" in f"{error} {error.__context__}":
                    raise ConnectionError(_NO_TLS_ON_WINDOWS) from None
                # The server's greeting says whether it has TLS. Without one, we know nothing.
                has_tls = getattr(connection, "server_capabilities", CLIENT.SSL) & CLIENT.SSL
                if has_tls or options.tls != "preferred":
                    raise
                connection = await asyncmy.connect(**arguments)
            await _set_up(connection)
    except TimeoutError:
        raise ConnectionError(f"no answer within {options.connect_timeout} s") from None
    return connection


async def _set_up(connection: Any) -> None:
    try:
        await connection.query("SET SESSION TRANSACTION READ ONLY")
        await connection.query(_SETTINGS)
    except MySQLError as error:
        connection.close()
        if error.args[0] == _NOT_SUPPORTED:  # TiDB's own message advises a way to fake it
            raise ConnectionError("we need a read-only session, and this server has none") from None
        raise


class MysqlSession(Session):
    def __init__(self, connection: Any, connect_again: Callable[[], Awaitable[Any]]) -> None:
        self._connection = connection
        self._connect_again = connect_again
        self._name = f"typeahead-{uuid4().hex}"
        self._is_mariadb = "MariaDB" in connection.get_server_info()
        self._prepared: dict[str, Any] = {}
        self._limit: float | None = None  # seconds that the server allows a statement
        self._is_running = False

    async def take_name(self) -> None:
        """Behind a load balancer, our number may be a stranger's on the server that gets a KILL.

        A named lock, which blocks nobody, leads to this session or to none.
        """
        with suppress(MySQLError):  # a cluster may have none; then only the deadline stops a query
            await self._connection.query(f"DO GET_LOCK('{self._name}', 0)")

    async def _rows_of(self, statement: Statement) -> Sequence[Cells]:
        result = await self._execute(statement)
        rows = result.rows or ()
        if result.warning_count:
            await self._refuse_guesses(statement)
        return rows

    async def _refuse_guesses(self, statement: Statement) -> None:
        """The server reads `7up` as 7, and `junk` as a date, and says so only in a warning."""
        given = [
            (key["name"], text)
            for name, value in statement.parameters.items()
            if (key := CONVERTED_PARAMETER.fullmatch(name)) and value
            for text in (json.loads(value) if key["list"] else [str(value)])
        ]
        warnings = (await self._execute(Statement("SHOW WARNINGS"))).rows if given else ()
        for _, _, message in warnings or ():
            if bad := _BAD_VALUE.search(message):
                for name, text in given:
                    if _shown(bad["text"]).startswith(_shown(f"{text}'")):
                        kind = "a date or time" if bad["moment"] else "a number"
                        raise RequestError(f'"{name}" must be {kind}')

    async def stream(self, statement: Statement) -> AsyncIterator[Sequence[Cells]]:
        assert not statement.parameters  # a cursor would paste them into the SQL
        await self._set_limit()
        cursor, self._is_running = self._connection.cursor(SSCursor), True
        await cursor.execute(statement.sql)
        while batch := await cursor.fetchmany(BATCH_ROWS):
            yield batch
        self._is_running = False

    async def describe(self, select: str) -> SelectInfo:
        await self._forget_prepared()  # they remember their columns
        empty = replace_placeholders(select, "mysql", lambda _: "NULL") + " LIMIT 0"
        fields = (await self._execute(Statement(empty))).fields
        found = {field.name: types.type_of(field) for field in fields}
        if texts := [field for field in fields if found[field.name] is None]:
            names = ("`" + field.name.replace("`", "``") + "`" for field in texts)
            asked = ", ".join(f"COLLATION(MAX({name}))" for name in names)
            [collations] = await self.fetch(Statement(f"SELECT {asked} FROM ({empty}) AS t"))
            for field, collation in zip(texts, collations, strict=True):
                found[field.name] = types.text_type(field, collation)
        return SelectInfo([field.name for field in fields], {n: t for n, t in found.items() if t})

    async def accepts(self, sql_type: SqlType, text: str) -> bool:
        return types.accepts(sql_type, text)

    async def plan(self, statement: Statement) -> list[str]:
        result = await self._execute(statement._replace(sql=f"EXPLAIN {statement.sql}"))
        names = [field.name for field in result.fields]
        if len(names) == 1:  # MySQL 9 draws a tree
            return str(result.rows[0][0]).splitlines()
        steps = (zip(names, row, strict=True) for row in result.rows)
        return [" ".join(f"{name}={cell}" for name, cell in step if cell) for step in steps]

    async def end(self) -> None:
        if self._is_running:  # closing the connection alone would leave the query at work
            self._connection.close()
            other = await self._connect_again()
            try:
                await other.query(f"KILL CONNECTION IS_USED_LOCK('{self._name}')")
            finally:
                await other.ensure_closed()
            raise Disconnected("the statement was abandoned")

    async def close(self) -> None:
        with suppress(Exception):
            if not self._is_running:
                await self._connection.ensure_closed()
        self._connection.close()

    async def _execute(self, statement: Statement) -> Any:
        sql, names = _positional(statement.sql, self._is_mariadb)
        try:
            await self._set_limit()
            if sql not in self._prepared:
                if len(self._prepared) >= _MOST_PREPARED:  # the server's supply is shared
                    await self._forget_prepared()
                self._prepared[sql] = await self._connection.prepare(sql)
            return await self._prepared[sql].execute([statement.parameters[n] for n in names])
        except asyncio.CancelledError:
            self._is_running = True  # the server goes on with it
            raise

    async def _set_limit(self) -> None:
        """A limit that is nearly right is kept, which saves a round trip."""
        left = max(self._deadline - time.monotonic(), 0.001)
        if self._limit is None or not left <= self._limit <= 1.25 * left:
            seconds = 0 if left > 1_000_000 else 1.05 * left
            setting = f"max_execution_time = {math.ceil(1000 * seconds)}"
            setting = f"max_statement_time = {seconds:.6f}" if self._is_mariadb else setting
            await self._connection.query(f"SET {setting}")
            self._limit = 1.05 * left

    async def _forget_prepared(self) -> None:
        while self._prepared:
            await self._prepared.popitem()[1].close()


def _shown(text: str) -> str:
    """As much as surely survives in a warning, which cuts long text and escapes other letters."""
    return re.split(r"[^ -\[\]-~]|\?", text)[0][:40]


@lru_cache(maxsize=512)
def _positional(sql: str, is_mariadb: bool) -> tuple[str, list[str]]:
    if not is_mariadb:  # after a version comment, MySQL loses the parameters of a WITH used twice
        sql = sql.replace(types.EXACTLY, types.EXACTLY_ON_MYSQL)
    names: list[str] = []

    def mark(token: re.Match[str]) -> str:
        names.append(token["name"])
        return "?"

    return replace_placeholders(sql, "mysql", mark), names
