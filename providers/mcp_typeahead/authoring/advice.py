"""`advise`: the database indexes that live sources need. We never create them."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from mcp_typeahead.completion.errors import SourceFailure
from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.config.mistakes import ConfigError
from mcp_typeahead.matching.tiers import Match
from mcp_typeahead.project.project import Project
from mcp_typeahead.rows.database import DatabaseRows
from mcp_typeahead.sql.dialects.base import Statement
from mcp_typeahead.sql.pool import Database
from mcp_typeahead.sql.relation import name_parts
from mcp_typeahead.sql.statements import Statements

from .naming import words
from .reflection import has_more_rows

SMALL_TABLE_ROWS = 2000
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
class _WantedIndex:
    purpose: str
    keys: tuple[str, ...]  # SQL
    covered: tuple[str, ...] = ()
    first_column: str | None = None  # any existing index that starts with it will do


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
    statements = await database.run_within(DatabaseRows(source, database).statements)
    system, quote = database.dialect.system, database.dialect.quote
    parts = name_parts(source.spec.table or "")
    names = {"table": "".join(parts[-1:]), "qualified": statements.relation.qualified_table}
    kinds = parts and await database.fetch(Statement(system.table, names))
    if not kinds or not kinds[0][1]:
        advice.remarks.append(
            f"{source.name} reads a query, a view or a partitioned table. `typeahead explain` "
            "shows its plan; if that is slow, add `index: true`."
        )
        return
    if not await has_more_rows(database, source.spec.table or "", SMALL_TABLE_ROWS):
        advice.remarks.append(f"{source.name} needs none, with {SMALL_TABLE_ROWS:,} rows or fewer.")
        return
    is_indexable = system.can_index_the_fold and _has_indexable_texts(statements)
    if not is_indexable or source.spec.match is not Match.PREFIX:
        advice.remarks.append(
            f"{source.name} will still read each row under its parents to match text; "
            "`index: true` avoids that."
        )
    elif (source.spec.title or source.spec.search) and not source.spec.unique:
        advice.remarks.append(
            f"{source.name} still reads all rows of a value, unless it is `unique`."
        )
    existing = await database.fetch(Statement(system.indexes, names))
    schema = f"{quote(kinds[0][0])}." if kinds[0][0] else ""
    table = schema + quote(parts[-1])
    for wanted in (_on_the_fold if system.can_index_the_fold else _on_columns)(source, statements):
        covered = f" INCLUDE ({', '.join(wanted.covered)})" if wanted.covered else ""
        definition = f"ON {table} ({', '.join(wanted.keys)}){covered}"
        stem = re.sub("[^a-z0-9_]", "", words(parts[-1]))[:40]
        index = f"typeahead_{stem}_{hashlib.sha256(definition.encode()).hexdigest()[:8]}"
        if any(
            valid and (found == index or (first and first == wanted.first_column))
            for found, valid, first in existing
        ):
            continue
        create = system.create_index.format(f"{index} {definition}")
        drop = system.drop_index.format(schema + index)
        is_left_invalid = any(found == index for found, _, _ in existing)  # by a build that failed
        advice.changes[index] = Change(
            f"{source.name}: {wanted.purpose}",
            (drop, create) if is_left_invalid else (create,),
            drop,
        )
        if system.analyze and system.analyze.format(table) not in advice.afterwards:
            advice.afterwards.append(system.analyze.format(table))


def _on_the_fold(source: SourceDefinition, statements: Statements) -> Iterator[_WantedIndex]:
    columns, dialect = statements.columns, statements.relation.dialect
    mentioned = set(re.findall(r"\w+", (source.spec.where or "").lower()))
    in_where = [column for column in statements.info.names if column.lower() in mentioned]
    texts, is_indexable = _matched_texts(statements), _has_indexable_texts(statements)
    read = dict.fromkeys(filter(None, [*chain(*texts), columns.rank, *in_where]))
    for parents in _parent_settings(source, statements):
        start = tuple(map(dialect.quote, parents))
        under = f" under {', '.join(parents)}" if parents else ""
        for parts in texts if source.spec.match is Match.PREFIX and is_indexable else ():
            # An index is used only if it has the very expression that the statements have.
            folded = dialect.fold(dialect.joined([dialect.quote(part) for part in parts]))
            others = tuple(dialect.quote(c) for c in read if c not in parents)
            yield _WantedIndex(f"to match {' '.join(parts)}{under}", (*start, folded), others)
        if columns.rank:
            others = tuple(dialect.quote(c) for c in read if c not in (*parents, columns.rank))
            yield _WantedIndex(
                f"for empty text{under}", (*start, dialect.quote(columns.rank)), others
            )
        elif parents and not (source.spec.match is Match.PREFIX and is_indexable):
            yield _WantedIndex(f"to find the rows{under}", start, first_column=parents[0])
    yield _on_column(statements, columns.value or "", _TO_CONFIRM)


def _matched_texts(statements: Statements) -> list[Sequence[str]]:
    columns = statements.columns
    texts = [(columns.value or "",), columns.title, *((name,) for name in columns.search)]
    return [parts for parts in texts if parts]


def _has_indexable_texts(statements: Statements) -> bool:
    """The text form of other types depends on settings. One such text forces a scan for all."""
    types = map(statements.type_of, chain(*_matched_texts(statements)))
    return all(sql_type.is_text or sql_type.name in _STABLE_TEXT for sql_type in types)


def _on_columns(source: SourceDefinition, statements: Statements) -> Iterator[_WantedIndex]:
    columns = statements.columns
    for column in columns.parents.values():
        yield _on_column(statements, column, f"to find the rows under {column}")
    if columns.rank:
        yield _on_column(statements, columns.rank, "for empty text")
    yield _on_column(statements, columns.value or "", _TO_CONFIRM)


def _on_column(statements: Statements, column: str, purpose: str) -> _WantedIndex:
    return _WantedIndex(purpose, (statements.relation.dialect.quote(column),), first_column=column)


def _parent_settings(source: SourceDefinition, statements: Statements) -> list[list[str]]:
    """The columns of the parents that must be set, alone and with each optional one."""
    parents = [parent for parent in source.outline.parents if parent.column]
    return [
        [statements.columns.parents[p.name] for p in parents if not p.optional or p is extra]
        for extra in [None, *(parent for parent in parents if parent.optional)]
    ]
