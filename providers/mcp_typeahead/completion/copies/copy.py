"""What a source can ask of its copy, wherever that lies."""

from abc import ABC, abstractmethod
from collections.abc import Collection

from mcp_typeahead.completion.scope import Scope
from mcp_typeahead.search.text.keys import KeyKind

from .copied_rows import CopiedRows

# The limits of a copy of the rows under one scope, and of all such copies of one source.
MAX_ROWS = 50_000
MAX_CHARACTERS = 16_000_000
MAX_BYTES = 256 * 1024 * 1024


class Copy(ABC):
    @property
    def has_expired(self) -> bool:
        """Whether its rows are older than the file allows."""
        return False

    @property
    def value_kind(self) -> KeyKind | None:
        """As the origin gave it when the copy was made."""
        return None

    @abstractmethod
    async def kept(self, scope: Scope, patience: float = 0) -> CopiedRows | None:
        """The rows that we have, which may be old.

        Only the copy of an origin that can search gives None. It waits for rows that are on
        their way until they have been so for `patience` seconds.
        """

    async def current(self, scope: Scope) -> CopiedRows:
        """The rows as the origin has them during this request, read again if need be."""
        raise NotImplementedError

    def is_coming(self, scope: Scope) -> bool:
        """After `kept` gave None: whether it is worth asking again soon."""
        return True

    def start(self) -> None:  # noqa: B027
        """Begin any background work."""

    async def ready(self) -> None:  # noqa: B027
        """Return when `kept` would not have to wait, or raise what it would raise."""

    async def wait(self) -> None:  # noqa: B027
        """For the rows that earlier requests have begun to read."""

    def forget(self, values: Collection[str]) -> None:  # noqa: B027
        """Its rows are out of date. Their values still pass, except for these."""

    @abstractmethod
    async def close(self) -> None: ...
