"""An author's table or SQL as SQLAlchemy's statements, which it writes for any database."""

import re
from collections.abc import Collection
from functools import partial
from typing import Any

from sqlalchemy import Select, TableClause, TextClause, literal_column, select, table, text

from mcp_typeahead.completion.scope import NumberText, Parents
from mcp_typeahead.config.sql import lexer
from mcp_typeahead.config.sql.comparisons import Comparison, rewritten, with_lists, without_between
from mcp_typeahead.origins.sql.live.relation import THEN_IS, name_parts, several_in

AnySelect = Select[*tuple[object, ...]] | TextClause
_FRACTION = re.compile(r"^\s*[-+]?\d*(\.\d+|\d[eE]-\d+)\s*$")


def table_called(name: str) -> TableClause:
    """SQLAlchemy quotes it only if it must, so a name in lower case is found in any case."""
    *schema, bare = name_parts(name)
    return table(bare, schema=".".join(schema) or None)


def no_rows_of(name: str) -> AnySelect:
    return select(literal_column("*")).select_from(table_called(name)).where(text("1 = 0"))


def as_written(sql: str, dialect: lexer.DialectName) -> TextClause:
    """SQL without placeholders."""
    return text(lexer.without_ending(sql, dialect).replace(":", r"\:"))


def bound(
    sql: str, dialect: lexer.DialectName, parents: Parents, exact: Collection[str]
) -> TextClause:
    """The `exact` parents equal only a cell with the same text."""
    sql, names = lexer.without_ending(sql, dialect), lexer.placeholders(sql, dialect)
    sql = with_lists(sql, dialect, several_in(parents, names))
    parents = {n: tuple(map(str, texts)) if n in exact else texts for n, texts in parents.items()}
    if dialect == "duckdb":
        sql = rewritten(
            without_between(sql, dialect), dialect, partial(_for_duckdb, parents, exact)
        )
    values: dict[str, Any] = {}

    def marks(token: re.Match[str]) -> str:
        name, first = token["name"], len(values)
        members = parents.get(name) or (None,)
        for value in members[:1] if THEN_IS.match(sql, token.end()) else members:
            values[f"p{len(values)}"] = value.number if isinstance(value, NumberText) else value
        return ", ".join(f"\0p{number} " for number in range(first, len(values)))

    marked = lexer.replace_placeholders(sql, dialect, marks)
    return text(marked.replace(":", r"\:").replace("\0", " :")).bindparams(**values)


def _for_duckdb(parents: Parents, exact: Collection[str], each: Comparison) -> str | None:
    if each.name in exact and each.is_equality:
        return each.written(f'CAST({each.operand} AS VARCHAR) COLLATE "binary"')
    if not any(_FRACTION.search(text) for text in parents.get(each.name, ())):
        return None
    # It would round the text 6.6 to the type of the column.
    rounds = f"regexp_matches(typeof({each.operand}), 'INT$|^U?INTEGER$')"
    as_float = each.written(f"TRY_CAST(CAST({each.operand} AS VARCHAR) AS DOUBLE)")
    return f"CASE WHEN {rounds} THEN {as_float} ELSE {each.written()} END"
