"""The steps of `init`, in their order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import URL

from mcp_typeahead.authoring.reflection import reflect
from mcp_typeahead.authoring.tables import Table
from mcp_typeahead.completion.caller import ANONYMOUS, Caller
from mcp_typeahead.config.sql.urls import Address
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.sql.databases import open_database
from mcp_typeahead.origins.sql.live.pool import Database

from .choice import Choice, choose
from .finding import add_other_names
from .keys import tidy_keys
from .links import add_links
from .privacy import mark_columns
from .prompts import draft_prompts, parents_first
from .queries import Quote, quoting_of
from .row_security import RowSecurity, act_as
from .sampling import read_sample, try_reading
from .sources import DraftSource, draft_sources
from .tenants import mark_deleted, mark_tenants, owners_of, require_a_use, tenant_notes
from .titles import tell_apart
from .writing import comment_lines, database_lines, prompt_lines, source_lines, tool_lines


@dataclass(frozen=True)
class Draft:
    text: str
    sources: int
    prompts: int
    notes: list[str]  # they are in the text too


async def draft(
    url: URL,
    folder: Path,
    wanted: Sequence[str],
    unwanted: Sequence[str],
    is_smart: bool,
    caller: Caller = ANONYMOUS,
) -> Draft:
    """`folder` is where the file will lie. `wanted` and `unwanted` are patterns for tables."""
    database = open_database(Address(url))
    try:
        security = (
            await act_as(database, caller) if isinstance(database, Database) else RowSecurity()
        )
        tables = await reflect(database)
        choice = choose(tables, wanted, unwanted)
        for table in choice.chosen:
            if not table.problem:
                await read_sample(database, table)
        for view in (table for table in choice.passed_over if table.view_sql):
            await try_reading(database, view)
    finally:
        await database.close()
    tidy_keys(tables)
    security.mark(tables)
    mark_columns([table for table in choice.chosen if not table.problem], tables)
    tenant_lists = mark_tenants(tables, caller.claims) - choice.named
    require_a_use(caller.claims, choice.chosen)
    hidden = [t for t in choice.chosen if t not in tenant_lists and _is_hidden(t, choice)]
    of_hidden = [t for t in choice.chosen if _needs_a_claim(t, hidden, choice)]
    left_out = {*tenant_lists, *hidden, *of_hidden}
    sources = _sources([t for t in tables if not (t.problem or t in left_out)], choice)
    for source in sources:
        source.needs_index = not database.address.can_be_live
        source.may_have_index = not security.session.claims
    notes = security.notes(choice.chosen, hidden, bool(caller.claims))
    if listing := ", ".join(table.name for table in of_hidden):
        notes.append(
            f"Left out, as their rows belong to those, and no policy guards them: {listing}"
        )
    notes += tenant_notes([source.table for source in sources])
    if listing := ", ".join(table.name for table in choice.chosen if table in tenant_lists):
        notes.append(f"Left out, as they list the tenants, unless --tables names them: {listing}")
    notes += _notes(
        replace(choice, chosen=[t for t in choice.chosen if t not in left_out]), sources
    )
    if not sources:
        raise SourceFailure(". ".join(["no table has anything to suggest", *notes]))
    address = database_lines(url, folder, security.session)
    head = ["server:", "  lookup_tool: true", "", "databases:", *address, ""]
    return written(sources, notes, head, quoting_of(database.address), is_smart)


def _is_hidden(table: Table, choice: Choice) -> bool:
    """Under row security, a table that shows no rows need not be empty."""
    shows_nothing = not table.rows and table not in choice.named
    return table.has_row_security and (bool(table.problem) or shows_nothing)


def _needs_a_claim(table: Table, hidden: list[Table], choice: Choice) -> bool:
    """A child without a policy would show the rows of every tenant's parents."""
    if table.has_row_security or table.is_per_caller or table in choice.named:
        return False
    return not owners_of(table).isdisjoint(hidden)


def _sources(tables: list[Table], choice: Choice) -> list[DraftSource]:
    """Parents first. `tables` are all that can be read, also those that were not chosen."""
    chosen = [table for table in choice.chosen if table in tables]
    for table in chosen:
        mark_deleted(table)
    drafted = draft_sources([t for t in chosen if t.rows or t in choice.named], choice.named)
    drafted = drafted or draft_sources(chosen, choice.named)  # a schema that is not filled yet
    add_links(drafted, [table for table in tables if table not in choice.excluded])
    sources = parents_first(drafted.values())
    for source in sources:
        tell_apart(source, source.table)
        add_other_names(source)
    return sources


def written(
    sources: list[DraftSource],
    notes: list[str],
    head: Sequence[str] = (),
    quote: Quote | None = None,
    is_smart: bool = False,
) -> Draft:
    """`sources` come parents first. Only a database has lines for the `head`, and a `quote`."""
    prompts = draft_prompts(sources)
    readers = "list these values and read their rows" if quote else "list these values"
    lines = [
        f"# A draft. Every user of this server can {readers}, so remove what is private.",
        *(line for note in notes for line in comment_lines(note)),
        *("version: 1", "", *head, "sources:"),
        *(line for source in sources for line in source_lines(source, quote, is_smart)),
        *("", "prompts:"),
        *(line for prompt in prompts for line in prompt_lines(prompt, quote)),
        *(["", "tools:", *tool_lines(sources, quote)] if quote else []),
    ]
    return Draft("\n".join(lines) + "\n", len(sources), len(prompts), notes)


def _notes(choice: Choice, sources: list[DraftSource]) -> list[str]:
    used = {source.table for source in sources}
    used |= {table for source in sources for link in source.links.values() for table in link.via}
    unused = [table for table in choice.chosen if table not in used and not table.problem]
    broken = [table for table in choice.chosen + choice.passed_over if table.problem]
    lists = {
        "Users will see this personal data": _columns((s.table, s.personal) for s in sources),
        "Left out, as they look secret or private": _columns((t, t.private) for t in choice.chosen),
        "Left out, with nothing to suggest": [t.name for t in unused if t.rows],
        "Left out, with no rows, unless --tables names them": [
            t.name for t in unused if not t.rows
        ],
        "Left out, unless --tables names them": [
            t.name for t in choice.passed_over if not t.problem
        ],
        "Left out, as they cannot be read": [f"{t.name} ({t.problem})" for t in broken],
    }
    return [f"{heading}: {', '.join(names)}" for heading, names in lists.items() if names]


def _columns(tables: Iterable[tuple[Table, list[str]]]) -> list[str]:
    return [f"{table.name}.{column}" for table, columns in tables for column in columns]
