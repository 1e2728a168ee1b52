"""Follows columns through a view's SQL, where `email AS contact` hides what they hold."""

import re

from mcp_typeahead.authoring.tables import Table

_SQLGLOT_DIALECTS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql"}


def names_in(sql: str) -> set[str]:
    """Its words, and whatever may be a quoted name."""
    return {*re.findall(r"\w+", sql), *re.split(r'["`[\]]', sql)[1::2]}


def origins(view: Table, below: list[Table]) -> dict[str, set[str]]:
    """The names that each column is made from, in lower case, if it can be followed."""
    # This takes 0.15 s to import, and only the draft of a view needs it.
    from sqlglot import exp, parse_one
    from sqlglot.errors import SqlglotError
    from sqlglot.lineage import lineage

    dialect = _SQLGLOT_DIALECTS.get(view.dialect, view.dialect)
    schema = {
        t.bare_name.lower(): {c.lower(): "text" for c in t.columns} for t in below if t.columns
    }
    try:
        parsed = parse_one(view.view_sql.lower(), dialect=dialect)
        query = parsed.expression if isinstance(parsed, exp.Create) else parsed
        columns = lineage(None, query, schema, dialect=dialect)
        heading = parsed.find(exp.Schema)  # as in `VIEW v (a, b) AS`
        names = [name.name for name in heading.expressions] if heading else columns
        found = {
            name.lower(): {
                c.name.lower() for n in column.walk() for c in n.expression.find_all(exp.Column)
            }
            for name, column in zip(names, columns.values(), strict=True)
        }
    except (SqlglotError, ValueError):  # SQL or a dialect that it does not know
        return {}
    return {name: parts for name, parts in found.items() if "*" not in parts}  # `to_json(users.*)`
