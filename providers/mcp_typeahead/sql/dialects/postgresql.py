"""PostgreSQL, through asyncpg."""

import itertools
import math
import re
import time
from collections.abc import AsyncIterator, Sequence
from functools import lru_cache, partial
from typing import Any, ClassVar

import asyncpg
from cachetools import TTLCache
from sqlalchemy.dialects.postgresql.asyncpg import dialect as asyncpg_dialect
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from mcp_typeahead.completion.errors import SourceFailure, Timeout
from mcp_typeahead.matching.fold import REPLACEMENTS
from mcp_typeahead.matching.tiers import WORD_BREAK, Match

from ..lexer import placeholders, replace_placeholders
from ..urls import Address
from .base import (
    BATCH_ROWS,
    Cells,
    Dialect,
    Disconnected,
    SelectInfo,
    Session,
    SqlType,
    Statement,
    SystemSql,
    ascii_spellings,
)

# Settings are local to the transaction, so they work behind a pooler. A generic plan can be a
# hundred times slower for an untypical text, and JIT compiling takes longer than the query.
_BEGIN = """BEGIN READ ONLY; SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off;
SET LOCAL DateStyle = ISO; SET LOCAL standard_conforming_strings = on;"""
_TABLES = "pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace"
_TYPES = """SELECT oid, format_type(oid, -1), typcategory = 'S',
typcategory IN ('N', 'D', 'E', 'B') OR typname = 'uuid' FROM pg_type WHERE oid = ANY(:oids)"""
# asyncpg would send these to the server, which knows none of them.
_LIBPQ_ONLY = [
    *("channel_binding", "connect_timeout", "gssencmode", "sslcompression", "sslsni"),
    *("keepalives", "keepalives_count", "keepalives_idle", "keepalives_interval"),
    *("tcp_user_timeout", "pgbouncer"),
]
# The messages of other SQLSTATE classes can quote a row or a parameter.
_QUOTES_NO_DATA = ("08", "0A", "25", "26", "28", "3D", "3F", "40", "42", "53", "54", "55", "57")
_TEXT = SqlType("text", is_text=True)


class PostgresqlSession(Session):
    def __init__(self, connection: "asyncpg.Connection[Any]", notes: dict[str, Any]) -> None:
        self._connection = connection
        if "accepted" not in notes:
            notes["accepted"] = TTLCache[tuple[str, str], bool](maxsize=256, ttl=60)
        self._accepted: dict[tuple[str, str], bool] = notes["accepted"]

    async def stop_at(self, deadline: float) -> None:
        begin = "" if self._connection.is_in_transaction() else _BEGIN
        await self._connection.execute(begin + _timeout_at(deadline))

    async def fetch(self, statement: Statement) -> Sequence[Cells]:
        rows: list[Any] = await self._connection.fetch(*_positional(statement))
        return rows

    async def stream(self, statement: Statement) -> AsyncIterator[Sequence[Cells]]:
        declare = f"DECLARE typeahead NO SCROLL CURSOR FOR {statement.sql}"
        await self._connection.execute("SET LOCAL cursor_tuple_fraction = 1")
        await self.fetch(statement._replace(sql=declare))
        while batch := await self.fetch(Statement(f"FETCH {BATCH_ROWS} FROM typeahead", {})):
            yield batch

    async def describe(self, select: str) -> SelectInfo:
        as_text: set[int] = set()
        while True:
            await self._connection.execute("SAVEPOINT describing")
            try:
                prepared = await self._connection.prepare(_each_its_own(select, as_text), name="")
                break
            except asyncpg.IndeterminateDatatypeError as error:  # as in `:v IS NULL`
                blamed = re.search(r"\$(\d+)", str(error))
                if not blamed or int(blamed[1]) in as_text:
                    raise
                as_text.add(int(blamed[1]))
                await self._connection.execute("ROLLBACK TO describing")
        columns = [(column.name, column.type.oid) for column in prepared.get_attributes()]
        wanted = [parameter.oid for parameter in prepared.get_parameters()]
        oids = [*wanted, *(oid for _, oid in columns)]
        rows = await self.fetch(Statement(_TYPES, {"oids": oids}))
        types = {oid: SqlType(*traits) for oid, *traits in rows}
        return SelectInfo(
            [name for name, _ in columns],
            {name: types[oid] for name, oid in columns},
            {at: types[oid] for at, oid in enumerate(wanted)},
        )

    async def accepts(self, sql_type: SqlType, text: str) -> bool:
        if sql_type.is_text:
            return True
        accepted = self._accepted.get((sql_type.name, text))
        if accepted is None:
            await self._connection.execute("SAVEPOINT converting")
            try:
                converted = _converted("text", sql_type)
                await self.fetch(Statement(f"SELECT {converted} IS NULL", {"text": text}))
                accepted = True
            except (asyncpg.DataError, asyncpg.CheckViolationError, asyncpg.PostgresSyntaxError):
                await self._connection.execute("ROLLBACK TO converting")
                accepted = False
            self._accepted[sql_type.name, text] = accepted
        return accepted

    async def plan(self, statement: Statement) -> list[str]:
        steps = await self.fetch(statement._replace(sql=f"EXPLAIN {statement.sql}"))
        return [step[0] for step in steps]

    async def end(self) -> None:
        # asyncpg has sent a cancel request for an abandoned statement; this waits for its effect.
        await self._connection.execute("ROLLBACK")


class Postgresql(Dialect):
    name = "postgresql"
    quoting = asyncpg_dialect().identifier_preparer  # type: ignore[no-untyped-call]
    matches: ClassVar = {
        Match.PREFIX: "{} LIKE :prefix",
        Match.WORDS: "{} ~ :word",
        Match.CONTAINS: "{} LIKE '%' || :prefix",
    }
    system = SystemSql(
        writable_table=f"""SELECT 1 FROM {_TABLES} WHERE relkind IN ('r', 'p')
            AND nspname NOT IN ('pg_catalog', 'information_schema')
            AND has_table_privilege(pg_class.oid, 'INSERT, UPDATE, DELETE, TRUNCATE') LIMIT 1""",
        readable_columns=f"""SELECT nspname, relname, attname
            FROM {_TABLES} JOIN pg_attribute ON attrelid = pg_class.oid
            WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND attnum > 0
            AND NOT attisdropped AND has_schema_privilege(relnamespace, 'USAGE')
            AND has_column_privilege(attrelid, attnum, 'SELECT')""",
        table=f"""SELECT nspname, CAST(relkind AS text) IN ('r', 'm') FROM {_TABLES}
            WHERE pg_class.oid = to_regclass(:qualified)""",
        indexes="""SELECT relname, indisvalid, CASE WHEN indpred IS NULL THEN attname END
            FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
            LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
            WHERE indrelid = to_regclass(:qualified)""",
        create_index="CREATE INDEX CONCURRENTLY IF NOT EXISTS {}",
        drop_index="DROP INDEX CONCURRENTLY IF EXISTS {}",
        analyze="ANALYZE {}",
        can_index_the_fold=True,
        has_untyped_columns=False,
    )

    def engine(self, address: Address) -> AsyncEngine:
        url = address.url.difference_update_query(_LIBPQ_ONLY)._replace(password=None)
        connect = partial(
            asyncpg.connect,
            url.render_as_string(),
            password=address.url.password,
            statement_cache_size=0 if address.pgbouncer else 100,
            server_settings={
                "application_name": str(url.query.get("application_name", "typeahead"))
            },
        )
        return create_async_engine(
            "postgresql+asyncpg://",
            connect_args={
                "async_creator_fn": connect,
                # SQLAlchemy's own few statements stay unnamed, as a pooler needs them.
                "prepared_statement_cache_size": 0,
                "prepared_statement_name_func": str,
            },
            pool_size=address.pool_size,
            pool_reset_on_return=None,
            pool_use_lifo=True,
        )

    def session(self, address: Address, connection: Any, notes: dict[str, Any]) -> Session:
        return PostgresqlSession(connection, notes)

    def failure(self, error: BaseException) -> SourceFailure | None:
        if isinstance(error, asyncpg.QueryCanceledError):
            return Timeout()
        if isinstance(error, OSError | asyncpg.InterfaceError | asyncpg.InternalClientError):
            return Disconnected(str(error) or type(error).__name__)
        if not isinstance(error, asyncpg.PostgresError):
            return None
        state, message = str(getattr(error, "sqlstate", "")), str(error.args[0])
        if state.startswith(("08", "57P")) or isinstance(
            error, asyncpg.InvalidCachedStatementError
        ):
            return Disconnected(message)
        if state in ("42P05", "26000"):
            return SourceFailure(
                f"{message}; behind a pooler, add `pgbouncer: true` to the database"
            )
        if state.startswith(_QUOTES_NO_DATA):
            return SourceFailure(
                " ".join(filter(None, [message + ".", getattr(error, "hint", None)]))
            )
        return SourceFailure(f"PostgreSQL refused the query with SQLSTATE {state}", detail=message)

    def text(self, column: str) -> str:
        return f'CAST({column} AS text) COLLATE "C"'

    def fold(self, text: str) -> str:
        """Immutable and without extensions, so that an index can be built on it."""
        bare = rf"""regexp_replace(normalize({text}, NFKD), '[\u0300-\u036f]', '', 'g')"""
        single = {old: new for old, new in REPLACEMENTS.items() if len(new) == 1}
        olds, news = "".join(single), "".join(single.values()).replace("'", "''")
        folded = f"""translate(lower({bare} COLLATE "und-x-icu"), '{olds}', '{news}')"""
        for old, new in REPLACEMENTS.items():
            folded = folded if old in single else f"replace({folded}, '{old}', '{new}')"
        return (
            f"(CASE WHEN octet_length({text}) = length({text}) "
            f"""THEN replace(lower({text}), '-', ' ') ELSE {folded} COLLATE "C" END)"""
        )

    def patterns(self, typed: str) -> dict[str, Any]:
        return {
            "firsts": list(map(ord, ascii_spellings(typed[:1]))),
            "prefix": re.sub(r"[%_\\]", r"\\\g<0>", typed) + "%",
            "word": f"(^|{WORD_BREAK})" + re.sub(WORD_BREAK, r"\\\g<0>", typed),
        }

    def may_start(self, text: str) -> str:
        return f"least(ascii({text}), 128) = ANY(CAST(:firsts AS integer[]) || 128)"

    def parameter(self, name: str, wanted: SqlType) -> str:
        return _converted(name, wanted)

    def equals(self, column: str, sql_type: SqlType, name: str) -> str:
        exact = f"{self.text(column)} = :{name}"
        if not (sql_type.converts or sql_type.is_text):
            return exact
        # `07` converts to 7, which is not its text form. Inside a CASE, the planner does not take
        # the second test for one more filter, and still expects as many rows as there are.
        return f"{column} = {_converted(name, sql_type)} AND CASE WHEN {exact} THEN true END"

    def among(self, text: str, select: str) -> str:
        # As a join, a low estimate makes this a nested loop. Inside IS TRUE it stays a hash.
        return f"({text} IN ({select})) IS TRUE"


def _converted(name: str, wanted: SqlType) -> str:
    text = f"CAST(:{name} AS text)"
    return text if wanted == _TEXT else f"CAST({text} AS {wanted.name})"


def _timeout_at(deadline: float) -> str:
    left = deadline - time.monotonic()
    milliseconds = 0 if left > 2_000_000 else max(1, math.ceil(left * 1000))
    return f"SET LOCAL statement_timeout = {milliseconds}"


def _each_its_own(select: str, as_text: set[int]) -> str:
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
