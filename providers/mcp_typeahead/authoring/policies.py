"""Reads PostgreSQL's row security: which tables have it, and the settings that policies read."""

import re
from collections import defaultdict
from dataclasses import dataclass

from mcp_typeahead.origins.sql.live.dialect import Statement
from mcp_typeahead.origins.sql.live.pool import Database

_SETTING = re.compile(r"current_setting\s*\(\s*'([^']+)'", re.IGNORECASE)

# Each policy for SELECT, with the bodies of the functions that it calls, such as auth.uid().
_POLICIES = """SELECT CAST(polrelid AS bigint), polname, pg_get_expr(polqual, polrelid),
    ARRAY(SELECT CAST(rolname AS text) FROM pg_roles WHERE oid = ANY(polroles) ORDER BY 1),
    0 = ANY(polroles)
        OR EXISTS (SELECT FROM pg_roles WHERE oid = ANY(polroles) AND pg_has_role(oid, 'USAGE')),
    ARRAY(SELECT pg_get_functiondef(pg_proc.oid) FROM pg_depend JOIN pg_proc ON pg_proc.oid = refobjid
        WHERE classid = CAST('pg_policy' AS regclass) AND objid = pg_policy.oid
        AND refclassid = CAST('pg_proc' AS regclass) AND prokind = 'f')
    FROM pg_policy WHERE polcmd IN ('r', '*') AND polqual IS NOT NULL ORDER BY polname"""

# Each table with row security, and each view that leads to one. `reader` is the role whose rights
# count: ours, or the owner of the nearest view without security_invoker.
_SECURED = """WITH RECURSIVE reached (relation, base, reader, is_stored) AS (
    SELECT oid, oid, CAST(NULL AS oid), false FROM pg_class WHERE relrowsecurity
    UNION
    SELECT above.oid, base, coalesce(reader, CASE WHEN NOT EXISTS (
            SELECT FROM pg_options_to_table(above.reloptions) WHERE CASE
                WHEN option_name = 'security_invoker' THEN CAST(option_value AS boolean) END
        ) THEN above.relowner END), is_stored OR above.relkind = 'm'
    FROM reached JOIN pg_depend ON refobjid = relation AND classid = CAST('pg_rewrite' AS regclass)
        AND refclassid = CAST('pg_class' AS regclass)
    JOIN pg_rewrite ON pg_rewrite.oid = objid AND ev_type = '1'
    JOIN pg_class AS above ON above.oid = ev_class AND above.oid <> relation
)
SELECT nspname, named.relname, pg_table_is_visible(named.oid), CAST(base AS bigint), secured.relname,
    rolname, reader IS NOT NULL, is_stored, rolsuper, rolbypassrls,
    pg_has_role(pg_roles.oid, secured.relowner, 'USAGE') AND NOT secured.relforcerowsecurity
FROM reached JOIN pg_class AS named ON named.oid = relation
JOIN pg_namespace ON pg_namespace.oid = named.relnamespace
JOIN pg_class AS secured ON secured.oid = base
JOIN pg_roles ON CASE WHEN reader IS NULL THEN rolname = current_user ELSE pg_roles.oid = reader END
ORDER BY 1, 2, 5"""


@dataclass(frozen=True)
class Policy:
    name: str
    condition: str
    roles: tuple[str, ...]  # none, if it is for all
    applies: bool  # to the role that we run as
    settings: frozenset[str]  # that it reads, also in a function that it calls; in lower case


@dataclass(frozen=True)
class SecuredTable:
    """A table with row security. A view is listed once for each such table that it reads."""

    schema: str
    name: str
    is_on_search_path: bool
    policies: tuple[Policy, ...]
    bypass: str | None  # why the policies do not hold for us, and what to do

    @property
    def settings(self) -> frozenset[str]:
        return frozenset(name for policy in self.policies for name in policy.settings)

    def is_called(self, table: str) -> bool:
        return table == f"{self.schema}.{self.name}" or (
            self.is_on_search_path and table == self.name
        )


async def secured_tables(database: Database) -> list[SecuredTable]:
    """Row security is off for every table that is not listed."""
    if database.address.dialect != "postgresql":
        return []
    policies = defaultdict[int, list[Policy]](list)
    found = await database.fetch(Statement(_POLICIES))
    for table, name, condition, roles, applies, functions in found:
        read = _SETTING.findall("\n".join([condition, *functions]))
        settings = frozenset(setting.lower() for setting in read)
        policies[table].append(Policy(name, condition, tuple(roles), applies, settings))
    return [
        SecuredTable(schema, name, is_visible, tuple(policies[base]), _bypass(name, *rights))
        for schema, name, is_visible, base, *rights in await database.fetch(Statement(_SECURED))
    ]


def _bypass(
    name: str,
    table: str,
    role: str,
    is_view_owner: bool,
    is_stored: bool,
    is_superuser: bool,
    has_bypassrls: bool,
    is_unforced_owner: bool,
) -> str | None:
    if is_stored:
        return f"{name} reads a materialized view, which has no policies; read {table} itself"
    if is_superuser:
        cause, advice = "is a superuser", "use another role"
    elif has_bypassrls:
        cause, advice = "has BYPASSRLS", "use another role"
    elif is_unforced_owner:
        cause = f"owns {table}"
        advice = f"use another role, or run ALTER TABLE {table} FORCE ROW LEVEL SECURITY"
    else:
        return None
    if is_view_owner:
        advice = "set security_invoker = true on it, and on the views that it reads"
        return f'the view {name} reads {table} as "{role}", who {cause}; {advice}'
    return f'the role "{role}" {cause}; {advice}'
