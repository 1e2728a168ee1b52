"""Which tables are drafted: `--tables`, `--exclude`, and those that must be named."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from mcp_typeahead.authoring.tables import Table
from mcp_typeahead.errors import RequestError, remedy

_BOOKKEEPING = re.compile(
    "alembic_version|django_(migrations|session|content_type|admin_log)|ar_internal_metadata|"
    "(schema_|knex_|_prisma_|_sqlx_)?migrations(_lock)?|flyway_schema_history|goose_db_version|"
    "databasechangelog(lock)?|__efmigrationshistory|sequelizemeta"
)


@dataclass(frozen=True)
class Choice:
    chosen: list[Table]
    named: set[Table]  # these are drafted even without rows
    passed_over: list[Table]  # only because they were not named
    excluded: set[Table]


def choose(tables: list[Table], wanted: Sequence[str], unwanted: Sequence[str]) -> Choice:
    """A wildcard takes views and their like only if it fits no ordinary table."""
    excluded = {t for pattern in _patterns(unwanted, tables) for t in _fitting(pattern, tables)}
    ordinary = set(filter(_is_ordinary, tables))
    chosen, named = set() if wanted else ordinary, set()
    for pattern in _patterns(wanted, tables):
        if not (fitting := _fitting(pattern, tables)):
            advice = remedy(pattern, [table.name for table in tables])
            raise RequestError(f'--tables: this role can read no table "{pattern}"; {advice}')
        named |= _called(pattern, tables)
        chosen |= _called(pattern, tables) or fitting & ordinary or fitting
    left = [table for table in tables if table not in excluded]
    if not wanted and ordinary.isdisjoint(tables):  # a role that was given views alone
        names = ", ".join(table.name for table in left)
        raise RequestError(
            f"this role can read no ordinary table; name some of these with --tables: {names}"
            if names
            else "this role can read no table; grant it SELECT"
        )
    passed_over = [] if wanted else [table for table in left if table not in chosen]
    return Choice([table for table in left if table in chosen], named, passed_over, excluded)


def _is_ordinary(table: Table) -> bool:
    return not (table.is_secondary or _BOOKKEEPING.fullmatch(table.bare_name.lower()))


def _patterns(options: Sequence[str], tables: list[Table]) -> list[str]:
    """Commas separate names, unless a table has the whole name."""
    lists = ([text] if _called(text, tables) else text.split(",") for text in options)
    return [pattern.strip() for patterns in lists for pattern in patterns if pattern.strip()]


def _called(name: str, tables: list[Table]) -> set[Table]:
    exactly = {table for table in tables if table.name == name}
    return exactly or {table for table in tables if name.lower() in _spellings(table)}


def _fitting(pattern: str, tables: list[Table]) -> set[Table]:
    return _called(pattern, tables) or {
        table
        for table in tables
        # Or `p*` would fit all of the schema `public`.
        if fnmatchcase(_spellings(table)["." in pattern], pattern.lower())
    }


def _spellings(table: Table) -> tuple[str, str]:
    return table.bare_name.lower(), f"{table.schema}.{table.bare_name}".lower()
