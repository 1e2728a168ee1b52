"""Reads DuckDB's tables and keys, for which SQLAlchemy has no current dialect."""

import re

from sqlalchemy import text

from mcp_typeahead.origins.sql.reading.base import IndexOnlyDatabase

from .tables import ColumnKind, ForeignKey, Table, table_name

_OURS = "database_name = current_database()"
_COLUMNS = f"""SELECT schema_name, table_name, column_name, data_type FROM duckdb_columns()
    WHERE {_OURS} AND NOT internal ORDER BY schema_name, table_name, column_index"""
_VIEWS = f"SELECT schema_name, view_name, sql FROM duckdb_views() WHERE {_OURS} AND NOT internal"
_KEYS = f"""SELECT schema_name, table_name, constraint_type, constraint_column_names,
    referenced_table, referenced_column_names FROM duckdb_constraints() WHERE {_OURS}"""
_KINDS = {
    r"VARCHAR|ENUM\(.*\)": ColumnKind.TEXT,
    r"U?(TINY|SMALL|BIG|HUGE)?INT(EGER)?|FLOAT|DOUBLE|DECIMAL\(.*\)": ColumnKind.NUMBER,
    r"DATE|TIMESTAMP[\w ]*": ColumnKind.DATE,
    r"BLOB|.*\]|(STRUCT|MAP|UNION)\(.*": ColumnKind.BYTES,  # none has a text to suggest
}


def duckdb_tables(database: IndexOnlyDatabase, deadline: float) -> list[Table]:
    columns, views, keys = (
        database.read(text(sql), None, deadline)[1] for sql in (_COLUMNS, _VIEWS, _KEYS)
    )
    tables: dict[tuple[str, str], Table] = {}
    for schema, name, column, data_type in columns:
        new = Table(table_name(None if schema == "main" else schema, name), name, schema)
        kinds = (kind for pattern, kind in _KINDS.items() if re.fullmatch(pattern, data_type))
        tables.setdefault((schema, name.lower()), new).columns[column] = next(
            kinds, ColumnKind.OTHER
        )
    for schema, name, sql in views:
        if view := tables.get((schema, name.lower())):
            view.view_sql, view.dialect, view.is_secondary = sql, "duckdb", True
    for schema, name, kind, ours, referred, theirs in keys:
        table = tables[schema, name.lower()]
        if kind == "PRIMARY KEY":
            table.primary_key = ours
        elif kind == "UNIQUE":
            table.unique_keys.append(ours)
        elif kind == "FOREIGN KEY" and (other := tables.get((schema, referred.lower()))):
            table.foreign_keys.append(ForeignKey(other, dict(zip(theirs, ours, strict=True))))
    return list(tables.values())
