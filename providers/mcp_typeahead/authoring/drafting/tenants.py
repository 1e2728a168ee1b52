"""Finds the rows that not every caller should get: other tenants', and deleted ones."""

import re
from collections import Counter
from collections.abc import Collection

from mcp_typeahead.authoring.naming import singular, words
from mcp_typeahead.authoring.tables import ColumnKind, Table
from mcp_typeahead.errors import RequestError

from .cells import is_unique

# What a tenant is called, and in how many tables, and what share of them, its column must be.
_TENANTS = {
    "tenant": (1, 0.0),
    **dict.fromkeys(["workspace", "org", "organization", "organisation"], (1, 0.25)),
    **dict.fromkeys(["account", "company"], (3, 0.5)),
}
_ENDING = "_?(id|uuid|key|slug|code)"
_DELETED = re.compile(
    "(is_?|date_?)?(soft_?)?(deleted|discarded|removed|trashed)(_?(at|on|date|time|flag))?|"
    "delet(e|ion)_(time|date|flag)"
)
NOT_DELETED = ("", "0", "f", "false", "n", "no")


def mark_tenants(tables: list[Table], claims: Collection[str]) -> set[Table]:
    """Fills in `tenant`, and with a claim, `claim` or `owner`. Returns the tables of tenants."""
    stem = _tenant_stem(tables, claims)
    lists = _mark_columns(tables, stem, claims) if stem else set()
    _mark_owners(tables)
    return lists


def _mark_columns(tables: list[Table], stem: str, claims: Collection[str]) -> set[Table]:
    claim = next((name for name in claims if stem_of(name) == stem), next(iter(claims), None))
    lists = {table for table in tables if singular(table.bare_name) == stem and table.primary_key}
    for table in tables:
        table.tenant = next((c for c in table.columns if stem_of(c) == stem and _is_key(c)), None)
        for key in table.foreign_keys:
            if list(key.columns.values()) == [table.tenant]:
                lists.add(key.table)
    for table in tables:
        for key in table.foreign_keys:
            if key.table in lists and len(key.columns) == 1 and not table.tenant:
                [table.tenant] = key.columns.values()
        if table in lists and len(table.primary_key) == 1:
            [table.tenant] = table.primary_key
        if table.tenant and not table.is_filtered_by_policy:
            table.claim = claim
    return lists


def _tenant_stem(tables: list[Table], claims: Collection[str]) -> str | None:
    """`tenant` for `tenant_id`. A column that is named after a claim comes first."""
    keys = [(table, column) for table in tables for column in table.columns if _is_key(column)]
    present = {stem_of(column) for _, column in keys}
    stems = [stem for stem in map(stem_of, claims) if stem in present]
    counts = Counter(stem_of(column) for table, column in keys if not _is_own_key(table, column))
    for stem, (fewest, share) in _TENANTS.items():
        if counts[stem] >= max(fewest, share * len(tables)):
            stems.append(stem)
    return next(iter(stems), None)


def _is_own_key(table: Table, column: str) -> bool:
    """As `org_id` is in a list of organizations."""
    if table.primary_key:
        return table.primary_key == [column]
    return (
        column == next(iter(table.columns)) and len(table.sample) > 1 and is_unique(table, column)
    )


def stem_of(name: str) -> str:
    return re.sub(f"{_ENDING}$", "", words(name))


def _is_key(column: str) -> bool:
    """A plain `organization` is more often somebody's employer."""
    return bool(re.fullmatch(f".+{_ENDING}|tenant", words(column)))


def _mark_owners(tables: list[Table]) -> None:
    """An order's lines belong to the order's tenant."""
    claimed = [table for table in tables if table.is_per_caller]
    for above in claimed:
        for table in tables:
            key = next((key for key in table.foreign_keys if key.table is above), None)
            if key and not table.is_per_caller:
                table.owner = key
                claimed.append(table)


def owners_of(table: Table) -> set[Table]:
    """All tables that it refers to, also through others."""
    reached = [table]
    for each in reached:
        reached += {key.table for key in each.foreign_keys}.difference(reached)
    return set(reached[1:])


def require_a_use(claims: Collection[str], tables: list[Table]) -> None:
    """A draft that ignored `--claim` would look safe, and show everything."""
    if claims and not any(table.is_per_caller or table.has_row_security for table in tables):
        raise RequestError(
            "--claim: no column says whose a row is; name the claim after that column, "
            "as in --claim shop=7 for shop_id"
        )


def mark_deleted(table: Table) -> None:
    """Fills in `deleted`, and takes those rows out of the sample."""
    for column in table.columns:
        if not _DELETED.fullmatch(words(column)):
            continue
        if is_time_of_deletion(table, column):
            kept = [row for row in table.sample if row.get(column) is None]
        else:
            kept = [row for row in table.sample if (row.get(column) or "").lower() in NOT_DELETED]
        if kept or not table.sample:  # or else the column means something else
            table.deleted, table.sample = column, kept
            return


def is_time_of_deletion(table: Table, column: str) -> bool:
    kind = table.columns[column]
    is_named_so = bool(re.search("(at|on|date|time)$|^date", words(column)))
    return kind is ColumnKind.DATE or (kind is ColumnKind.TEXT and is_named_so)


def tenant_notes(tables: list[Table]) -> list[str]:
    """`tables` are those that became sources."""
    notes = []
    if mixed := [t for t in tables if t.tenant and not (t.is_per_caller or t.has_row_security)]:
        columns = ", ".join(f"{table.name}.{table.tenant}" for table in mixed)
        children = (t for t in tables if t not in mixed and not owners_of(t).isdisjoint(mixed))
        columns += "".join(f", {table.name}" for table in children)
        claim = stem_of(mixed[0].tenant or "") or "tenant"
        notes.append(
            f"Every user will see the rows of all tenants: {columns}. To give each caller their "
            f"own, draft again with --claim {claim}=VALUE, which filters by that claim of the token."
        )
    common = [table.name for table in tables if not (table.is_per_caller or table.has_row_security)]
    if common and any(table.is_per_caller for table in tables):
        notes.append(f"The same for every caller, as no claim filters them: {', '.join(common)}")
    return notes
