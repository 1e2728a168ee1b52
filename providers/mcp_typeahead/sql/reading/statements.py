"""An author's table or SQL as SQLAlchemy's statements, which it writes for any database."""

import re
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Select, TableClause, TextClause, literal_column, select, table, text

from mcp_typeahead.completion.scope import NumberText, Parents
from mcp_typeahead.sql import lexer
from mcp_typeahead.sql.live.relation import THEN_IS, combinations, name_parts

AnySelect = Select[*tuple[object, ...]] | TextClause


def table_called(name: str) -> TableClause:
    """SQLAlchemy quotes it only if it must, so a name in lower case is found in any case."""
    *schema, bare = name_parts(name)
    return table(bare, schema=".".join(schema) or None)


def no_rows_of(name: str) -> AnySelect:
    return select(literal_column("*")).select_from(table_called(name)).where(text("1 = 0"))


def as_written(sql: str, dialect: lexer.DialectName) -> TextClause:
    """SQL without placeholders."""
    return text(lexer.without_ending(sql, dialect).replace(":", r"\:"))


def bound(sql: str, dialect: lexer.DialectName, parents: Parents) -> Iterator[TextClause]:
    """A parent with several values fills `IN (:name)`. Anywhere else, each gets a turn."""
    sql, names = lexer.without_ending(sql, dialect), lexer.placeholders(sql, dialect)
    lists = {n for n in lexer.list_placeholders(sql, dialect) if parents.get(n)}
    for texts in combinations(parents, names, lists):
        yield _bound_once(
            sql, dialect, dict(zip(names, texts, strict=True)), {n: parents[n] for n in lists}
        )


def _bound_once(
    sql: str, dialect: lexer.DialectName, texts: dict[str, str | None], lists: Parents
) -> TextClause:
    values: dict[str, Any] = {}

    def marks(token: re.Match[str]) -> str:
        name, first = token["name"], len(values)
        is_list = name in lists and not THEN_IS.match(sql, token.end())
        for value in lists[name] if is_list else [texts[name]]:
            values[f"p{len(values)}"] = value.number if isinstance(value, NumberText) else value
        return ", ".join(f"\0p{number} " for number in range(first, len(values)))

    marked = lexer.replace_placeholders(sql, dialect, marks)
    return text(marked.replace(":", r"\:").replace("\0", " :")).bindparams(**values)
