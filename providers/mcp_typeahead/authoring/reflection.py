"""Reads a database's tables and keys, as far as our role can read them."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import Connection, Inspector, NullPool, inspect, types
from sqlalchemy.dialects import mysql
from sqlalchemy.engine import ObjectKind
from sqlalchemy.engine.interfaces import ReflectedForeignKeyConstraint
from sqlalchemy.exc import OperationalError, SQLAlchemyError
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.sql.databases import OpenDatabase
from mcp_typeahead.origins.sql.live.dialect import Statement
from mcp_typeahead.origins.sql.live.pool import Database
from mcp_typeahead.origins.sql.reading.any_url import AnyDatabase
from mcp_typeahead.origins.sql.reading.base import IndexOnlyDatabase

from .duckdb_tables import duckdb_tables
from .tables import ColumnKind, ForeignKey, Table, table_name

_LONGEST_REFLECTION = 300.0
_KINDS: dict[Any, ColumnKind] = {
    types.String: ColumnKind.TEXT,
    (types.Integer, types.Numeric, types.Float): ColumnKind.NUMBER,
    (types.Date, types.DateTime): ColumnKind.DATE,
    (types.LargeBinary, types.BINARY, types.VARBINARY, mysql.BIT): ColumnKind.BYTES,
}
# Tables that SQLAlchemy cannot tell from ordinary ones. In PostgreSQL, partitions and the tables
# of extensions. In SQLite, virtual tables and their shadow tables.
_SECONDARY_TABLES = {
    "postgresql": """SELECT nspname, relname
        FROM pg_class JOIN pg_namespace ON pg_namespace.oid = relnamespace
        WHERE pg_class.oid IN (SELECT inhrelid FROM pg_inherits UNION ALL SELECT objid
        FROM pg_depend WHERE deptype = 'e' AND classid = CAST('pg_class' AS regclass))""",
    "sqlite": """SELECT 'main', name || ending FROM sqlite_master, (SELECT column1 AS ending FROM
        (VALUES (''), ('_data'), ('_idx'), ('_content'), ('_docsize'), ('_config'), ('_segments'),
        ('_segdir'), ('_stat'), ('_node'), ('_parent'), ('_rowid')))
        WHERE type = 'table' AND rootpage = 0""",
}


async def reflect(database: OpenDatabase) -> list[Table]:
    if isinstance(database, AnyDatabase):
        return await database.run(lambda _: _tables_of(database), _LONGEST_REFLECTION)
    if isinstance(database, IndexOnlyDatabase):
        return await database.run(partial(duckdb_tables, database), _LONGEST_REFLECTION)
    # Always query once, so a connection error gets our message.
    system = database.dialect.system
    granted = await database.fetch(Statement(system.readable_columns or "SELECT 1"))
    readable = set(map(tuple, granted)) if system.readable_columns else None
    try:
        async with _engine(database).connect() as connection:
            return await connection.run_sync(_tables, readable)
    except SQLAlchemyError as error:
        cause: BaseException = error
        while wrapped := getattr(cause, "orig", None):  # the driver's own exception
            cause = wrapped.__cause__ or wrapped
        raise database.failure(cause) or SourceFailure(str(error)) from None


def _engine(database: Database) -> AsyncEngine:
    connect = partial(database.dialect.driver_connection, database.address)
    if database.dialect.name != "postgresql":
        url = "mysql+asyncmy://" if database.dialect.name == "mysql" else "sqlite+aiosqlite://"
        return create_async_engine(url, async_creator=connect, poolclass=NullPool)
    # Behind a pooler, statements must stay unnamed.
    unnamed = {"prepared_statement_cache_size": 0, "prepared_statement_name_func": str}
    return create_async_engine(
        "postgresql+asyncpg://",
        connect_args={"async_creator_fn": connect, **unnamed},
        execution_options={"postgresql_readonly": True},
        poolclass=NullPool,
    )


def _tables_of(database: AnyDatabase) -> list[Table]:
    with database.connection() as connection:
        return _tables(connection, None)


def _schemas(inspector: Inspector) -> Sequence[str | None]:
    """Only the default one on other servers, whose list includes system and foreign schemas."""
    if inspector.dialect.name not in ("sqlite", "postgresql"):
        return [inspector.default_schema_name]
    return sorted(set(inspector.get_schema_names()) - {"information_schema"})


def _tables(connection: Connection, readable: set[tuple[str, ...]] | None) -> list[Table]:
    inspector, sql = inspect(connection), _SECONDARY_TABLES.get(connection.dialect.name)
    secondary = set(map(tuple, connection.exec_driver_sql(sql))) if sql else set()
    with warnings.catch_warnings(action="ignore"):  # about types that SQLAlchemy does not know
        found = [each for schema in _schemas(inspector) for each in _tables_in(schema, inspector)]
    tables = {(table.schema, table.bare_name): table for table, _ in found}
    # SQLite lets a foreign key spell its table in another case.
    places = {(schema, name.lower()): table for (schema, name), table in tables.items()} | tables
    for table, references in found:
        table.is_secondary |= (table.schema, table.bare_name) in secondary
        for key in references:
            schema, name = key["referred_schema"] or table.schema, key["referred_table"]
            if referred := places.get((schema, name)) or places.get((schema, name.lower())):
                theirs = _spelled(key["referred_columns"], referred) or referred.primary_key
                ours = _spelled(key["constrained_columns"], table)
                if len(theirs) == len(ours):
                    columns = dict(zip(theirs, ours, strict=True))
                    table.foreign_keys.append(ForeignKey(referred, columns))
    if readable is not None:
        for place, table in tables.items():
            table.columns = {c: k for c, k in table.columns.items() if (*place, c) in readable}
    return [table for table in tables.values() if table.columns or table.problem]


def _spelled(columns: list[str], table: Table) -> list[str]:
    spellings = {column.lower(): column for column in table.columns}
    return [c if c in table.columns else spellings.get(c.lower(), c) for c in columns]


def _tables_in(
    schema: str | None, inspector: Inspector
) -> Iterator[tuple[Table, list[ReflectedForeignKeyConstraint]]]:
    def table_called(name: str) -> Table:
        shown = None if schema == inspector.default_schema_name else schema
        return Table(table_name(shown, name), name, schema or "", is_secondary=name in views)

    is_sqlite, indexes = inspector.dialect.name == "sqlite", {}
    views, unique_keys = set(inspector.get_view_names(schema)), {}
    with suppress(NotImplementedError):
        views.update(inspector.get_materialized_view_names(schema))
    columns_of, broken = _columns(inspector, schema)
    names = [name for _, name in columns_of] if broken else None
    keys = inspector.get_multi_pk_constraint(schema, names)
    references = inspector.get_multi_foreign_keys(schema, names, postgresql_ignore_search_path=True)
    with suppress(NotImplementedError):
        unique_keys = inspector.get_multi_unique_constraints(schema, names)
    with suppress(NotImplementedError):
        indexes = inspector.get_multi_indexes(schema, names)
    for name, problem in broken.items():
        table = table_called(name)
        table.problem = problem
        yield table, []
    for place, columns in sorted(columns_of.items(), key=lambda entry: entry[0][1]):
        table = table_called(place[1])
        table.columns = {column["name"]: _kind(column["type"], is_sqlite) for column in columns}
        table.primary_key = keys[place]["constrained_columns"] if place in keys else []
        table.unique_keys = [key["column_names"] for key in unique_keys.get(place, [])]
        unique_indexes = (index for index in indexes.get(place, []) if index["unique"])
        table.unique_keys += [list(map(str, index["column_names"])) for index in unique_indexes]
        if place[1] in views:
            table.dialect = inspector.dialect.name
            with suppress(NotImplementedError):
                table.view_sql = inspector.get_view_definition(place[1], schema)
        yield table, references.get(place, [])


def _kind(sql_type: Any, may_be_untyped: bool) -> ColumnKind:
    if isinstance(sql_type, types.NullType) and may_be_untyped:
        return ColumnKind.TEXT
    sql_type = getattr(sql_type, "data_type", sql_type)  # what a domain is made of
    return next((kind for t, kind in _KINDS.items() if isinstance(sql_type, t)), ColumnKind.OTHER)


def _columns(inspector: Inspector, schema: str | None) -> tuple[dict[Any, Any], dict[str, str]]:
    """Each table's columns, and what is wrong with the others, such as a view of a dropped table."""
    try:
        return dict(inspector.get_multi_columns(schema, kind=ObjectKind.ANY)), {}
    except OperationalError:
        columns, broken = {}, {}
    for name in [*inspector.get_table_names(schema), *inspector.get_view_names(schema)]:
        try:
            columns[schema, name] = inspector.get_columns(name, schema)
        except OperationalError as error:
            broken[name] = str(error.orig)
    return columns, broken
