"""What a source is asked, and the methods that every source has."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from mcp_typeahead.matching.fold import fold

from .answer import Answer
from .caller import ANONYMOUS, Caller

# The parents that are set, each with its values. A row needs one value of every parent.
Parents = Mapping[str, tuple[str, ...]]


class QueryKind(Enum):
    SUGGEST = auto()  # the page for the typed text
    # The value that is exactly the text. Failing that, up to two values that the text is another
    # spelling of; two show that it is ambiguous.
    RESOLVE = auto()


@dataclass(frozen=True)
class Query:
    text: str
    parents: Parents
    deadline: float  # on the clock of time.monotonic()
    kind: QueryKind = QueryKind.SUGGEST
    caller: Caller = ANONYMOUS

    @cached_property
    def folded(self) -> str:
        return fold(self.text.lstrip() if self.kind is QueryKind.SUGGEST else self.text.strip())

    @property
    def key(self) -> tuple[object, ...]:
        """Queries with equal keys have equal answers. Claims are among the parents."""
        text = self.folded if self.kind is QueryKind.SUGGEST else self.text
        return (self.kind, text, *self.parents.items())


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
