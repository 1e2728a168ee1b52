"""The indexes that would serve a source's statements, whether or not they exist."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from mcp_typeahead.config.definitions import SourceDefinition
from mcp_typeahead.origins.sql.live.dialect import SqlType
from mcp_typeahead.origins.sql.live.relation import Relation
from mcp_typeahead.origins.sql.live.selection import Selection
from mcp_typeahead.origins.sql.live.statements import Statements
from mcp_typeahead.search.text.tiers import Match

STARTS_WITH_PREFIXES = (Match.PREFIX, Match.SMART)
_STABLE_TEXT = ("smallint", "integer", "bigint", "uuid")


@dataclass(frozen=True)
class WantedIndex:
    table: Relation
    purpose: str
    keys: tuple[str, ...]  # SQL
    covered: tuple[str, ...] = ()
    first_column: str | None = None  # any existing index that starts with it will do


def for_keystrokes(source: SourceDefinition, statements: Statements) -> Iterator[WantedIndex]:
    """On the source's own table."""
    table, columns = statements.relation, statements.columns
    if table.dialect.system.can_index_the_fold:
        yield from _on_the_fold(source, statements)
    else:
        yield from for_parent_columns(statements.selection)
        if columns.rank:
            yield _on_columns(table, [columns.rank], "for empty text")
    yield for_values(statements)


def for_verifying(statements: Statements) -> Iterator[WantedIndex]:
    """For `Statements.named_rows`, by which the database confirms what our own index found."""
    yield for_values(statements)
    for name in statements.name_columns:
        if statements.type_of(name).takes_text:
            purpose = f"to verify a row by its {name}"
            yield _on_columns(statements.relation, [name], purpose, statements.info.types)


def for_values(statements: Statements) -> WantedIndex:
    value = statements.columns.value or ""
    purpose = "to match and verify a value" if statements.key_ranges else "to verify a value"
    return _on_columns(statements.relation, [value], purpose, statements.info.types)


def for_polls(table: Relation, changed: str) -> WantedIndex:
    return _on_columns(table, [changed], "to find the changed rows")


def for_parent_columns(selection: Selection) -> Iterator[WantedIndex]:
    for parent, column in selection.columns.parents.items():
        if parent not in selection.vias:
            yield _on_columns(
                selection.relation,
                [column],
                f"to find the rows under {column}",
                selection.info.types,
            )


def for_joins(selection: Selection) -> Iterator[WantedIndex]:
    """Suggesting follows `via` from the parent to the rows. Checking a value goes the other way."""
    for parent, via in selection.vias.items():
        # For each table, the columns that lead towards the source, and those towards the parent.
        inward = [[], *([far for _, far in join] for join in via.joins)]
        outward = [[near for near, _ in join] for join in via.joins]
        outward.append([selection.columns.parents[parent]])
        for table, to_source, to_parent in zip(via.tables, inward, outward, strict=True):
            yield _on_columns(table, to_parent + to_source, f"to find the rows under {parent}")
            if to_source:
                yield _on_columns(table, to_source + to_parent, f"to find a row's {parent}")


def can_index_texts(statements: Statements) -> bool:
    """The text form of other types depends on settings. One such text forces a scan for all."""
    types = map(statements.type_of, chain(*_matched_texts(statements)))
    return statements.relation.dialect.system.can_index_the_fold and all(
        sql_type.is_text or sql_type.name in _STABLE_TEXT for sql_type in types
    )


def _on_the_fold(source: SourceDefinition, statements: Statements) -> Iterator[WantedIndex]:
    table, columns, dialect = statements.relation, statements.columns, statements.relation.dialect
    mentioned = set(re.findall(r"\w+", (source.spec.where or "").lower()))
    in_where = [column for column in statements.info.names if column.lower() in mentioned]
    texts = _matched_texts(statements)
    is_indexable = source.spec.match in STARTS_WITH_PREFIXES and can_index_texts(statements)
    read = dict.fromkeys(filter(None, [*chain(*texts), columns.rank, *in_where]))
    if statements.key_ranges:
        # The value's own index finds it. Rows that two indexes find are read from the table,
        # so copies of its columns would only take room.
        texts, read = texts[1:], {}
    for parents in _parent_settings(source, statements):
        start = tuple(map(dialect.quote, parents))
        under = f" under {', '.join(parents)}" if parents else ""
        for parts in texts if is_indexable else ():
            # An index is used only if it has the very expression that the statements have.
            folded = dialect.fold(dialect.joined([dialect.quote(part) for part in parts]))
            others = tuple(dialect.quote(c) for c in read if c not in parents)
            yield WantedIndex(table, f"to match {' '.join(parts)}{under}", (*start, folded), others)
        if columns.rank:
            others = tuple(dialect.quote(c) for c in read if c not in (*parents, columns.rank))
            keys = (*start, dialect.quote(columns.rank))
            yield WantedIndex(table, f"for empty text{under}", keys, others)
        elif parents and not (is_indexable and texts):
            yield _on_columns(table, parents, f"to find the rows{under}")


def _matched_texts(statements: Statements) -> list[Sequence[str]]:
    columns = statements.columns
    texts = [(columns.value or "",), columns.title, *((name,) for name in columns.searched)]
    return [parts for parts in texts if parts]


def _on_columns(
    table: Relation, columns: list[str], purpose: str, types: Mapping[str, SqlType] | None = None
) -> WantedIndex:
    keys = tuple(
        table.dialect.index_key(c, (types or {}).get(c, SqlType())) for c in dict.fromkeys(columns)
    )
    return WantedIndex(table, purpose, keys, first_column=columns[0])


def _parent_settings(source: SourceDefinition, statements: Statements) -> list[list[str]]:
    """The table's columns for the parents that must be set, alone and with each optional one."""
    parents = [parent for parent in source.outline.parents if parent.column and not parent.via]
    return [
        [statements.columns.parents[p.name] for p in parents if not p.optional or p is extra]
        for extra in [None, *(parent for parent in parents if parent.optional)]
    ]
