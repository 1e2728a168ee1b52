"""`advise`: the database indexes that live sources need. We never create them."""

import hashlib
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.index.layout import Layout
from mcp_typeahead.matching.tiers import Match
from mcp_typeahead.project.project import Project
from mcp_typeahead.sources.live import LiveSource
from mcp_typeahead.sql.dialects.base import quoted
from mcp_typeahead.sql.pool import Database
from mcp_typeahead.sql.relation import name_parts
from mcp_typeahead.sql.statements import Statements

from .naming import words
from .reflection import CATALOG_TIMEOUT, fetch, has_more_rows

SMALL_TABLE_ROWS = 2000
_POSTGRESQL_TABLE = """SELECT nspname, CAST(relkind AS text) IN ('r', 'm') FROM pg_class
JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE pg_class.oid = to_regclass(:table)"""
_POSTGRESQL_INDEXES = """SELECT relname, indisvalid, CASE WHEN indpred IS NULL THEN attname END
FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
LEFT JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
WHERE indrelid = to_regclass(:table)"""
_SQLITE_TABLE = "SELECT 'main', type = 'table' FROM pragma_table_list(:table)"
_SQLITE_INDEXES = """SELECT list.name, true, CASE WHEN NOT partial THEN info.name END
FROM pragma_index_list(:table) AS list, pragma_index_info(list.name) AS info WHERE seqno = 0
UNION ALL SELECT '', true, name FROM pragma_table_info(:table) WHERE pk = 1"""
_TO_CONFIRM = "to look up a chosen value"
_STABLE_TEXT = ("smallint", "integer", "bigint", "uuid")


@dataclass(frozen=True)
class Change:
    purpose: str
    create: tuple[str, ...]
    drop: str


@dataclass
class Advice:
    """For one database."""

    database: str
    changes: dict[str, Change] = field(default_factory=dict)  # by the index's name
    afterwards: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Wanted:
    purpose: str
    keys: tuple[str, ...]  # SQL
    covered: tuple[str, ...] = ()
    unless_one_starts_with: str | None = None


async def advise(project: Project, database_name: str) -> Advice:
    advice, database = Advice(database_name), project.databases[database_name]
    for source in project.config.sources.values():
        if source.database and source.database.name == database_name and not source.spec.index:
            try:
                await _advise_on(source, database, advice)
            except SourceFailure as failure:
                raise ConfigError([source.mistake_for(failure)]) from None
    return advice


async def _advise_on(source: SourceDefinition, database: Database, advice: Advice) -> None:
    statements = await database.run(
        LiveSource(source, database).statements, time.monotonic() + CATALOG_TIMEOUT
    )
    is_postgresql, parts = (
        database.dialect.name == "postgresql",
        name_parts(source.spec.table or ""),
    )
    name = ".".join(map(quoted, parts)) if is_postgresql else "".join(parts[-1:])
    kinds = parts and await fetch(
        database, _POSTGRESQL_TABLE if is_postgresql else _SQLITE_TABLE, table=name
    )
    if not kinds or not kinds[0][1]:
        advice.remarks.append(
            f"{source.name} reads a query, a view or a partitioned table. `typeahead explain` "
            "shows its plan; if that is slow, add `index: true`."
        )
        return
    if not await has_more_rows(database, source.spec.table or "", SMALL_TABLE_ROWS):
        advice.remarks.append(f"{source.name} needs none, with {SMALL_TABLE_ROWS:,} rows or fewer.")
        return
    if not is_postgresql or source.spec.match is not Match.PREFIX:
        advice.remarks.append(
            f"{source.name} will still read each row under its parents to match text; "
            "`index: true` avoids that."
        )
    elif (source.spec.title or source.spec.search) and not source.spec.unique:
        advice.remarks.append(
            f"{source.name} still reads all rows of a value, unless it is `unique`."
        )
    existing = await fetch(
        database, _POSTGRESQL_INDEXES if is_postgresql else _SQLITE_INDEXES, table=name
    )
    schema, concurrently = (
        (f"{quoted(kinds[0][0])}.", " CONCURRENTLY") if is_postgresql else ("", "")
    )
    table = schema + quoted(parts[-1])
    for wanted in (_for_postgresql if is_postgresql else _for_sqlite)(source, statements):
        covered = f" INCLUDE ({', '.join(wanted.covered)})" if wanted.covered else ""
        definition = f"ON {table} ({', '.join(wanted.keys)}){covered}"
        stem = re.sub("[^a-z0-9_]", "", words(parts[-1]))[:40]
        index = f"typeahead_{stem}_{hashlib.sha256(definition.encode()).hexdigest()[:8]}"
        if any(
            valid and (found == index or (first and first == wanted.unless_one_starts_with))
            for found, valid, first in existing
        ):
            continue
        create = f"CREATE INDEX{concurrently} IF NOT EXISTS {index} {definition}"
        drop = f"DROP INDEX{concurrently} IF EXISTS {schema}{index}"
        is_left_invalid = any(found == index for found, _, _ in existing)  # by a build that failed
        advice.changes[index] = Change(
            f"{source.name}: {wanted.purpose}",
            (drop, create) if is_left_invalid else (create,),
            drop,
        )
        if is_postgresql and f"ANALYZE {table}" not in advice.afterwards:
            advice.afterwards.append(f"ANALYZE {table}")


def _for_postgresql(source: SourceDefinition, statements: Statements) -> Iterator[_Wanted]:
    columns, dialect = statements.columns, statements.relation.dialect
    mentioned = set(re.findall(r"\w+", (source.spec.where or "").lower()))
    in_where = [column for column in statements.info.names if column.lower() in mentioned]
    texts = list(filter(None, [columns.value, columns.title, *columns.search]))
    read = dict.fromkeys(filter(None, [*texts, columns.rank, *in_where]))
    for parents in _parent_settings(source, statements):
        start = tuple(map(quoted, parents))
        under = f" under {', '.join(parents)}" if parents else ""
        for text in texts if source.spec.match is Match.PREFIX else ():
            # The text form of other types depends on settings, so it cannot be indexed.
            if statements.type_of(text).is_text or statements.type_of(text).name in _STABLE_TEXT:
                folded = dialect.fold(dialect.text(quoted(text)))
                others = tuple(quoted(c) for c in read if c not in parents)
                yield _Wanted(f"to match {text}{under}", (*start, folded), others)
        if columns.rank:
            others = tuple(quoted(c) for c in read if c not in (*parents, columns.rank))
            yield _Wanted(f"for empty text{under}", (*start, quoted(columns.rank)), others)
        elif parents and source.spec.match is not Match.PREFIX:
            yield _Wanted(f"to find the rows{under}", start, unless_one_starts_with=parents[0])
    yield _on_column(columns.value or "", _TO_CONFIRM)


def _for_sqlite(source: SourceDefinition, statements: Statements) -> Iterator[_Wanted]:
    """Plain columns only: with an index on our fold, no other program could write to the table."""
    columns = statements.columns
    for column in columns.parents.values():
        yield _on_column(column, f"to find the rows under {column}")
    if columns.rank:
        yield _on_column(columns.rank, "for empty text")
    yield _on_column(columns.value or "", _TO_CONFIRM)


def _on_column(column: str, purpose: str) -> _Wanted:
    return _Wanted(purpose, (quoted(column),), unless_one_starts_with=column)


def _parent_settings(source: SourceDefinition, statements: Statements) -> list[list[str]]:
    parents = tuple(parent for parent in source.outline.parents if parent.column)
    partitions = Layout(source.matching, parents).partitions
    return [[statements.columns.parents[name] for name in partition] for partition in partitions]
