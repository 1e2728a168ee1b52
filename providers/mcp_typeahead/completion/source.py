"""What every source can do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from mcp_typeahead.search.answer import Answer
from mcp_typeahead.search.text.keys import KeyKind

from .meanings import Meaning
from .name_rules import NameRule
from .scope import Scope


class Source(ABC):
    """Each job raises a `SourceFailure` if it cannot be done, and is cancelled at the deadline.

    Unless the scope says `may_be_old`, it answers as its origin does during this request.
    A project calls `start`, then `ready`, and `close` at the end. Some sources need none of them.
    """

    @abstractmethod
    async def suggest(self, text: str, scope: Scope) -> Answer:
        """The page for what has been typed so far."""

    @abstractmethod
    async def near(self, text: str, scope: Scope) -> Answer:
        """What a refused text may have meant: its matches and close matches, in any mode."""

    @abstractmethod
    async def resolve(self, texts: Sequence[str], scope: Scope, rule: NameRule) -> list[Meaning]:
        """For each text, whether it is `Found`, `Ambiguous` or `Unknown`."""

    async def values(self, scope: Scope) -> Sequence[str]:
        """Up to one more than `MAX_INHERITED_VALUES`. Only asked of a source that has rows."""
        raise NotImplementedError

    async def spellings(self, parent: str, scope: Scope) -> Sequence[str]:
        """Cells that may be this parent's values as someone typed them into a file."""
        return ()

    @property
    def value_kind(self) -> KeyKind:
        """How its values compare as a parent. It is known once the source has answered."""
        return KeyKind.TEXT

    @property
    def table(self) -> object | None:
        """Its origin, if statements on the same database can use that as a subquery."""
        return None

    def start(self) -> None:  # noqa: B027
        """Begin any background work."""

    async def ready(self) -> None:  # noqa: B027
        """Return when a request would not have to wait, or raise what it would raise."""

    async def wait(self) -> None:  # noqa: B027
        """For the rows that earlier requests have begun to read."""

    async def close(self) -> None:  # noqa: B027
        """End the background work."""
