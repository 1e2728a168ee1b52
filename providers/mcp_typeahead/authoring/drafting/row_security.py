"""Drafts `session` from PostgreSQL's policies, so that they show each caller's own rows."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from mcp_typeahead.authoring.policies import SecuredTable, secured_tables
from mcp_typeahead.authoring.tables import Table
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.session_settings import SessionSettings
from mcp_typeahead.origins.sql.live.dialect import Statement
from mcp_typeahead.origins.sql.live.pool import Database

from .tenants import stem_of

_ALL_CLAIMS = "request.jwt.claims"
_ONE_CLAIM = "request.jwt.claim."  # older policies read these, beside it or in its place
_ROLES_OPEN_TO_US = """SELECT CAST(rolname AS text) FROM pg_roles
    WHERE pg_has_role(oid, 'MEMBER') AND NOT (rolsuper OR rolbypassrls)"""


@dataclass(frozen=True)
class RowSecurity:
    secured: list[SecuredTable] = field(default_factory=list)
    session: SessionSettings = field(default_factory=SessionSettings)

    def mark(self, tables: list[Table]) -> None:
        """Fills in `has_row_security` and `is_filtered_by_policy`."""
        given = {name for name, _ in self.session.written}
        for table in tables:
            below = self._below(table)
            table.has_row_security = any(not secured.bypass for secured in below)
            is_bypassed = any(secured.bypass for secured in below)
            table.is_filtered_by_policy = not is_bypassed and bool(given & _settings(below))

    def notes(self, chosen: list[Table], hidden: list[Table], has_claims: bool) -> list[str]:
        """`hidden` are the tables that showed no rows."""
        secured = [each for table in chosen for each in self._below(table)]
        bypasses = dict.fromkeys(each.bypass for each in secured if each.bypass)
        notes = [f"Row security does not hold, as {reason}" for reason in bypasses]
        if hidden:
            names = ", ".join(t.name + (f" ({t.problem})" if t.problem else "") for t in hidden)
            notes.append(f"Left out, as row security shows us none of their rows: {names}")
        if not has_claims and any(not each.bypass for each in secured):
            wanted = sorted({_claim_for(name) for each in secured for name in each.settings})
            options = " ".join(f"--claim {claim}=VALUE" for claim in wanted or ["NAME"])
            notes.append(f"For the tables under row security, draft again as a caller: {options}")
        elif unset := sorted(_needed(_settings(secured)) - dict(self.session.written).keys()):
            notes.append(
                f"The policies also read {', '.join(unset)}, which no claim fills. Give a --claim "
                "of the same name, or add it to `session`"
            )
        elif hidden:
            notes.append("Draft as a caller who has rows in them, or name them with --tables")
        return notes

    def _below(self, table: Table) -> list[SecuredTable]:
        return [s for s in self.secured if (s.schema, s.name) == (table.schema, table.bare_name)]


async def act_as(database: Database, caller: Caller) -> RowSecurity:
    """From here on, the database is read with the settings that the draft will give it."""
    secured = await secured_tables(database)
    if not (secured and caller.claims):
        return RowSecurity(secured)
    constants = {}
    if role := await _role(database, secured, caller):
        constants["role"] = role
        database.settings = tuple(constants.items())
        secured = await secured_tables(database)  # other policies apply now
    filled = _filled(_needed(_settings(secured)), caller.claims)
    session = SessionSettings(tuple((constants | filled).items()))
    database.settings = session.for_caller(caller) or session.constants
    return RowSecurity(secured, session)


async def _role(database: Database, secured: list[SecuredTable], caller: Caller) -> str | None:
    """Only one whose policies ask who the caller is. An administrator's would show every row."""
    ours = {role for (role,) in await database.fetch(Statement(_ROLES_OPEN_TO_US))}
    counts = Counter(
        role
        for table in secured
        if not table.bypass and not _settings([table])
        for policy in table.policies
        for role in ours.intersection(policy.roles)
        if policy.settings
    )
    if (claimed := caller.claims.get("role")) in list(counts):
        return str(claimed)
    return max(sorted(counts), key=counts.__getitem__, default=None)


def _settings(tables: list[SecuredTable]) -> set[str]:
    """Those that our role's policies read. PostgreSQL's own have no dot in their names."""
    policies = (p for table in tables if not table.bypass for p in table.policies if p.applies)
    return {name for policy in policies for name in policy.settings if "." in name}


def _needed(settings: set[str]) -> set[str]:
    if _ALL_CLAIMS not in settings:
        return settings
    return {name for name in settings if not name.startswith(_ONE_CLAIM)}


def _filled(settings: set[str], claims: Collection[str]) -> dict[str, str]:
    """A setting takes the claim of its name. A lone setting takes a lone claim of any name."""
    filled = {}
    for setting in sorted(settings):
        named = [claim for claim in claims if stem_of(claim) == _claim_for(setting)]
        if setting == _ALL_CLAIMS:
            filled[setting] = ":claims"
        elif named or len(settings) == len(claims) == 1:
            filled[setting] = f":claim_{next(iter(named or claims))}"
    return filled


def _claim_for(setting: str) -> str:
    """`tenant` for `app.current_tenant_id`."""
    if setting == _ALL_CLAIMS:
        return "sub"
    return stem_of(setting.rpartition(".")[2].removeprefix("current_"))
