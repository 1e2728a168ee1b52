"""Turns foreign keys into parents: directly, through tables in between, and through join tables."""

import re
from collections import deque
from collections.abc import Mapping

from mcp_typeahead.authoring.naming import free_name, singular, words
from mcp_typeahead.authoring.tables import ForeignKey, Table

from .columns import is_date, is_stamp
from .keys import joined_pairs
from .privacy import lists_people
from .sources import DraftSource, Link

# An index holds a row once for each combination of its many-to-many parents.
MAX_JOIN_TABLES = 3
_KEY_WORDS = re.compile("^(fk|id)_|_(id|uuid|code|key|fk|no|number|ref)$")


def add_links(sources: Mapping[Table, DraftSource], tables: list[Table]) -> None:
    """`tables` are all that a `via` may pass through."""
    keys = [(child, key) for table, child in sources.items() for key in table.foreign_keys]
    # A composite key builds on the narrow ones. In a cycle, the key that comes last is given up:
    # a department's `manager_id`, and not an employee's `department_id`.
    keys.sort(key=lambda pair: (len(pair[1].columns), bool(_role(pair[1])), pair[1].table.name))
    for child, key in keys:
        if key.table in sources and (reason := _link(child, sources[key.table], key)):
            child.remarks.append(f"{', '.join(key.columns.values())} narrows nothing: {reason}")
    passable = {t for t in tables if t not in sources and not t.is_secondary}
    for child in sources.values():
        _link_past_other_tables(child, sources, passable)
        child.named_after = _owner(child)
    referred = {key.table for table in sources for key in table.foreign_keys}
    for table in tables:
        for pair in [] if table.is_secondary or table in referred else joined_pairs(table):
            if all(key.table in sources for key in pair):
                _link_through(table, pair, sources)


def _owner(child: DraftSource) -> Link | None:
    """A date says little about an order, so its customer joins the title."""
    is_dated = any(is_date(child.table, column) for column in child.title)
    if not is_dated or any(link.via for link in child.links.values()):  # `via` needs a `table`
        return None
    named = [link for link in child.links.values() if link.can_lend_its_name]
    customers = [link for link in named if re.search("customer|client", link.parent.name)]
    people = [link for link in named if lists_people(link.parent.table)]
    return next(iter(customers or people or named), None)


def _link(child: DraftSource, parent: DraftSource, key: ForeignKey) -> str | None:
    """Returns the reason, if it cannot be done."""
    if parent.descends_from(child):
        return "it refers to its own table" if parent is child else "it would close a cycle"
    if not set(key.columns.values()) <= set(child.table.columns):
        return "this role cannot read it"
    if parent.value not in key.columns:
        if not child.table.has_one_key_with(parent.table):
            return f"it does not refer to {parent.table.name}.{parent.value}"
        _add(child, _role(key), Link(parent, parent.value, (parent.table,)))
        return None
    shared = {}
    for name, above in parent.links.items():
        if not above.via and above.column in key.columns and above.column != parent.value:
            link = Link(above.parent, key.columns[above.column])
            shared[name] = _add(child, name, link)
    covered = {parent.value, *(parent.links[name].column for name in shared)}
    if parent.table.tenant and parent.table.is_per_caller:
        covered.add(parent.table.tenant)
    if set(key.columns) - covered and not parent.is_unique:
        return f"no one column of {parent.table.name} stands for its key"
    column = key.columns[parent.value]
    role = _role(ForeignKey(key.table, {parent.value: column}))
    _add(child, role, Link(parent, column, is_guessed=key.is_guessed, shared=shared))
    return None


def _link_past_other_tables(
    child: DraftSource, sources: Mapping[Table, DraftSource], passable: set[Table]
) -> None:
    """An artist narrows the tracks even where the albums are not drafted."""
    paths, seen = deque[tuple[Table, ...]]([(child.table,)]), set()
    while paths:
        path = paths.popleft()
        for key in path[-1].foreign_keys:
            if key.table in passable and key.table not in seen:
                if path[-1].has_one_key_with(key.table) and not key.is_guessed:
                    seen.add(key.table)
                    paths.append((*path, key.table))
            elif len(path) > 1 and (parent := sources.get(key.table)):
                column = _column_for(parent, key, path[-1])
                if column and not (child.descends_from(parent) or parent.descends_from(child)):
                    _add(child, _role(key), Link(parent, column, path[1:]))


def _link_through(
    table: Table, pair: tuple[ForeignKey, ForeignKey], sources: Mapping[Table, DraftSource]
) -> None:
    """The plainer table narrows the other: a category its films, a playlist its tracks."""
    plain, rich = sorted(pair, key=lambda key: (len(key.table.columns), key.table.rows or 0))
    for upper, lower in [(plain, rich), (rich, plain)]:
        parent, child = sources[upper.table], sources[lower.table]
        column = _column_for(parent, upper, table)
        has_room = sum(link.is_many_to_many for link in child.links.values()) < MAX_JOIN_TABLES
        can_join = child.table.has_one_key_with(table) and not parent.descends_from(child)
        # A list for all callers would offer nothing until a per-caller parent is set.
        would_hide = parent.table.is_per_caller and not child.table.is_per_caller
        if column and has_room and can_join and not (child.named_after or would_hide):
            link = Link(parent, column, (table,), is_many_to_many=True)
            _add(child, _role(upper), link, singular(table.bare_name))
            return
    sources[rich.table].remarks.append(f"{table.name} narrows nothing: write a `query` to join it")


def _column_for(parent: DraftSource, key: ForeignKey, table: Table) -> str | None:
    """The column of the table that holds the parent's value."""
    column = key.columns.get(parent.value)
    return column if column in table.columns else None


def _add(child: DraftSource, role: str | None, link: Link, otherwise: str = "") -> str:
    """Returns the parent's name."""
    for name, other in child.links.items():
        if (other.parent, other.column, other.via) == (link.parent, link.column, link.via):
            return name
    wishes = [role or link.parent.name, otherwise or words(link.column)]
    name = free_name(wishes, {child.name, *child.links})
    child.links[name] = link
    return name


def _role(key: ForeignKey) -> str | None:
    """`support_rep` for `SupportRepId`. None where the column is named after the table."""
    theirs, column = list(key.columns.items())[-1]
    stem = _KEY_WORDS.sub("", words(column)).removesuffix(f"_{words(theirs)}")
    table = singular(key.table.bare_name)
    is_named_after_it = (
        re.sub("_|id$", "", stem) in table.replace("_", "") or singular(stem) == table
    )
    is_vague = (len(stem) < 4 and stem != "to") or column in key.columns
    return stem if is_stamp(column) or not (is_named_after_it or is_vague) else None
