"""What a source is told beside the text: the parents, the caller and the deadline."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from mcp_typeahead.search.text.keys import KeyKind

from .caller import ANONYMOUS, Caller
from .graph import claim_in

if TYPE_CHECKING:
    from .source import Source

# The parents that are set, each with its values. A row needs one value of every parent.
Parents = Mapping[str, tuple[str, ...]]
MAX_INHERITED_VALUES = 100_000


class ValueText(str):
    """Text that can only be a value, and never a name."""

    __slots__ = ()


class NumberText(ValueText):
    """The text of a JSON number. SQLite must be given the number, as it takes 7 for less than "1"."""

    __slots__ = ()

    @property
    def number(self) -> int | float:
        fits_64_bits = self.lstrip("-").isdecimal() and abs(int(self)) < 2**63
        return int(self) if fits_64_bits else float(self)


class Inherited(NamedTuple):
    """A blank parent that stands for the values of a source in the same database."""

    name: str
    table: "Source"  # becomes a subquery
    scope: "Scope"  # has that source's own parents


@dataclass(frozen=True)
class Scope:
    parents: Parents
    deadline: float  # on the clock of time.monotonic()
    caller: Caller = ANONYMOUS
    inherited: Mapping[str, Inherited] = field(default_factory=dict)
    # How to compare a parent, where that is not left to the column that it narrows.
    compared: Mapping[str, KeyKind] = field(default_factory=dict)
    without: tuple[str, ...] = ()  # values that are neither suggested nor counted
    began_ns: int = 0  # when the request came; rows that were read after that are current
    checks_titles: bool = False  # a value that is another row's title is ambiguous
    is_tenant_key: bool = False  # a value that repeats is nobody's, whatever `unique` promised

    @property
    def exact_parents(self) -> list[str]:
        return [n for n in self.parents if claim_in(n) or self.compared.get(n) is KeyKind.TEXT]

    @property
    def is_per_caller(self) -> bool:
        """Whether a parent is a claim, or a per-caller argument that stands in for one."""
        return any(map(claim_in, self.parents)) or KeyKind.TEXT in self.compared.values()

    def key_kind(self, parent: str, of_column: KeyKind) -> KeyKind:
        return KeyKind.TEXT if claim_in(parent) else self.compared.get(parent, of_column)

    @property
    def key(self) -> tuple[object, ...]:
        """Scopes with equal keys have the same rows. The caller's claims are among the parents."""
        above = [(name, each.name, each.scope.key) for name, each in self.inherited.items()]
        return (
            self.without,
            self.checks_titles,
            self.is_tenant_key,
            *self.parents.items(),
            *self.compared.items(),
            *above,
        )
