"""Where a source's rows really are: a table, a file, a loader, a tool or a URL."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import NamedTuple, Protocol

from mcp_typeahead.search.answer import Answer
from mcp_typeahead.search.names import Candidates, Reach
from mcp_typeahead.search.rows import Row, RowReader

from .columns import Columns
from .scope import Scope


class Pages(Protocol):
    """The pages in which a list came."""

    @property
    def size(self) -> int:
        """Roughly its bytes in memory."""

    async def still_has(self, values: Sequence[str], scope: Scope) -> bool:
        """Asks again for the pages that held these values. If false, they may have moved."""


class Rows(NamedTuple):
    rows: Sequence[Row]
    cut_by: str | None = None  # why the origin may have more than these
    pages: Pages | None = None


class Size(NamedTuple):
    rows: int
    characters: int


class Wanted(NamedTuple):
    """The rows that have any of these."""

    values: Sequence[str]
    names: Sequence[str] = ()  # titles and aliases, just as they are stored
    spellings: Sequence[str] = ()  # names in any case, and with any accents


class Origin(RowReader):
    """An origin must give its rows, for a copy. The flags say what more it can do.

    Any method may raise a `SourceFailure`.
    """

    can_confirm = False  # it has `confirm` and `values`; any other origin is read again instead
    can_search = False  # it has `page` and `named`
    passes_kept_values = False  # reading it is costly, so an exact value in the copy will do

    # Giving its rows: either all of them, or those under a scope.

    def stream(self) -> Iterator[Row]:
        raise NotImplementedError

    async def rows(self, scope: Scope) -> Rows:
        raise NotImplementedError

    def key_of(self, scope: Scope) -> Hashable:
        """Equal for scopes that get the same `rows`."""
        return scope.key

    async def size(self, scope: Scope) -> Size | None:
        """Of what `rows` would give, if the origin can search. None if it is too much to copy."""
        raise NotImplementedError

    def is_unchanged(self, version: str, since_ns: int) -> bool:
        """Whether rows that were read at that time, under that version, are provably current."""
        return version == self.version()

    # Confirming what a copy has proposed.

    async def confirm(self, wanted: Wanted, scope: Scope) -> Candidates:
        """These rows as they are now, in one query."""
        raise NotImplementedError

    async def values(self, scope: Scope) -> Sequence[str] | None:
        """All values under the scope. None leaves it to the copy to propose them."""
        return None

    async def with_unlisted(self, found: Candidates, value: str, scope: Scope) -> Candidates:
        """Adds the row with this value, if a list may lack it and the origin can be asked for it."""
        return found

    # Searching by itself.

    async def page(self, text: str, scope: Scope) -> Answer:
        """The matches that it can find quickly."""
        raise NotImplementedError

    async def wider_page(self, text: str, scope: Scope, page: Answer) -> Answer:
        """That page with any matches that are slow to find, as far as time allows."""
        return page

    async def named(self, texts: Sequence[str], reach: Reach, scope: Scope) -> list[Candidates]:
        """For each text, all rows within that reach of it."""
        raise NotImplementedError

    # Its life cycle.

    async def describe(self) -> Columns:
        """Check the columns, as far as that can be done without reading the rows."""
        return Columns()

    def start(self) -> None:
        """Begin to connect."""

    async def wait(self) -> None:
        """For the requests that are under way."""

    def forget(self, values: Collection[str]) -> None:
        """Any replies that it keeps are out of date. Their values still pass, except for these."""

    async def close(self) -> None:
        """End its own connections and background work."""
