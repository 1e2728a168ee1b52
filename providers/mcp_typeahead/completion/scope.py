"""What a source is told beside the text: the parents, the caller and the deadline."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from mcp_typeahead.search.text.keys import KeyKind

from .caller import ANONYMOUS, Caller
from .graph import claim_in
from .session_settings import SettingValues

# The parents that are set, each with its values. A row needs one value of every parent.
Parents = Mapping[str, tuple[str, ...]]
MAX_INHERITED_VALUES = 100_000
SECONDS_TO_VERIFY = 10.0  # what a request that is acted on waits for an origin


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
    table: object  # that source's origin, which becomes a subquery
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
    may_be_old: bool = False  # a copy may answer alone, as for a keystroke on a shared source
    passing: tuple[str, ...] = ()  # the copy is only asked whether these are its values
    needs_proof: bool = False  # a name led to the values, so no kept list may let them pass
    is_tenant_key: bool = False  # exclude duplicate values: they may belong to different tenants
    settings: SettingValues | None = None  # the database's `session`, if it has the caller's claims

    @property
    def exact_parents(self) -> list[str]:
        """Those that keep callers apart: claims, and per-caller arguments that stand in for one."""
        return [name for name in self.parents if self.compared_as(name) is KeyKind.TEXT]

    @property
    def is_per_caller(self) -> bool:
        if self.settings:
            return True
        return any(map(claim_in, self.parents)) or KeyKind.TEXT in self.compared.values()

    def compared_as(self, parent: str) -> KeyKind | None:
        """None leaves it to the column that the parent narrows."""
        return KeyKind.TEXT if claim_in(parent) else self.compared.get(parent)

    @property
    def key(self) -> Hashable:
        """Scopes with equal keys have the same rows, apart from `without`.

        The caller's claims are among the parents and the settings.
        """
        above = [(name, each.name, each.scope.key) for name, each in self.inherited.items()]
        parents = (*self.parents.items(), *self.compared.items(), *above)
        return (self.is_tenant_key, self.settings, *parents)
