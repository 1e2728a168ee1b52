"""PostgreSQL's SQL, and what its errors mean."""

import re
from collections.abc import Sequence
from typing import Any, ClassVar

import asyncpg
from sqlalchemy.dialects.postgresql.base import PGDialect

from mcp_typeahead.config.sql.options.postgresql import Options, read_options
from mcp_typeahead.config.sql.urls import Address
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.origins.sql.live.dialect import (
    Dialect,
    Disconnected,
    SelectInfo,
    Session,
    SqlType,
    SystemSql,
    ascii_spellings,
)
from mcp_typeahead.origins.sql.live.key_ranges import IntegerRanges, KeyRanges, UuidRanges
from mcp_typeahead.search.text.fold import REPLACEMENTS
from mcp_typeahead.search.text.tiers import WORD_BREAK, Match

from . import types
from .connecting import connect, search_path
from .session import PostgresqlSession

_TABLES = "pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace"
_IS_WHOLE_BTREE = "indpred IS NULL AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree')"
# The messages of other SQLSTATE classes can quote a row or a parameter.
_QUOTES_NO_DATA = ("08", "0A", "25", "26", "28", "3D", "3F", "40", "42", "53", "54", "55", "57")


class Postgresql(Dialect):
    name = "postgresql"
    writer = PGDialect(paramstyle="named")  # type: ignore[no-untyped-call]
    matches: ClassVar = {
        Match.PREFIX: "{} LIKE :prefix",
        Match.WORDS: "{} ~ :word",
        Match.CONTAINS: "{} LIKE '%' || :prefix",
    }
    parameter = staticmethod(types.converted)
    sortable = staticmethod(types.sortable)
    sorts_row_by_row = staticmethod(types.sorts_row_by_row)
    system = SystemSql(
        writable_table=f"""SELECT 1 FROM {_TABLES} WHERE relkind IN ('r', 'p')
            AND nspname NOT IN ('pg_catalog', 'information_schema')
            AND has_table_privilege(pg_class.oid, 'INSERT, UPDATE, DELETE, TRUNCATE') LIMIT 1""",
        readable_columns=f"""SELECT nspname, relname, attname
            FROM {_TABLES} JOIN pg_attribute ON attrelid = pg_class.oid
            WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND attnum > 0
            AND NOT attisdropped AND has_schema_privilege(relnamespace, 'USAGE')
            AND has_column_privilege(attrelid, attnum, 'SELECT')""",
        table=f"""SELECT nspname, CAST(relkind AS text) IN ('r', 'm') FROM {_TABLES}
            WHERE pg_class.oid = to_regclass(:qualified)""",
        indexes=f"""SELECT relname, indisvalid, CASE WHEN {_IS_WHOLE_BTREE} THEN attname END
            FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
            LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
            WHERE indrelid = to_regclass(:qualified)""",
        # A constraint does not reach the tables that inherit, though it does reach partitions.
        unique_columns="""SELECT attname, attnotnull
            FROM pg_index JOIN pg_class ON pg_class.oid = indrelid
            JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
            WHERE indrelid = to_regclass(:qualified) AND indisunique AND indisvalid
            AND indnkeyatts = 1 AND indpred IS NULL AND (relkind = 'p' OR NOT relhassubclass)
            AND atttypid <> ALL(CAST('{real, double precision}' AS regtype[]))""",
        primary_key="""SELECT attname FROM pg_index JOIN pg_attribute ON attrelid = indrelid
            AND attnum = ANY(indkey) WHERE indisprimary AND indrelid = to_regclass(:qualified)
            ORDER BY attnum""",
        foreign_keys="""SELECT CAST(pg_constraint.oid AS bigint), ours.attname, theirs.attname
            FROM pg_constraint, unnest(conkey, confkey) AS pair (our_number, their_number),
            pg_attribute AS ours, pg_attribute AS theirs
            WHERE contype = 'f' AND conrelid = to_regclass(:qualified)
            AND confrelid = to_regclass(:other_qualified)
            AND (ours.attrelid, ours.attnum) = (conrelid, our_number)
            AND (theirs.attrelid, theirs.attnum) = (confrelid, their_number)""",
        create_index="CREATE INDEX CONCURRENTLY IF NOT EXISTS {}",
        drop_index="DROP INDEX CONCURRENTLY IF EXISTS {}",
        analyze="ANALYZE {}",
        can_index_the_fold=True,
        index_keys=f"""SELECT relname, pg_get_indexdef(indexrelid, place, false)
            FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid,
            generate_series(1, CAST(indnkeyatts AS integer)) AS place
            WHERE indrelid = to_regclass(:qualified) AND indisvalid AND {_IS_WHOLE_BTREE}
            ORDER BY relname, place""",
        estimated_rows="SELECT reltuples FROM pg_class WHERE oid = to_regclass(:qualified)",
        stored_bytes="pg_column_size",
        index_entry_bytes=13,
    )

    async def connect(self, address: Address) -> Session:
        options = read_options(address.url)
        is_pooled = _is_pooled(address, options)
        path = search_path(options) if is_pooled else None
        session = PostgresqlSession(await connect(options, is_pooled), is_pooled, path)
        try:
            await session.set_up()
        except BaseException:
            await session.close()
            raise
        return session

    async def driver_connection(self, address: Address) -> Any:
        options = read_options(address.url)
        return await connect(options, _is_pooled(address, options))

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
        firsts = ascii_spellings(typed[:1]) or "\x80"
        return {
            "first": ord(firsts[0]),
            "other_first": ord(firsts[-1]),
            "shown_values": [typed[: space.start()] for space in re.finditer(r" (\(|\Z)", typed)],
            "prefix": re.sub(r"[%_\\]", r"\\\g<0>", typed) + "%",
            "word": f"(^|{WORD_BREAK})" + re.sub(WORD_BREAK, r"\\\g<0>", typed),
        }

    def may_start(self, text: str) -> str:
        return f"least(ascii({text}), 128) IN (:first, :other_first, 128)"

    def fits_loosely(self, text: str) -> str:
        folded = self.fold(text)
        may_start = f"({self.may_start(text)} OR left({text}, 1) ~ '[^a-zA-Z0-9]')"
        # The same again as ranges, for an index on the fold: the letter, or no ASCII letter or digit.
        ranges = [(":first_letter", ":next_letter"), ("''", "'0'"), ("':'", "'a'")]
        within = " OR ".join(f"{folded} >= {low} AND {folded} < {high}" for low, high in ranges)
        return f"{may_start} AND ({within} OR {folded} >= '{{') AND {folded} ~ :loose"

    def may_be_shown(self, folded_value: str) -> str:
        return f"{folded_value} = ANY(CAST(:shown_values AS text[]))"

    def key_ranges(self, sql_type: SqlType) -> KeyRanges | None:
        if sql_type.name in types.INTEGER_BITS:
            return IntegerRanges()
        return UuidRanges() if sql_type.name == "uuid" else None

    def for_showing(self, select: str, info: SelectInfo) -> str:
        places = [f"column{at}" for at in range(len(info.names))]  # names may repeat
        cells = map(types.shown, places, (info.types[name] for name in info.names))
        return f"SELECT {', '.join(cells)} FROM ({select}) AS typeahead ({', '.join(places)})"

    def record(self, cells: Sequence[Any], info: SelectInfo) -> dict[str, Any]:
        named = super().record(cells, info)
        return {name: types.decoded(cell, info.types[name]) for name, cell in named.items()}

    def equals(self, column: str, sql_type: SqlType, name: str, text: str) -> str:
        exact = f"{self.text(column)} = :{name}"
        if not (sql_type.converts or sql_type.is_text):
            return exact
        # `07` converts to 7, which is not its text form. Inside a CASE, the planner does not take
        # the second test for one more filter, and still expects as many rows as there are.
        converted = types.converted(name, sql_type)
        return f"{column} = {converted} AND CASE WHEN {exact} THEN true END"

    def members(self, name: str, wanted: SqlType | None) -> str:
        member = f"CAST(member AS {wanted.name})" if wanted else self.text("member")
        return f"SELECT {member} AS member FROM unnest(CAST(:{name} AS text[])) AS member"

    def list_parameter(self, texts: Sequence[str]) -> Any:
        return list(texts)

    def case_blind(self, text: str) -> str:
        return f'lower(CAST({text} AS text) COLLATE "default")'

    def among(self, text: str, select: str) -> str:
        # As a join, a low estimate makes this a nested loop. Inside IS TRUE it stays a hash.
        return f"({text} IN ({select})) IS TRUE"


def _is_pooled(address: Address, options: Options) -> bool:
    return address.pgbouncer or options.values.get("pgbouncer") in ("true", "1")
