"""What every source can do. Copies suggest, and the origin decides."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, NamedTuple, TypeVar

from mcp_typeahead.search.answer import Answer
from mcp_typeahead.search.text.keys import KeyKind

from .meanings import Meaning
from .scope import Scope

T = TypeVar("T")


class Values(NamedTuple):
    values: Sequence[str] = ()
    kind: KeyKind = KeyKind.TEXT  # how their column compares


class Source(ABC):
    """Each job raises a `SourceFailure` if it cannot be done, and is cancelled at the deadline.

    A project calls `start`, then `ready`, and `close` at the end. Most sources need none of them.
    """

    @abstractmethod
    async def suggest(self, text: str, scope: Scope) -> Answer:
        """The page for what has been typed so far."""

    @abstractmethod
    async def near(self, text: str, scope: Scope) -> Answer:
        """What a refused text may have meant: its matches and close matches, in any mode."""

    @abstractmethod
    async def resolve(self, texts: Sequence[str], scope: Scope) -> list[Meaning]:
        """For each text, whether it is `Found`, `Ambiguous` or `Unknown`."""

    async def values(self, scope: Scope) -> Values:
        """Up to one more than `MAX_INHERITED_VALUES`. Only asked of a source that has rows."""
        raise NotImplementedError

    async def spellings(self, parent: str, scope: Scope) -> Sequence[str]:
        """Cells that may be this parent's values as someone typed them into a file."""
        return ()

    def start(self) -> None:  # noqa: B027
        """Begin any background work."""

    async def ready(self) -> None:  # noqa: B027
        """Return when a request would not have to wait, or raise what it would raise."""

    async def close(self) -> None:  # noqa: B027
        """End the background work."""


class SourceAccess(NamedTuple):
    """The two ways to ask one source. They are the same where there is no copy."""

    quick: Source  # may answer from an index, a cache or a shared query
    verified: Source  # answers as the origin does during this request, or raises
    table: Source | None = None  # of live SQL, for use as a subquery


Goal = Literal["suggest", "near", "resolve", "values", "spellings"]
Job = Callable[[Source], Awaitable[T]]


class Relay(Source):
    """A source that passes all jobs on in the same way, and so needs only `relay`."""

    @abstractmethod
    async def relay(self, goal: Goal, job: Job[T], scope: Scope) -> T: ...

    async def suggest(self, text: str, scope: Scope) -> Answer:
        return await self.relay("suggest", lambda source: source.suggest(text, scope), scope)

    async def near(self, text: str, scope: Scope) -> Answer:
        return await self.relay("near", lambda source: source.near(text, scope), scope)

    async def resolve(self, texts: Sequence[str], scope: Scope) -> list[Meaning]:
        return await self.relay("resolve", lambda source: source.resolve(texts, scope), scope)

    async def values(self, scope: Scope) -> Values:
        return await self.relay("values", lambda source: source.values(scope), scope)

    async def spellings(self, parent: str, scope: Scope) -> Sequence[str]:
        return await self.relay("spellings", lambda source: source.spellings(parent, scope), scope)
