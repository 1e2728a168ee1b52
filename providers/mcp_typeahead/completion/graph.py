"""Prompts, templates and tools as graphs: which argument narrows which."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any

from .caller import Caller
from .session_settings import SessionSettings

CLAIM_PREFIX = "claim_"
TOOL_PREFIX = "tool:"
DEFAULT_TIMEOUT = 1.0
# A request waits this long for rows that are still being read into their index.
LOADING_TIMEOUT = 60.0


class Missing(StrEnum):
    ANY = "any"
    EMPTY = "empty"
    ERROR = "error"
    INHERIT = "inherit"


class Rewrite(StrEnum):
    """Which texts of a tool's argument become a value."""

    ALL = "all"
    NAMES = "names"
    NOTHING = "nothing"


class RefKind(StrEnum):
    PROMPT = "prompt"
    RESOURCE = "resource"
    TOOL = "tool"


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text


def fits(text: str, pattern: str) -> bool:
    """`*` and `?` are the only wildcards."""
    return fnmatchcase(text, pattern.replace("[", "[[]"))


def claim_in(name: str) -> str | None:
    return name.removeprefix(CLAIM_PREFIX) if name.startswith(CLAIM_PREFIX) else None


@dataclass(frozen=True)
class Parent:
    name: str
    missing: Missing = Missing.ANY
    column: str | None = None
    via: tuple[str, ...] = ()  # the tables that lead to the column
    is_placeholder: bool = False
    # The default for a column. It is `any` until something above it is set, and opens no guard.
    inherits_by_default: bool = False
    is_only_in_get: bool = False  # it narrows the reading of one row, and not the list

    @cached_property
    def claim(self) -> str | None:
        return claim_in(self.name)

    @property
    def optional(self) -> bool:
        return self.missing in (Missing.ANY, Missing.INHERIT) and self.claim is None


@dataclass(frozen=True)
class SourceOutline:
    """As much of a source as the graph needs to know."""

    name: str
    parents: tuple[Parent, ...] = ()
    timeout: float = DEFAULT_TIMEOUT
    unique: bool = False
    rows_hidden_by: str | None = None  # why we cannot see all callers' rows to verify `unique`
    has_titles: bool = False
    has_names: bool = field(default=False, compare=False)  # titles, aliases or `names`
    list_tool: str | None = None  # the host's tool that gives its rows
    show_title: bool = False
    is_handler: bool = False
    loads_first: bool = False  # it can answer only once it has read all of its rows
    has_rows: bool = True  # a handler and a folder cannot list all of their values
    is_file: bool = False
    is_remote: bool = False
    separator: str | None = None  # a suggestion that ends in it only leads to values
    database: str | None = None
    is_live: bool = False
    sql: tuple[str, Any] | None = None  # with its dialect, if it has placeholders
    session: SessionSettings = field(default_factory=SessionSettings)  # of its database

    @cached_property
    def longest_wait(self) -> float:
        return LOADING_TIMEOUT if self.loads_first else self.timeout

    @cached_property
    def claims(self) -> frozenset[str]:
        """Those that filter its rows: as parents, or through its database's policies."""
        of_parents = (parent.claim for parent in self.parents if parent.claim is not None)
        return self.session.claims.union(of_parents)

    def missing_claims(self, caller: Caller) -> list[str]:
        of_parents = (p.claim for p in self.parents if p.claim and p.claim not in caller.claims)
        return list(dict.fromkeys([*of_parents, *self.session.missing_claims(caller)]))

    @property
    def has_claim(self) -> bool:
        return bool(self.claims)


@dataclass(frozen=True)
class Argument:
    name: str
    source: SourceOutline | None = None
    bind: Mapping[str, str | None] = field(default_factory=dict)
    required: bool = False
    strict: bool = False
    separator: str | None = None  # with `multiple`, what stands between its items
    allow: tuple[str, ...] = ()  # patterns of texts that pass unchecked
    rewrite: Rewrite | None = None  # None leaves it to `Ref.rewrite_of`
    unless: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # other arguments' values
    passes_on_failure: bool = False

    def allows(self, text: str) -> bool:
        return any(fits(text, pattern) for pattern in self.allow)

    @cached_property
    def parent_arguments(self) -> dict[str, str]:
        """For each parent that the request can set, the argument that sets it."""
        parents = self.source.parents if self.source else ()
        bound = {p.name: self.bind.get(p.name, p.name) for p in parents if p.claim is None}
        return {
            parent: parent_argument
            for parent, parent_argument in bound.items()
            if parent_argument is not None
        }


@dataclass(frozen=True)
class Ref:
    """A prompt, a URI template or a tool."""

    kind: RefKind
    name: str
    arguments: Mapping[str, Argument]
    scopes: frozenset[str] = frozenset()
    placeholders: tuple[str, ...] = ()  # of its query
    by_pattern: bool = False  # the file does not name this very tool
    session_claims: frozenset[str] = frozenset()  # that its query's database is given

    @property
    def label(self) -> str:
        """Its name in commands, `lookup` and the library, where no kind stands beside it."""
        return TOOL_PREFIX + self.name if self.kind is RefKind.TOOL else self.name

    def exists_for(self, caller: Caller) -> bool:
        return self.scopes.issubset(caller.scopes)

    @cached_property
    def can_refuse(self) -> bool:
        return bool(self.scopes or self.per_caller) or any(
            a.strict for a in self.arguments.values()
        )

    @cached_property
    def enforced(self) -> "Ref":
        """What is left of it under `watch`: its scopes, and what keeps callers apart."""
        kept = set(self.per_caller).union(*(self.above(self.arguments[n]) for n in self.per_caller))
        arguments = {name: each for name, each in self.arguments.items() if name in kept}
        if self.kind is RefKind.RESOURCE:  # the other variables still belong to its URI
            arguments = {name: arguments.get(name, Argument(name)) for name in self.arguments}
        return replace(self, arguments=arguments)

    @cached_property
    def timeout(self) -> float:
        """That of its most patient source."""
        timeouts = (a.source.timeout for a in self.arguments.values() if a.source)
        return max(timeouts, default=DEFAULT_TIMEOUT)

    def cycle(self) -> list[str] | None:
        """A path of arguments, each depending on the next, that ends where it began."""
        try:
            self._sorter().prepare()
        except CycleError as error:
            return list(reversed(error.args[1]))
        return None

    @cached_property
    def parents_first(self) -> list[Argument]:
        names = self._sorter().static_order()
        return [self.arguments[name] for name in names if name in self.arguments]

    @cached_property
    def ancestors(self) -> dict[str, list[Argument]]:
        """For each argument, all that must be resolved before it, parents first."""
        above: dict[str, set[str]] = {}
        for argument in self.parents_first:
            parent_arguments = argument.parent_arguments.values()
            above[argument.name] = set(parent_arguments).union(
                *(above.get(name, ()) for name in parent_arguments)
            )
        return {
            name: [argument for argument in self.parents_first if argument.name in names]
            for name, names in above.items()
        }

    @cached_property
    def per_caller(self) -> frozenset[str]:
        """The arguments whose values depend on who asks."""
        return frozenset(
            name
            for name, argument in self.arguments.items()
            if any(a.source and a.source.has_claim for a in (argument, *self.ancestors[name]))
        )

    def above(self, argument: Argument) -> set[str]:
        return {ancestor.name for ancestor in self.ancestors[argument.name]}

    def reached_through(self, argument: Argument, parent: str) -> set[str]:
        """What is above a parent, except for what narrows the argument directly.

        To inherit that would only hide rows, such as a team's tasks that have no project.
        """
        above = {ancestor.name for ancestor in self.ancestors.get(parent, ())}
        direct = above.intersection(argument.parent_arguments.values())
        return above.difference(direct, *(self.above(self.arguments[name]) for name in direct))

    def is_strict(self, argument: Argument) -> bool:
        return argument.strict or argument.name in self.per_caller

    def rewrite_of(self, argument: Argument, may_destroy: bool) -> Rewrite:
        """Another spelling of a value may be a new object, or one that has just been deleted."""
        if argument.rewrite:
            return argument.rewrite
        if self.kind is RefKind.TOOL and (may_destroy or not self.is_strict(argument)):
            return Rewrite.NAMES
        return Rewrite.ALL

    def inherited_by(self, names: Iterable[str]) -> set[str]:
        """The arguments that, left blank, still narrow these through `missing: inherit`."""
        above = {
            argument.parent_arguments[parent.name]
            for argument in map(self.arguments.__getitem__, names)
            for parent in (argument.source.parents if argument.source else ())
            if parent.missing is Missing.INHERIT and parent.name in argument.parent_arguments
        }
        return above | self.inherited_by(above) if above else above

    @cached_property
    def reaching_sources(self) -> frozenset[str]:
        """The arguments whose text a source gets to see."""
        return frozenset(
            name
            for argument in self.arguments.values()
            if argument.source
            for name in (argument.name, *argument.parent_arguments.values())
        )

    def _sorter(self) -> TopologicalSorter[str]:
        return TopologicalSorter(
            {a.name: a.parent_arguments.values() for a in self.arguments.values()}
        )
