"""Whatever text a person would type to find a row finds it, as an alias or by `search`."""

import re

from mcp_typeahead.authoring.naming import words
from mcp_typeahead.authoring.tables import ColumnKind, Table

from .cells import determines, distinct, holds_codes, holds_labels, holds_names, holds_tokens
from .columns import GROUP, KEY, is_date, is_stamp
from .privacy import is_discreet
from .sources import DraftSource

_MOST_ALIASES = 6
_MOST_SEARCHED = 20  # each makes a live keystroke slower
_MOST_DESCRIBING = 3
_FEW_ROWS = 5  # they may agree in a column by chance
_ALIASES = (
    "(.*_)?(alias(es)?|synonyms?|aka|(alt|alternate|alternative|other)_.*)|"
    "(official|common|short|long|native|english|formal)_name"
)
_NEVER_TYPED = "(.*_)?(notes?|comments?|remarks?|path|url|uuid|guid)"


def is_typed(table: Table, column: str) -> bool:
    """Whether it holds names or codes, and not amounts, dates, prose or what is private."""
    header, kind = words(column), table.columns[column]
    if column in (*table.private, table.tenant, table.deleted) or is_discreet(table, column):
        return False
    if re.fullmatch(_NEVER_TYPED, header) or is_stamp(column) or is_date(table, column):
        return False
    if re.fullmatch(f"{_ALIASES}|.*keywords", header):
        return kind is not ColumnKind.BYTES
    if len(table.sample) > _FEW_ROWS and table.is_read_whole and _is_constant(table, column):
        return False
    if "".join(texts := table.sampled(column)).isdigit():
        has_zeros = any(re.match(r"0\d", text) for text in texts)  # as no amount has
        return has_zeros or bool(re.fullmatch(KEY, header))
    return kind in (ColumnKind.TEXT, ColumnKind.LIST) and holds_labels(table, column)


def add_other_names(source: DraftSource) -> None:
    """Each typed column that is not the value or in the title becomes an alias, or is searched."""
    table = source.table
    used = {source.value, *source.title, *source.aliases, *table.referring_columns}
    typed = [column for column in table.columns if column not in used and is_typed(table, column)]
    codes = [column for column in typed if _is_own_code(source, column)][:_MOST_ALIASES]
    source.aliases += [c for c in typed if c in codes or re.fullmatch(_ALIASES, words(c))]
    others = [c for c in typed if c not in source.aliases and not _is_noise(table, c)]
    most_varied = sorted(others, key=lambda column: distinct(table, column), reverse=True)
    source.search = [column for column in others if column in most_varied[:_MOST_SEARCHED]]
    if rest := most_varied[_MOST_SEARCHED:]:
        source.remarks.append(f"`search` could also have {', '.join(rest)}")
    source.description = [c for c in source.search if _describes(source, c)][:_MOST_DESCRIBING]


def _is_own_code(source: DraftSource, column: str) -> bool:
    """Whether it stands for one row, at least under one parent, as `WA` does in its country."""
    table, header = source.table, words(column)
    if "".join(table.sampled(column) + table.sampled(source.value)).isdigit():
        return False  # it could be mistaken for the value
    # In a few rows, the states of the customers may differ by chance.
    is_group = re.fullmatch(GROUP, header) and not header.startswith(source.name)
    if is_group or column in source.parent_columns:
        return False
    is_named_so = bool(re.fullmatch(KEY, header))
    if not (is_named_so or holds_codes(table, column) or holds_tokens(table, column)):
        return False
    if determines(table, column, source.value):
        return is_named_so or determines(table, source.value, column)
    scopes = [*source.parent_columns, *filter(None, [table.tenant])]
    return is_named_so and any(determines(table, column, source.value, within=s) for s in scopes)


def _is_constant(table: Table, column: str) -> bool:
    return distinct(table, column) == 1 and len(table.sampled(column)) == len(table.sample)


def _is_noise(table: Table, column: str) -> bool:
    """One-letter flags and other systems' row numbers would match what was meant for a name."""
    texts = table.sampled(column)
    is_row_number = re.fullmatch("(.*_)?(id|key)", words(column)) and "".join(texts).isdigit()
    return bool(is_row_number) or (bool(texts) and all(len(t) == 1 and t.isascii() for t in texts))


def _describes(source: DraftSource, column: str) -> bool:
    table = source.table
    is_varied = 10 * distinct(table, column) > distinct(table, source.value)
    return (
        is_varied
        and column not in source.parent_columns
        and holds_names(table, column)
        and determines(table, source.value, column)
    )
