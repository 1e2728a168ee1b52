"""The SQL of MySQL and MariaDB, and what their errors mean."""

import re
import unicodedata
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from asyncmy import errors
from sqlalchemy.dialects.mysql.base import MySQLDialect

from mcp_typeahead.config.sql.urls import Address
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.origins.sql.live.dialect import (
    Dialect,
    Disconnected,
    Session,
    SqlType,
    SystemSql,
    ascii_spellings,
)
from mcp_typeahead.search.text.fold import REPLACEMENTS
from mcp_typeahead.search.text.tiers import WORD_BREAK, Match

from . import types
from .session import MysqlSession, connect

_TABLE = "TABLE_SCHEMA = coalesce(:schema, DATABASE()) AND TABLE_NAME = :table"
_COLUMNS = "information_schema.COLUMNS WHERE TABLE_SCHEMA = DATABASE()"
_BEFORE_WEIGHING = {"ß": "ss", "ẞ": "ss", "ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl"}
_AFTER_WEIGHING = REPLACEMENTS | {"й": "и", "\xa0": " "}

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")

_EPOCH = "CAST('1970-01-01' AS DATETIME)"

_STOPPED = {1317, 1969, 3024}
_CONNECTION_LOST = {1053, 1615, 1927, 2003, 2006, 2013, 2014, 4031}
# The messages of other errors can quote a row or a parameter.
_QUOTES_NO_DATA = {1040, 1044, 1045, 1046, 1049, 1052, 1060, 1064, 1130, 1142, 1143, 1203, 1226}
_QUOTES_NO_DATA |= {1235, 1273, 1305, 1356, 1698, 1792, 2026, 2061, 3159}
_UNKNOWN_NAME = {1146: ("table", r"'[^.]*\.(.*?)'"), 1054: ("column", r"'(.*?)' in")}


class Mysql(Dialect):
    name = "mysql"
    writer = MySQLDialect(paramstyle="named")
    matches: ClassVar = {
        Match.PREFIX: "INSTR({}, :text) = 1",
        Match.WORDS: "{} REGEXP :word",
        Match.CONTAINS: "INSTR({}, :text) > 0",
    }
    length = "CHAR_LENGTH"
    has_materialized = False
    driver_connection = staticmethod(connect)
    system = SystemSql(
        writable_table=f"SELECT 1 FROM {_COLUMNS} AND PRIVILEGES REGEXP 'insert|update' LIMIT 1",
        readable_columns=f"""SELECT TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME FROM {_COLUMNS}
            AND PRIVILEGES LIKE '%select%'""",
        table=f"""SELECT :schema, TABLE_TYPE = 'BASE TABLE' FROM information_schema.TABLES
            WHERE {_TABLE}""",
        indexes=f"""SELECT INDEX_NAME, true, COLUMN_NAME FROM information_schema.STATISTICS
            WHERE {_TABLE} AND SEQ_IN_INDEX = 1""",
        unique_columns=f"""SELECT min(COLUMN_NAME), min(NULLABLE) = ''
            FROM information_schema.STATISTICS WHERE {_TABLE} AND NON_UNIQUE = 0
            GROUP BY INDEX_NAME HAVING count(*) = 1""",
        primary_key=f"""SELECT COLUMN_NAME FROM information_schema.STATISTICS
            WHERE {_TABLE} AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX""",
        foreign_keys=f"""SELECT CONSTRAINT_NAME, COLUMN_NAME, REFERENCED_COLUMN_NAME
            FROM information_schema.KEY_COLUMN_USAGE WHERE {_TABLE}
            AND REFERENCED_TABLE_SCHEMA = coalesce(:other_schema, DATABASE())
            AND REFERENCED_TABLE_NAME = :other_table ORDER BY ORDINAL_POSITION""",
        create_index="CREATE INDEX {}",
        drop_index="DROP INDEX {bare} ON {table}",
        analyze="ANALYZE TABLE {}",
        can_index_the_fold=False,
        estimated_rows=f"SELECT TABLE_ROWS FROM information_schema.TABLES WHERE {_TABLE}",
    )

    async def connect(self, address: Address) -> Session:
        session = MysqlSession(await connect(address), partial(connect, address))
        await session.take_name()
        return session

    def failure(self, error: BaseException) -> SourceFailure | None:
        if isinstance(error, OSError | errors.InterfaceError):
            return Disconnected(str(error) or type(error).__name__)
        if not isinstance(error, errors.MySQLError):
            return None
        code, message = error.args[0], str(error.args[-1])
        if code in _STOPPED:
            return Timeout()
        if code in _CONNECTION_LOST:
            return Disconnected(message)
        if code in _UNKNOWN_NAME and (name := re.search(_UNKNOWN_NAME[code][1], message)):
            return SourceFailure(f"no such {_UNKNOWN_NAME[code][0]}: {name[1]}")
        if code in _QUOTES_NO_DATA:
            return SourceFailure(message)
        return SourceFailure(f"the database refused the query with error {code}", detail=message)

    def text(self, column: str) -> str:
        return types.exact_text(column)

    def fold(self, text: str) -> str:
        """There is no NORMALIZE, but the weights of `general_ci` are letters without accents."""
        bare = f"REGEXP_REPLACE({_replaced(text, _BEFORE_WEIGHING)}, '[\u0300-\u036f]', '')"
        weights = f"CONVERT(WEIGHT_STRING({bare} COLLATE utf8mb4_general_ci) USING ucs2)"
        folded = _replaced(f"LOWER({self.text(weights)})", _AFTER_WEIGHING)
        return (
            f"(CASE WHEN LENGTH({text}) = CHAR_LENGTH({text}) "
            f"THEN REPLACE(LOWER({text}), '-', ' ') ELSE {folded} END)"
        )

    def patterns(self, typed: str) -> dict[str, Any]:
        typed = unicodedata.normalize("NFC", typed)  # its fold leaves Hangul and kana composed
        first = ascii_spellings(typed[:1]) or "\x80"
        return {
            "text": typed,
            "first": ord(first[0]),
            "other_first": ord(first[-1]),
            "word": f"(^|{WORD_BREAK})"
            + re.sub(WORD_BREAK, lambda c: rf"\x{ord(c[0]):02x}", typed),
        }

    def may_start(self, text: str) -> str:
        return f"LEAST(ASCII({text}), 128) IN (:first, :other_first, 128)"

    def fits_loosely(self, text: str) -> str:
        may_start = f"({self.may_start(text)} OR LEFT({text}, 1) REGEXP '[^a-zA-Z0-9]')"
        return f"{may_start} AND {self.fold(text)} REGEXP :loose"

    def sortable(self, column: str, sql_type: SqlType) -> str:
        return f"{column} + 0" if sql_type.name in ("datetime", "time", "bit") else column

    def in_utc(self, column: str) -> str:
        return f"({_EPOCH} + INTERVAL COALESCE(UNIX_TIMESTAMP({column}), 0) SECOND)"

    def earliest_local(self, utc: str) -> str:
        seconds = f"TIMESTAMPDIFF(SECOND, {_EPOCH}, {utc})"
        # The second is lower if the clocks go back within two hours.
        return f"LEAST(FROM_UNIXTIME({seconds}), FROM_UNIXTIME({seconds} + 7200) - INTERVAL 2 HOUR)"

    def parameter(self, name: str, wanted: SqlType) -> str:
        """With no type, as in the author's SQL, it is compared exactly. A claim relies on that."""
        return types.converted(f":{name}", wanted)

    def written_out(self, name: str, texts: Sequence[str]) -> dict[str, str] | None:
        """Converted text meets a number column as a float, which holds only 15 digits.

        A bare parameter takes the column's type, and digits need no exact collation.
        """
        if not any(len(text) > 15 and _NUMBER.fullmatch(text) for text in texts):
            return None
        names = [f"{name}_item{at}" for at in range(len(texts))]
        return {
            each: f":{each}" if _NUMBER.fullmatch(text) else self.parameter(each, SqlType())
            for each, text in zip(names, texts, strict=True)
        }

    def equals(self, column: str, sql_type: SqlType, name: str, text: str) -> str:
        exact = f"{self.text(column)} = :{name}"
        wanted = self.parameter(name, sql_type)
        if sql_type.name == "numeric":  # after `=`, MySQL would read the constant for the column
            return f"{column} BETWEEN {wanted} AND {wanted} AND {exact}"
        can_convert = sql_type.converts or sql_type.is_text
        return f"{column} = {wanted} AND {exact}" if can_convert else exact

    def members(self, name: str, wanted: SqlType | None) -> str:
        columns = "COLUMNS (item VARCHAR(2000) CHARACTER SET utf8mb4 PATH '$')"
        items = f"JSON_TABLE(:{name}, '$[*]' {columns}) AS typeahead_items"
        member = types.converted("item", wanted or SqlType())
        # LIMIT keeps the list a table of its own. Where MariaDB merges a JSON_TABLE into a
        # subquery within a subquery, it can lose the condition and give other parents' rows.
        listed = f"SELECT {member} AS member FROM {items} LIMIT {2**63}"
        return f"SELECT member FROM ({listed}) AS typeahead_members"

    def value_among(self, rows: str) -> str:
        # A set of TEXT values gets no key, and is scanned for each row. A set of hashes gets one.
        return f"SHA2(value, 256) IN (SELECT SHA2(value, 256) FROM {rows})"

    def case_blind(self, text: str) -> str:
        return f"LOWER({self.text(text)})"

    def joined(self, columns: Sequence[str]) -> str:
        if len(columns) < 2:
            return super().joined(columns)
        parts = ", ".join(f"nullif({self.text(column)}, '')" for column in columns)
        return f"CONCAT_WS(' ', {parts})"

    def concatenated(self, *texts: str) -> str:
        return f"CONCAT({', '.join(texts)})"

    def nulls_last(self, key: str, descending: bool = False) -> str:
        return f"{key} DESC" if descending else f"{key} IS NULL, {key}"

    def index_key(self, column: str, sql_type: SqlType) -> str:
        return f"{self.quote(column)}(191)" if sql_type.is_long else self.quote(column)


def _replaced(text: str, replacements: dict[str, str]) -> str:
    for old, new in replacements.items():
        quoted = new.replace("'", "''")
        text = f"REPLACE({text}, '{old}', '{quoted}')"
    return text
