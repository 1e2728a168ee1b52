"""Finds the things in a flat sheet: what its rows are, and what they belong to."""

import re
from dataclasses import replace
from functools import partial

from mcp_typeahead.authoring.naming import free_name, singular, words
from mcp_typeahead.authoring.tables import ColumnKind, Table

from .cells import determines, distinct, holds_codes, holds_names, holds_tokens, is_unique
from .columns import CALENDAR, GROUP, KEY, name_columns, title_columns
from .finding import add_other_names, is_typed
from .privacy import is_discreet
from .sources import DraftSource, Link
from .titles import tell_apart

_MOST_PARENTS = 4
_ROWS_IN_A_GROUP = 5  # on average, where the column's name gives no hint
_PART_OF_A_THING = re.compile("^(id|code|codigo|cod|name)_|_(id|code|key|name|title)$")


def sources_in(table: Table, file_keys: dict[str, str]) -> list[DraftSource]:
    """Parents first, and the rows' own source last. Empty if there is nothing to suggest."""
    kinds = (ColumnKind.TEXT, ColumnKind.NUMBER)
    hidden = set(table.private)
    if table.tenant:  # with its name, if the sheet has that too
        hidden |= {c for c in table.columns if _name_of(c) == _name_of(table.tenant)}
    plain = [c for c in table.columns_of(*kinds) if c not in hidden and not is_discreet(table, c)]
    if not plain:
        return []
    codes = [column for column in plain if _identifies(table, column)]
    names = [column for column in plain if _holds_a_name(table, column)]
    groups = _groups(table, [column for column in plain if column in (*codes, *names)])
    main = _main_source(table, plain, codes, names, groups)
    own = {main.value, *main.title}
    parents = list[DraftSource]()
    for group in _parent_groups(table, [group for group in groups if own.isdisjoint(group)]):
        parent = _source_of(table, group, codes)
        parent.name = free_name([parent.name], {main.name, *main.links})
        for above in parents:
            if determines(table, parent.value, above.value):
                parent.links[above.name] = Link(above, above.value)
        main.links[parent.name] = Link(parent, parent.value)
        parents.append(parent)
    for source in [*parents, main]:
        source.file_keys = file_keys
        tell_apart(source, table)
        add_other_names(source)
    return [*parents, main]


def _holds_a_name(table: Table, column: str) -> bool:
    """Also one such as `No. 457`, which is more than a code."""
    if holds_names(table, column):
        return True
    has_spaces = any(" " in text for text in table.sampled(column))
    return has_spaces and is_typed(table, column) and not _identifies(table, column)


def _identifies(table: Table, column: str) -> bool:
    """A whole number is a code if its header says so, or if it numbers the rows."""
    if re.fullmatch(KEY, words(column)) or holds_codes(table, column):
        return True
    if holds_tokens(table, column) and is_unique(table, column) and is_typed(table, column):
        return not holds_names(table, column)
    is_first = column == next(iter(table.columns))
    return is_first and is_unique(table, column) and "".join(table.sampled(column)).isdigit()


def _groups(table: Table, columns: list[str]) -> list[list[str]]:
    """Columns that determine each other say the same thing, as a code and its name do."""
    groups = list[list[str]]()
    counts = {column: distinct(table, column) for column in columns}
    for column in columns:
        for group in groups:
            pair = sorted([group[0], column], key=counts.__getitem__)
            is_near = 2 * counts[pair[0]] > counts[pair[1]]  # which spares most comparisons
            if is_near and determines(table, *pair) and determines(table, *reversed(pair)):
                group.append(column)
                break
        else:
            groups.append([column])
    return groups


def _main_source(
    table: Table, plain: list[str], codes: list[str], names: list[str], groups: list[list[str]]
) -> DraftSource:
    count, name = partial(distinct, table), free_name([singular(table.name)], ())
    keys = [column for column in codes if is_unique(table, column)]
    key = min(keys, key=lambda column: ("." in column, words(column) != "id"), default=None)
    others = replace(table, columns={c: k for c, k in table.columns.items() if c != key})
    filled = [c for c in names if c != key and 2 * len(table.sampled(c)) > len(table.sample)]
    things = [column for column in filled if not re.fullmatch(CALENDAR, words(column))]
    varied = sorted(things or filled, key=count, reverse=True)[:1]
    title = name_columns(others)
    if not title or (varied and _names_a_group(table, title[-1], varied[0])):
        title = varied
    if key:
        return DraftSource(table, name, key, title or title_columns(others))
    if title and any(count(code) > 2 * count(title[-1]) for code in codes):
        title = [max(codes, key=count)]  # the name is only that of a group
    group = next((group for group in groups if title and title[-1] in group), [])
    if len(group) > 1 and not set(group).isdisjoint(codes):
        coded = replace(_source_of(table, group, codes), name=name, table=table)
        pairs = {
            (row[coded.value], row.get(title[-1])) for row in table.sample if row.get(coded.value)
        }
        if len(pairs) == count(coded.value):  # or else one code would stand for two things
            return coded
    value = title[-1] if title else max(codes or plain, key=count)
    is_telling = len(groups) > 1 and not name_columns(replace(table, columns=_only(table, value)))
    return DraftSource(table, _name_of(value) if is_telling else name, value, [])


def _names_a_group(table: Table, title: str, other: str) -> bool:
    """As an area's name does in a list of its counties."""
    ours, theirs = distinct(table, title), distinct(table, other)
    repeats = 3 * ours < 2 * len(table.sample) and words(title) not in ("name", "title")
    return 2 * ours < theirs or (repeats and ours < theirs)


def _parent_groups(table: Table, groups: list[list[str]]) -> list[list[str]]:
    """Those whose values repeat, the broadest first."""
    paired, hinted, others = [], [], []
    for group in groups:
        count, rows = distinct(table, group[0]), len(table.sampled(group[0]))
        header, repeats = words(group[0]), count * _ROWS_IN_A_GROUP <= rows
        if not 1 < count < rows or _numbers_rows_within(table, group, groups):
            continue
        if len(group) > 1 and (repeats or any(_identifies(table, column) for column in group)):
            paired.append(group)
        elif re.fullmatch(GROUP, header):
            hinted.append(group)
        elif repeats and count > 2:
            others.append(group)
    chosen = [*paired, *hinted, *others][:_MOST_PARENTS]
    return sorted(chosen, key=lambda group: distinct(table, group[0]))


def _numbers_rows_within(table: Table, group: list[str], groups: list[list[str]]) -> bool:
    """As a county's number does within its state. It is no thing of its own."""
    column = group[0]
    if len(group) > 1 or not "".join(table.sampled(column)).isdigit():
        return False
    broader = [o[0] for o in groups if distinct(table, o[0]) < distinct(table, column)]
    pairs = ({(row.get(column), row.get(other)) for row in table.sample} for other in broader)
    return any(len(each) == len(table.sample) for each in pairs)


def _source_of(table: Table, group: list[str], codes: list[str]) -> DraftSource:
    value = next((column for column in group if column in codes), group[0])
    title = [column for column in group if column not in (*codes, value)][:1]
    own = replace(table, columns=_only(table, *group))
    return DraftSource(own, _name_of([*title, value][0]), value, title)


def _only(table: Table, *columns: str) -> dict[str, ColumnKind]:
    return {column: table.columns[column] for column in columns}


def _name_of(column: str) -> str:
    """`State Name` and `County/Parish` become `state` and `county`."""
    return free_name([_PART_OF_A_THING.sub("", words(re.split("[/(]", column)[0] or column))], ())
