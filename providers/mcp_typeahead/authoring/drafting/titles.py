"""Lengthens a title until it tells the rows apart."""

import re

from mcp_typeahead.authoring.naming import words
from mcp_typeahead.authoring.tables import ColumnKind, Table

from .cells import determines, distinct, holds_dates, holds_names
from .columns import is_date, is_stamp, name_columns
from .finding import is_typed
from .privacy import is_discreet
from .sources import DraftSource, Link

_MOST_ADDED = 4
_NEARLY = 0.6  # a column that reads better is taken if it does this much of what the best does
_LONGEST_PART = 40  # on average
_Row = dict[str, str | None]


def tell_apart(source: DraftSource, table: Table) -> None:
    """`table` has the columns to choose from. The source has its links, and no other names yet."""
    if not source.title and (not table.primary_key or is_typed(table, source.value)):
        return  # the value is the name
    rows = list({row.get(source.value): row for row in table.sample}.values())
    fixed = [table.tenant] if table.tenant and table.claim else []
    fixed += [source.named_after.column] if source.named_after else []
    if not _clashes(rows, [*fixed, *source.title]):
        return
    name = source.title if _names_a_row(source) else []
    parents = _named_parents(source)
    choices = [*parents, *_own_parts(source, table)]
    added = _fewest_parts(rows, [*fixed, *name], choices, set(parents))
    if not added:
        return
    source.title = [*name, *(c for c in table.columns if c in added and c not in parents)]
    for column in parents.keys() & added:
        source.named_after, source.parent_leads = parents[column], not name
    if len(name) == 1 and is_typed(table, name[0]):
        source.aliases += name  # so that the name alone still resolves, where one row has it


def _names_a_row(source: DraftSource) -> bool:
    """False for a title that was taken for want of a better one, such as a unit."""
    table = source.table
    return bool(name_columns(table)) or any(
        is_date(table, column) or 2 * distinct(table, column) > distinct(table, source.value)
        for column in source.title
    )


def _named_parents(source: DraftSource) -> dict[str, Link]:
    """By our column. Borrowing a name takes a `query`, and `via` needs a `table`."""
    if source.named_after or any(link.via for link in source.links.values()):
        return {}
    return {link.column: link for link in source.links.values() if link.can_lend_its_name}


def _own_parts(source: DraftSource, table: Table) -> list[str]:
    """Names, codes, dates, and then numbers such as a year. No amounts, and no bare ids."""
    names, codes, dates, numbers = list[str](), list[str](), list[str](), list[str]()
    unfit = {source.value, table.tenant, table.deleted, *table.private, *table.personal}
    ids = {c for key in table.foreign_keys if len(key.columns) == 1 for c in key.columns.values()}
    for column in table.columns:
        texts = table.sampled(column)
        if column in unfit or not texts or is_discreet(table, column) or is_stamp(column):
            continue
        if table.columns[column] is ColumnKind.OTHER:  # a flag or a document
            continue
        if len("".join(texts)) > _LONGEST_PART * len(texts):
            continue
        if not determines(table, source.value, column):
            continue
        if is_date(table, column) or holds_dates(table, column):
            dates.append(column)
        elif all(re.fullmatch(r"-?\d+", text) for text in texts):
            is_id = column in ids or words(column).endswith("_id")
            if not is_id and (not name_columns(table) or 2 * len(set(texts)) <= len(texts)):
                numbers.append(column)
        elif is_typed(table, column):
            (names if holds_names(table, column) else codes).append(column)
    return [*names, *codes, *dates, *numbers]


def _fewest_parts(
    rows: list[_Row], start: list[str], choices: list[str], parents: set[str]
) -> list[str]:
    """`choices` come best first. At most one of the `parents` is taken."""
    added = list[str]()
    for _ in range(_MOST_ADDED):
        rows_left = [row for group in _alike(rows, [*start, *added]) for row in group]
        before = _clashes(rows_left, [*start, *added])
        gains = {c: before - _clashes(rows_left, [*start, *added, c]) for c in choices}
        if not (best := max(gains.values(), default=0)):
            break
        added.append(next(column for column in choices if gains[column] >= _NEARLY * best))
        if added[-1] in parents:
            choices = [column for column in choices if column not in parents]
    fewest = _clashes(rows, [*start, *added])
    for column in list(added):  # a later part may do an earlier one's work
        others = [other for other in added if other != column]
        if _clashes(rows, [*start, *others]) == fewest:
            added = others
    return added


def _alike(rows: list[_Row], columns: list[str]) -> list[list[_Row]]:
    groups: dict[tuple[str, ...], list[_Row]] = {}
    for row in rows:
        groups.setdefault(tuple((row.get(c) or "").casefold() for c in columns), []).append(row)
    return [group for group in groups.values() if len(group) > 1]


def _clashes(rows: list[_Row], columns: list[str]) -> int:
    return sum(len(group) - 1 for group in _alike(rows, columns))
