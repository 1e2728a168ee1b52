"""Decides which tables become sources, and what each suggests."""

from collections import Counter
from dataclasses import dataclass, field

from ..naming import free_name, singular, words
from ..tables import ColumnKind, Table
from .columns import name_columns, title_columns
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


@dataclass(eq=False)
class DraftSource:
    table: Table
    name: str
    value: str
    title: list[str]
    links: dict[str, Link] = field(default_factory=dict, repr=False)  # by the parent's name
    remarks: list[str] = field(default_factory=list)
    needs_index: bool = False  # its database cannot answer live
    file_keys: dict[str, str] = field(default_factory=dict)  # in place of `table`
    aliases: list[str] = field(default_factory=list)
    search: list[str] = field(default_factory=list)

    @property
    def is_unique(self) -> bool:
        return self.table.primary_key == [self.value]

    @property
    def is_personal(self) -> bool:
        return any(column in self.table.personal for column in [self.value, *self.title])

    def descends_from(self, other: "DraftSource") -> bool:
        """True for itself too."""
        seen, waiting = {self}, [self]
        while waiting:
            parents = {link.parent for link in waiting.pop().links.values()} - seen
            seen |= parents
            waiting += parents
        return other in seen


def draft_sources(tables: list[Table], named: set[Table]) -> dict[Table, DraftSource]:
    """Without their links."""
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
            name = free_name([singular(table.bare_name), singular(table.name)], names)
            names.add(name)
            title = title if key_column and title != [value] else []
            sources[table] = DraftSource(table, name, value, title)
    return sources


def _only_joins(table: Table) -> bool:
    has_id = len(table.primary_key) == 1
    return bool(joined_pairs(table)) and not (has_id and own_columns(table))


def _key_column(table: Table, referred: Counter[str]) -> str | None:
    """The column that other tables refer to, else the one that identifies a row."""
    candidates = [column for column, _ in referred.most_common()]
    own = [column for column in table.primary_key if column not in table.referring_columns]
    if len(table.primary_key) == 1:
        candidates += table.primary_key
    elif table.primary_key:
        candidates += [] if name_columns(table) else own[-1:]
    else:
        ids = ("id", f"{singular(table.bare_name)}_id")
        candidates += [c for c in table.columns if words(c) in ids and table.sampled(c)]
        candidates += [key[0] for key in table.unique_keys if len(key) == 1]
    usable = set(table.columns) - {*table.private, *table.columns_of(ColumnKind.BYTES)}
    return next((column for column in candidates if column in usable), None)
