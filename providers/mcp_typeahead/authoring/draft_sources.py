"""Decides which tables become sources, and which foreign keys become parents."""

from dataclasses import dataclass, field

from .naming import argument_name, is_sensitive, label_of, words
from .reflection import ForeignKey, Table

_BOOKKEEPING = {
    "alembic_version",
    "django_migrations",
    "schema_migrations",
    "flyway_schema_history",
}


@dataclass(eq=False)
class DraftSource:
    table: Table
    name: str
    label: str | None
    key: str | None = None  # the column that its children refer to
    is_unique: bool = False
    parents: dict["DraftSource", str] = field(default_factory=dict)  # with our column for each
    remarks: list[str] = field(default_factory=list)

    def lineage(self) -> list["DraftSource"]:
        """Its ancestors, parents first, and then itself."""
        line: dict[DraftSource, None] = {}

        def visit(source: DraftSource) -> None:
            for parent in source.parents:
                if parent not in line:
                    visit(parent)
            line[source] = None

        visit(self)
        return list(line)


def draft_sources(tables: list[Table]) -> list[DraftSource]:
    """Parents come first. A table stays if it has a label, or narrows one that has."""
    sources: dict[str, DraftSource] = {}
    for table in tables:
        if table.bare_name not in _BOOKKEEPING:
            sources[table.name] = DraftSource(table, _free_name(table, sources), label_of(table))
    # SQLite lets a foreign key spell its table in another case.
    by_name = {name.lower(): source for name, source in sources.items()} | sources
    # Narrow keys first: a composite key builds on the parents that its table has by then.
    keys = [(source, key) for source in sources.values() for key in source.table.foreign_keys]
    for source, key in sorted(keys, key=lambda pair: (len(pair[1].columns), pair[1].table)):
        parent = by_name.get(key.table) or by_name.get(key.table.lower())
        if parent and (reason := _link(source, parent, key)):
            source.remarks.append(f"{', '.join(key.columns.values())} narrows nothing: {reason}")
    kept = {each: None for source in sources.values() if source.label for each in source.lineage()}
    for source in kept:
        if not any(source in child.parents for child in kept):
            source.key, source.is_unique = None, False
    return list(kept)


def _link(child: DraftSource, parent: DraftSource, key: ForeignKey) -> str | None:
    """Returns the reason, if it cannot be done."""
    spelled = {column.lower(): column for column in parent.table.columns}
    columns = {spelled.get(theirs.lower(), ""): ours for theirs, ours in key.columns.items()}
    inherited = {above: columns[c] for above, c in parent.parents.items() if c in columns}
    own = [c for c in columns if len(columns) == 1 or c not in parent.parents.values()]
    if child in parent.lineage():
        return "it refers to its own table" if parent is child else "it would close a cycle"
    if parent in child.parents:
        return f"{parent.name} is a parent already"
    if "" in columns or not set(columns.values()) <= set(child.table.columns):
        return "this role cannot read it"
    if len(own) != 1 or parent.key not in (None, own[0]):
        return f"no one column of {parent.table.name} stands for its key"
    if is_sensitive(parent.table, own[0]):
        return f"the key of {parent.table.name} looks secret or personal"
    parent.key, parent.is_unique = own[0], parent.table.primary_key == own
    child.parents = {**inherited, **child.parents, parent: columns[own[0]]}
    return None


def _free_name(table: Table, taken: dict[str, DraftSource]) -> str:
    names = {source.name for source in taken.values()}
    plain = argument_name(table.bare_name)
    numbered = (f"{plain}_{number}" for number in range(2, len(names) + 3))
    return next(n for n in (plain, argument_name(words(table.name)), *numbered) if n not in names)
