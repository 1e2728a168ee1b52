"""What tables a database has, as far as our role can read them."""

import warnings
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, Inspector, Numeric, String, inspect
from sqlalchemy.engine import ObjectKind
from sqlalchemy.exc import OperationalError, SAWarning, SQLAlchemyError
from sqlalchemy.types import Integer, NullType

from mcp_typeahead.completion.errors import SourceFailure, Timeout
from mcp_typeahead.sql.dialects.base import Dialect, Statement
from mcp_typeahead.sql.pool import Database
from mcp_typeahead.sql.relation import Relation


@dataclass(frozen=True)
class ForeignKey:
    table: str
    columns: dict[str, str]  # theirs: ours


@dataclass
class Table:
    name: str  # as `table:` takes it
    bare_name: str
    columns: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)
    primary_key: list[str] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list)
    problem: str = ""  # why its columns are not known


async def reflect(database: Database) -> list[Table]:
    # Also where all columns are readable, since this words a failure to connect.
    system = database.dialect.system
    granted = await database.fetch(Statement(system.readable_columns or "SELECT 1"))
    readable = set(map(tuple, granted)) if system.readable_columns else None
    try:
        async with database.dialect.engine(database.address).connect() as connection:
            return await connection.run_sync(_tables, database.dialect, readable)
    except SQLAlchemyError as error:
        raise database.failure(error) or SourceFailure(str(error)) from None


async def has_more_rows(database: Database, table: str, than: int) -> bool:
    """Reads no more than that many rows. A view that is slow to give them counts as large."""
    rows = Relation(database.dialect, table).sql
    statement = Statement(f"SELECT 1 {rows} LIMIT 1 OFFSET {than}")
    try:
        return bool(await database.fetch(statement, seconds=1))
    except Timeout:
        return True


def _columns(inspector: Inspector, schema: str) -> tuple[dict[Any, Any], dict[str, str]]:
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


def _tables(
    connection: Connection, dialect: Dialect, readable: set[tuple[str, ...]] | None
) -> list[Table]:
    inspector = inspect(connection)
    default = inspector.default_schema_name
    text_types = (String, NullType) if dialect.system.has_untyped_columns else String

    def name_of(schema: str | None, table: str) -> str:
        parts = [table] if schema in (None, default) else [str(schema), table]
        return ".".join(dialect.quote(part) if set(part) & set('."') else part for part in parts)

    tables = []
    for schema in sorted(set(inspector.get_schema_names()) - {"information_schema"}):
        with warnings.catch_warnings(action="ignore", category=SAWarning):  # types it has not met
            keys = inspector.get_multi_pk_constraint(schema)
            references = inspector.get_multi_foreign_keys(
                schema, postgresql_ignore_search_path=True
            )
            columns_of, broken = _columns(inspector, schema)
        tables += [Table(name_of(schema, name), name, problem=why) for name, why in broken.items()]
        for place, columns in sorted(columns_of.items(), key=lambda entry: entry[0][1]):
            table = Table(name_of(schema, place[1]), place[1])
            for column in columns:
                if readable is None or (schema, place[1], column["name"]) in readable:
                    table.columns.append(column["name"])
                    if isinstance(column["type"], text_types):
                        table.texts.append(column["name"])
                    elif isinstance(column["type"], Integer | Numeric):
                        table.numbers.append(column["name"])
            table.primary_key = keys[place]["constrained_columns"] if place in keys else []
            table.foreign_keys = [
                ForeignKey(
                    name_of(key["referred_schema"], key["referred_table"]),
                    dict(zip(key["referred_columns"], key["constrained_columns"], strict=False)),
                )
                for key in references.get(place, [])
            ]
            tables += [table] if table.columns else []
    return tables
