"""What a database must provide: pieces of SQL, and a session that runs statements."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from sqlalchemy.ext.asyncio import AsyncEngine

from mcp_typeahead.completion.errors import SourceFailure

from ..lexer import DialectName
from ..urls import Address

BATCH_ROWS = 5000
Row = Sequence[Any]


class Statement(NamedTuple):
    sql: str  # with :name placeholders; no typed text is ever part of it
    parameters: Mapping[str, Any]


class SqlType(NamedTuple):
    name: str = ""
    is_text: bool = False
    # Text must be converted to it before the database can compare, and use an index.
    converts: bool = False


@dataclass(frozen=True)
class SelectInfo:
    """What the database says about a SELECT without running it."""

    names: Sequence[str]
    types: Mapping[str, SqlType] = field(default_factory=dict)  # by column
    wanted: Mapping[int, SqlType] = field(default_factory=dict)  # by placeholder, counting from 0


class Disconnected(SourceFailure):
    """The connection is of no more use, though a new one may be."""


class Unreachable(SourceFailure):
    """No connection can be made."""


class Session(ABC):
    """One read-only use of one connection."""

    @abstractmethod
    async def begin(self, deadline: float) -> None: ...

    @abstractmethod
    async def stop_at(self, deadline: float) -> None:
        """Have the database itself stop later statements at this time."""

    @abstractmethod
    async def fetch(self, statement: Statement) -> Sequence[Row]: ...

    @abstractmethod
    def stream(self, statement: Statement) -> AsyncIterator[Sequence[Row]]: ...

    @abstractmethod
    async def describe(self, select: str) -> SelectInfo: ...

    @abstractmethod
    async def accepts(self, sql_type: SqlType, text: str) -> bool:
        """Whether the text can be converted to the type."""

    @abstractmethod
    async def plan(self, statement: Statement) -> list[str]: ...

    @abstractmethod
    async def end(self) -> None:
        """Stop what is still running, and leave the connection ready for its next use."""


class Dialect(ABC):
    """Arguments called `column`, `text` and `folded` are SQL expressions."""

    name: ClassVar[DialectName]

    @abstractmethod
    def engine(self, address: Address) -> AsyncEngine: ...

    @abstractmethod
    def session(self, address: Address, connection: Any, notes: dict[str, Any]) -> Session:
        """`connection` is the driver's own. `notes` lives as long as it does."""

    @abstractmethod
    def failure(self, error: BaseException) -> SourceFailure | None:
        """What a driver's exception means; None when it is not the driver's."""

    @abstractmethod
    def text(self, column: str) -> str:
        """The text form, compared by code point."""

    @abstractmethod
    def fold(self, text: str) -> str: ...

    @abstractmethod
    def patterns(self, typed: str) -> dict[str, Any]:
        """The parameters, beside `:text`, that the next four conditions use."""

    @abstractmethod
    def may_start(self, text: str) -> str:
        """Cheap, and false only where the text's fold cannot start with the typed text."""

    @abstractmethod
    def starts_with(self, folded: str) -> str: ...

    @abstractmethod
    def has_word(self, folded: str) -> str: ...

    @abstractmethod
    def contains(self, folded: str) -> str: ...

    def has_typo(self, folded: str) -> str:
        raise NotImplementedError

    @abstractmethod
    def parameter(self, name: str, wanted: SqlType) -> str:
        """A placeholder whose text is converted to the wanted type."""

    @abstractmethod
    def equals(self, column: str, sql_type: SqlType, name: str) -> str:
        """The column's text form is exactly the parameter, in a way that an index can help."""

    def among(self, text: str, select: str) -> str:
        return f"{text} IN ({select})"


def ascii_spellings(folded_character: str) -> str:
    """The ASCII characters that fold to this one. Of all others, any might."""
    if not folded_character.isascii():
        return ""
    return " -" if folded_character == " " else folded_character + folded_character.upper()


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
