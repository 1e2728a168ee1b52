"""Decides which tables become sources, and what each suggests."""

from collections import Counter
from dataclasses import dataclass, field

from mcp_typeahead.authoring.naming import free_name, singular, words
from mcp_typeahead.authoring.tables import ColumnKind, Table

from .cells import looks_random
from .columns import is_stamp, name_columns, rank_column, title_columns
from .keys import joined_pairs, own_columns


@dataclass(frozen=True)
class Link:
    """One entry of `depends_on`."""

    parent: "DraftSource"
    column: str
    via: tuple[Table, ...] = ()
    is_many_to_many: bool = False
    is_guessed: bool = False
    # For a composite key: each parent of the parent, and the child's own link to it.
    shared: dict[str, str] = field(default_factory=dict)

    @property
    def can_lend_its_name(self) -> bool:
        parent = self.parent
        has_name = bool(parent.title and name_columns(parent.table))
        return parent.is_unique and has_name and not is_stamp(self.column)


@dataclass(eq=False)
class DraftSource:
    table: Table
    name: str
    value: str
    title: list[str]
    links: dict[str, Link] = field(default_factory=dict, repr=False)  # by the parent's name
    remarks: list[str] = field(default_factory=list)
    needs_index: bool = False  # its database cannot answer live
    may_have_index: bool = True  # not where the database is told who asks
    file_keys: dict[str, str] = field(default_factory=dict)  # in place of `table`
    aliases: list[str] = field(default_factory=list)
    search: list[str] = field(default_factory=list)
    description: list[str] = field(default_factory=list)
    named_after: Link | None = None  # the parent whose title completes ours
    parent_leads: bool = False  # its title comes first, as in `Carbon 14`

    @property
    def rank(self) -> str | None:
        return rank_column(self.table, self.title)

    @property
    def borrowed_title(self) -> dict[str, str]:
        """The parent's columns, by the names that they have here."""
        if not self.named_after:
            return {}
        parent, taken = self.named_after.parent, {c.lower() for c in self.table.columns}
        return {free_name([f"{parent.name}_{words(c)}"], taken): c for c in parent.title}

    @property
    def whole_title(self) -> list[str]:
        if self.parent_leads:
            return [*self.borrowed_title, *self.title]
        return [*self.title, *self.borrowed_title]

    @property
    def parent_columns(self) -> list[str]:
        """Our columns that hold a parent's value or name."""
        links = [link for link in self.links.values() if not link.via]
        names = [c for link in links if link.parent.file_keys for c in link.parent.title]
        return [*(link.column for link in links), *names]

    @property
    def key_links(self) -> dict[str, Link]:
        """The parents that are part of a row's key."""
        key = set(self.table.primary_key) - {self.value}
        return {n: link for n, link in self.links.items() if not link.via and link.column in key}

    @property
    def is_unique(self) -> bool:
        return self.table.primary_key == [self.value]

    @property
    def personal(self) -> list[str]:
        shown = dict.fromkeys([self.value, *self.title, *self.aliases, *self.search])
        return [column for column in shown if column in self.table.personal]

    def descends_from(self, other: "DraftSource") -> bool:
        """True for itself too."""
        seen, waiting = {self}, [self]
        while waiting:
            parents = {link.parent for link in waiting.pop().links.values()} - seen
            seen |= parents
            waiting += parents
        return other in seen


def draft_sources(tables: list[Table], named: set[Table]) -> dict[Table, DraftSource]:
    """Without their links and other names."""
    referred: dict[Table, Counter[str]] = {table: Counter() for table in tables}
    for key in (key for table in tables for key in table.foreign_keys if key.table in referred):
        own = [column for column in key.columns if column not in key.table.referring_columns]
        referred[key.table].update(list(key.columns) if len(key.columns) == 1 else own[-1:])
    sources, names = {}, set[str]()
    for table in sorted(tables, key=lambda table: "." in table.name):  # the default schema first
        if _only_joins(table) and not referred[table] and table not in named:
            continue
        key_column, title = _key_column(table, referred[table]), title_columns(table)
        if value := key_column or next(reversed(title), None):
            title = title if key_column and title != [value] else []
            if not title and looks_random(table, value):
                table.private.append(value)
                continue
            name = free_name([singular(table.bare_name), singular(table.name)], names)
            names.add(name)
            sources[table] = DraftSource(table, name, value, title)
    return sources


def _only_joins(table: Table) -> bool:
    has_id = len(table.primary_key) == 1
    return bool(joined_pairs(table)) and not (has_id and own_columns(table))


def _key_column(table: Table, referred: Counter[str]) -> str | None:
    """The column that other tables refer to, else the one that identifies a row."""
    candidates = [column for column, _ in referred.most_common()]
    own = [column for column in table.primary_key if column not in table.referring_columns]
    in_a_tenant = [column for column in table.primary_key if column != table.tenant]
    if len(table.primary_key) == 1:
        candidates += table.primary_key
    elif len(in_a_tenant) == 1 and table.is_per_caller:
        candidates += in_a_tenant
    elif table.primary_key:
        candidates += [] if name_columns(table) else own[-1:]
    else:
        ids = ("id", f"{singular(table.bare_name)}_id")
        candidates += [c for c in table.columns if words(c) in ids and table.sampled(c)]
        candidates += [key[0] for key in table.unique_keys if len(key) == 1]
    usable = set(table.columns) - {*table.private, *table.columns_of(ColumnKind.BYTES)}
    return next((column for column in candidates if column in usable), None)
