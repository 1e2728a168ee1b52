"""What foreign keys say about a schema: which tables join two others, and which keys are implied."""

import re
from itertools import combinations

from mcp_typeahead.authoring.naming import singular, words
from mcp_typeahead.authoring.tables import ColumnKind, ForeignKey, Table

from .columns import is_date, is_stamp, name_columns

_DETAIL_OF_A_PAIR = re.compile("(.*_)?(role|kind|type|status)")


def tidy_keys(tables: list[Table]) -> None:
    """Drops the copies of a key that lead to partitions, and adds keys that only names imply."""
    by_name = {(t.schema, singular(t.bare_name)): t for t in tables if not t.is_secondary}
    for table in tables:
        ordinary = [key.columns for key in table.foreign_keys if not key.table.is_secondary]
        table.foreign_keys = [
            key
            for key in table.foreign_keys
            if not (key.table.is_secondary and key.columns in ordinary)
        ]
        for column in () if table.foreign_keys else table.columns:
            stem, _, ending = words(column).rpartition("_")
            other = by_name.get((table.schema, stem))
            if ending == "id" and other and other is not table and len(other.primary_key) == 1:
                [theirs] = other.primary_key
                if _may_refer(table, column, other, theirs):
                    table.foreign_keys.append(ForeignKey(other, {theirs: column}, is_guessed=True))


def joined_pairs(table: Table) -> list[tuple[ForeignKey, ForeignKey]]:
    """The keys that this table pairs up, if that is what it is for."""
    for unique in [table.primary_key, *table.unique_keys]:
        keys = [key for key in table.foreign_keys if set(key.columns.values()) <= set(unique)]
        if len(keys) > 1 and set(unique) <= table.referring_columns:
            return [pair for pair in combinations(keys, 2) if _are_apart(*pair)]
    keys = [key for key in table.foreign_keys if not all(map(is_stamp, key.columns.values()))]
    is_plain = not name_columns(table) and not any(
        is_date(table, column)
        or (
            table.columns[column] is ColumnKind.TEXT
            and not _DETAIL_OF_A_PAIR.fullmatch(words(column))
        )
        for column in own_columns(table)
    )
    return [(keys[0], keys[1])] if len(keys) == 2 and is_plain and _are_apart(*keys) else []


def own_columns(table: Table) -> list[str]:
    """Those that are neither keys nor stamps."""
    keys = {*table.primary_key, *table.referring_columns}
    return [column for column in table.columns if column not in keys and not is_stamp(column)]


def _may_refer(table: Table, column: str, other: Table, key: str) -> bool:
    """False where the types differ, or the samples show that most values lead nowhere."""
    if other.columns.get(key) is not table.columns[column]:
        return False
    ours, has_all_keys = set(table.sampled(column)), other.rows == len(other.sample) > 0
    return not has_all_keys or 2 * len(ours.intersection(other.sampled(key))) >= len(ours)


def _are_apart(one: ForeignKey, other: ForeignKey) -> bool:
    """False where one key is part of the other, as a tenant's is."""
    ours, theirs = set(one.columns.values()), set(other.columns.values())
    return not (ours <= theirs or theirs <= ours)
