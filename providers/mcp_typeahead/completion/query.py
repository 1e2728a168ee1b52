"""What a source is asked, and the methods that every source has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.keys import KeyKind

from .answer import Answer
from .caller import ANONYMOUS, Caller
from .graph import claim_in

# The parents that are set, each with its values. A row needs one value of every parent.
Parents = Mapping[str, tuple[str, ...]]
MAX_INHERITED_VALUES = 100_000


class NumberText(str):
    """The text of a JSON number. SQLite must be given the number, as it takes 7 for less than "1"."""

    __slots__ = ()

    @property
    def number(self) -> int | float:
        return int(self) if self.lstrip("-").isdecimal() and len(self) < 19 else float(self)


class QueryKind(Enum):
    SUGGEST = auto()  # the page for the typed text
    # The value that is exactly the text. Failing that, up to two values that the text is another
    # spelling of; two show that it is ambiguous.
    RESOLVE = auto()
    EXACT = auto()  # only the first step of that, for live SQL
    RESOLVE_EACH = auto()  # `RESOLVE` for each of `texts`; a wrapper does this for every source
    VALUES = auto()  # all values, up to one more than `MAX_INHERITED_VALUES`
    # The parent cells that are not among the query's parents, but may be other spellings of them.
    SPELLINGS = auto()


class Inherited(NamedTuple):
    """A blank parent that stands for the values of a source in the same database."""

    source: str
    table: Any  # that source's `LiveSource`, which can write them as a subquery
    query: "Query"  # has that source's own parents


@dataclass(frozen=True)
class Query:
    text: str
    parents: Parents
    deadline: float  # on the clock of time.monotonic()
    kind: QueryKind = QueryKind.SUGGEST
    caller: Caller = ANONYMOUS
    inherited: Mapping[str, Inherited] = field(default_factory=dict)
    # How to compare a parent, where that is not left to the column that it narrows.
    compared: Mapping[str, KeyKind] = field(default_factory=dict)
    without: tuple[str, ...] = ()  # values that are neither offered nor counted
    confirms: bool = False  # a strict value is about to be used, so a stale answer will not do
    texts: Sequence[str] = ()

    @property
    def separates_tenants(self) -> bool:
        """Whether a parent is a claim, or a guarded argument that stands in for one."""
        return any(map(claim_in, self.parents)) or KeyKind.TEXT in self.compared.values()

    def resolving(self, text: str) -> "Query":
        shared = (
            self.caller,
            self.inherited,
            self.compared,
            (),
            self.confirms,
        )  # quicker than `replace`
        return Query(text, self.parents, self.deadline, QueryKind.RESOLVE, *shared)

    def key_kind(self, parent: str, of_column: KeyKind) -> KeyKind:
        return KeyKind.TEXT if claim_in(parent) else self.compared.get(parent, of_column)

    @cached_property
    def folded(self) -> str:
        return fold(self.text.lstrip() if self.kind is QueryKind.SUGGEST else self.text.strip())

    @property
    def key(self) -> tuple[object, ...]:
        """Queries with equal keys have equal answers. Claims are among the parents."""
        text = self.folded if self.kind is QueryKind.SUGGEST else self.text
        above = [(name, each.source, each.query.key) for name, each in self.inherited.items()]
        return (
            self.kind,
            text,
            self.without,
            *self.parents.items(),
            *self.compared.items(),
            *above,
        )


class Source(ABC):
    """A project calls `start`, then `ready`, and `close` at the end. Most need none of them."""

    @abstractmethod
    async def answer(self, query: Query) -> Answer:
        """Raises a `SourceFailure`. It is cancelled at the query's deadline."""

    def start(self) -> None:  # noqa: B027
        """Begin any background work."""

    async def ready(self) -> None:  # noqa: B027
        """Return when a query would not have to wait, or raise what it would raise."""

    async def close(self) -> None:  # noqa: B027
        """End the background work."""
