"""Narrows a source's rows by its parents: the FROM and WHERE of each statement."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.completion.scope import Parents, Scope
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.text.keys import KeyKind

from .dialect import Cells, SelectInfo, Session, Statement
from .key_columns import KeyColumn
from .relation import Binder, Relation, convertible
from .via import Via, join_between


class Selected(NamedTuple):
    """`FROM … WHERE …`: once, or once for each value of a placeholder that takes no list."""

    branches: list[str]
    parameters: dict[str, Any]


class ValueFacts(NamedTuple):
    """What the table's constraints and indexes say of the value's column."""

    is_unique: bool = False
    is_never_null: bool = False  # known only for a unique one
    has_ranges_indexed: bool = False


@runtime_checkable
class Table(Protocol):
    async def selection(self, session: Session) -> "Selection": ...


@dataclass
class Selection:
    relation: Relation
    info: SelectInfo
    columns: Columns  # spelled as the database does
    value: KeyColumn
    parents: dict[str, KeyColumn] = field(default_factory=dict)
    vias: dict[str, Via] = field(default_factory=dict)  # by parent
    value_facts: ValueFacts = field(default_factory=ValueFacts)

    def __post_init__(self) -> None:
        self._binder = Binder(self.relation, self.info)
        # Without placeholders, binding gives every request the same.
        self._fixed = [] if self._binder.types else list(self._binder.bind({}))

    @classmethod
    async def described(
        cls, relation: Relation, named: Columns, vias: Mapping[str, Sequence[str]], session: Session
    ) -> Self:
        info = await relation.describe(session)
        direct = {parent: name for parent, name in named.parents.items() if parent not in vias}
        columns = replace(named, parents=direct).among(info.names)
        value = await KeyColumn.described(relation, info, columns.value or "", session)
        selection, spelled = cls(relation, info, columns, value), {}
        for parent, name in named.parents.items():
            if parent in vias:
                spelled[parent] = await selection._add_via(parent, name, vias[parent], session)
            else:
                spelled[parent] = name = columns.parents[parent]
                selection.parents[parent] = await KeyColumn.described(relation, info, name, session)
        selection.columns = replace(columns, parents=spelled)
        if relation.table:
            selection.value_facts = await selection._read_value_facts(session)
        return selection

    @property
    def key_kinds(self) -> dict[str | None, KeyKind]:
        return {None: self.value.kind, **{name: p.kind for name, p in self.parents.items()}}

    def bound(
        self, placeholders: Parents, prefix: str = "", exact: Collection[str] = ()
    ) -> Selected:
        """All rows, with no regard to the parents that are columns."""
        branches, parameters = list[str](), dict[str, Any]()
        for branch, its_parameters in self._fixed or self._binder.bind(placeholders, prefix, exact):
            branches.append(branch)
            parameters |= its_parameters
        return Selected(branches, parameters)

    async def narrowed(self, scope: Scope, session: Session, prefix: str = "") -> Selected | None:
        """None when some parent cannot be any row's. All parameters' names get the prefix."""
        kinds = {
            name: scope.compared_as(name) or column.kind for name, column in self.parents.items()
        }
        texts, types = dict(scope.parents), {n: set(t) for n, t in self._binder.types.items()}
        for name, column in self.parents.items():
            if name in texts and kinds[name] is KeyKind.NUMBER:
                texts[name] = tuple(map(KeyKind.NUMBER.normal, texts[name]))
            if column.type.converts:
                types.setdefault(name, set()).add(column.type)
        if (parents := await convertible(texts, types, session)) is None:
            return None
        branches, parameters = self.bound(parents, prefix, scope.exact_parents)
        if scope.is_tenant_key:
            branches = [f"{branch}\n  AND {self._is_only_row()}" for branch in branches]
        for number, (name, column) in enumerate(self.parents.items(), 1):
            parameter = f"{prefix}parent{number}"
            found: tuple[str, dict[str, Any]] | None
            if name in parents:
                found = column.among(parents[name], kinds[name], parameter)
            elif name not in scope.inherited:
                continue
            elif not (found := await _inherited(column, name, scope, f"{parameter}_", session)):
                return None
            condition = self.vias[name].leading_to(found[0]) if name in self.vias else found[0]
            branches = [f"{branch}\n  AND {condition}" for branch in branches]
            parameters |= found[1]
        if scope.without:
            dialect = self.relation.dialect
            parameters["without"] = dialect.list_parameter(scope.without)
            others = f"{self.value.text} NOT IN ({dialect.members('without', None)})"
            branches = [f"{branch}\n  AND {others}" for branch in branches]
        return Selected(branches, parameters)

    async def _read_value_facts(self, session: Session) -> ValueFacts:
        dialect, table, value = self.relation.dialect, self.relation.names, self.columns.value
        unique = await session.fetch(Statement(dialect.system.unique_columns, table))
        not_null = [is_not_null for name, is_not_null in unique if name == value]
        indexes: Sequence[Cells] = ()
        if dialect.key_ranges(self.value.type):
            indexes = await session.fetch(Statement(dialect.system.indexes, table))
        return ValueFacts(
            is_unique=bool(not_null) and not self.vias,
            is_never_null=any(not_null),
            has_ranges_indexed=any(is_valid and first == value for _, is_valid, first in indexes),
        )

    def _is_only_row(self) -> str:
        """The condition that no other row has this value, whoever it belongs to."""
        value, other = self.value, replace(self.value, sql="typeahead_all.cell")
        rows = f"(SELECT {value.sql} AS cell {self.relation.for_every_caller}) AS typeahead_all"
        tests = [f"{other.sql} = {value.sql}"] if value.type.takes_text else []
        tests.append(f"{other.text} = {value.text}")
        return f"(SELECT count(*) FROM {rows} WHERE {' AND '.join(tests)}) < 2"

    async def _add_via(
        self, parent: str, name: str, tables: Sequence[str], session: Session
    ) -> str:
        path = [self.relation, *(Relation(self.relation.dialect, table) for table in tables)]
        try:
            joins = [await join_between(*pair, session) for pair in pairwise(path)]
        except SourceFailure as failure:
            failure.key = ("depends_on", parent, "via")
            raise
        via = self.vias[parent] = Via(path, joins)
        info = await path[-1].describe(session)
        name = Columns(info.names[0], parents={parent: name}).among(info.names).parents[parent]
        column = await KeyColumn.described(path[-1], info, name, session)
        self.parents[parent] = replace(column, sql=via.column(name))
        return name


async def _inherited(
    column: KeyColumn, name: str, scope: Scope, prefix: str, session: Session
) -> tuple[str, dict[str, Any]] | None:
    inherited = scope.inherited[name]
    assert isinstance(inherited.table, Table)
    above = await inherited.table.selection(session)
    if (rows := await above.narrowed(inherited.scope, session, prefix)) is None:
        return None
    usual = above.value.kind if above.value.kind.is_case_blind else column.kind
    kind = scope.compared_as(name) or usual
    return column.among_rows(above.value, rows.branches, kind), rows.parameters
