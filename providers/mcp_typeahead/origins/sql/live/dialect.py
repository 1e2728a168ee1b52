"""What a database must provide: pieces of SQL, and a session that runs statements."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from mcp_typeahead.completion.session_settings import SettingValues
from mcp_typeahead.concurrency.deadline import NEVER
from mcp_typeahead.config.sql.comparisons import Comparison
from mcp_typeahead.config.sql.lexer import DialectName
from mcp_typeahead.config.sql.urls import Address
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.text.keys import KeyKind
from mcp_typeahead.search.text.tiers import Match

from .key_ranges import KeyRanges

if TYPE_CHECKING:
    import sqlalchemy

BATCH_ROWS = 5000
Cells = Sequence[Any]


class Statement(NamedTuple):
    sql: str  # with :name placeholders; no typed text is ever part of it
    parameters: Mapping[str, Any] = {}
    purpose: str = "Lookup"  # for `explain`


class SqlType(NamedTuple):
    name: str = ""
    is_text: bool = False
    # Text must be converted to it before the database can compare, and use an index.
    converts: bool = False
    key_kind: KeyKind | None = None  # if the type itself says how it is compared
    is_long: bool = False  # an index can hold only its start
    is_local: bool = False  # an instant that is shown and compared in local time, with no offset
    problem: str = ""  # why it has no text form, and what to write

    @property
    def takes_text(self) -> bool:
        """Whether text can be compared with the column itself, so that its index helps."""
        return self.converts or self.is_text or not self.name


@dataclass(frozen=True)
class SelectInfo:
    """What the database says about a SELECT without running it."""

    names: Sequence[str]
    types: Mapping[str, SqlType] = field(default_factory=dict)  # by column
    wanted: Mapping[int, SqlType] = field(default_factory=dict)  # by placeholder, counting from 0


class SystemSql(NamedTuple):
    """What `init`, `check` and `advise` need. A table is :schema and :table, or :qualified."""

    writable_table: str  # gives a row if the role can write
    readable_columns: str | None  # schema, table and column; None if all can be read
    table: str  # its schema, if index names need one, and whether it can be indexed
    indexes: str  # each one's name, whether it is valid, and its first column
    # The columns whose text no two rows share, by a constraint, and whether each is NOT NULL.
    unique_columns: str
    primary_key: str  # the columns of :table
    # The keys from :table to :other_table: an id for each key, a column, and the column it refers to.
    foreign_keys: str
    create_index: str
    drop_index: str  # with {} for the index in its schema, or {bare} and {table}
    analyze: str
    can_index_the_fold: bool
    index_keys: str | None = None  # of each usable index: its name and each key's SQL, in order
    estimated_rows: str | None = None
    stored_bytes: str = "length"  # the function that gives a cell's size
    index_entry_bytes: int = 8  # beside its keys


class Disconnected(SourceFailure):
    """The connection is of no more use, though a new one may be."""


class Unreachable(SourceFailure):
    """No connection can be made."""


class Session(ABC):
    """One read-only connection. Each use of it goes from `stop_at` to `end`."""

    _deadline = NEVER
    settings: SettingValues = ()  # for this use alone; only PostgreSQL takes any
    on_statement: Callable[[Statement, float], None] | None = None  # with the seconds it took

    async def stop_at(self, deadline: float) -> None:
        """Have the database itself stop later statements at this time. Called before any."""
        self._deadline = deadline

    async def with_sampled_types(self, info: SelectInfo, select: str) -> SelectInfo:
        """For a database whose cells have types, but whose columns do not."""
        return info

    async def fetch(self, statement: Statement) -> Sequence[Cells]:
        started = time.monotonic()
        try:
            return await self._rows_of(statement)
        finally:
            if self.on_statement:
                self.on_statement(statement, time.monotonic() - started)

    @abstractmethod
    async def _rows_of(self, statement: Statement) -> Sequence[Cells]: ...

    @abstractmethod
    def stream(self, statement: Statement) -> AsyncIterator[Sequence[Cells]]: ...

    @abstractmethod
    async def describe(self, select: str) -> SelectInfo: ...

    async def accepts(self, sql_type: SqlType, text: str) -> bool:
        """Whether the text can be converted to the type."""
        return True

    @abstractmethod
    async def plan(self, statement: Statement) -> list[str]: ...

    @abstractmethod
    async def end(self) -> None:
        """Stop what is still running, and leave the connection ready for its next use."""

    @abstractmethod
    async def close(self) -> None: ...


class Dialect(ABC):
    """Arguments called `column`, `text` and `folded` are SQL expressions."""

    name: ClassVar[DialectName]
    matches: ClassVar[Mapping[Match, str]]  # conditions, with {} for the folded text
    system: ClassVar[SystemSql]
    length = "length"  # the function that counts characters
    has_materialized = True  # whether WITH takes [NOT] MATERIALIZED

    @abstractmethod
    async def connect(self, address: Address) -> Session: ...

    @abstractmethod
    async def driver_connection(self, address: Address) -> Any:
        """Without a session around it, for SQLAlchemy's reflection."""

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
        """The parameters, beside `:text`, that `matches` and `may_start` use."""

    @abstractmethod
    def may_start(self, text: str) -> str:
        """Cheap, and false only where the text's fold cannot start with the typed text."""

    @abstractmethod
    def fits_loosely(self, text: str) -> str:
        """Its fold fits the regular expression `:loose`, whose first letter `may_start` is given."""

    def may_be_shown(self, folded_value: str) -> str:
        """True where the typed text goes on from the value as `value (title)` does.

        It lets an index on the value find such rows.
        """
        return "true"

    def key_ranges(self, sql_type: SqlType) -> KeyRanges | None:
        """For a type whose own index can find a value by the start of its text."""
        return None

    def sortable(self, column: str, sql_type: SqlType) -> str:
        """A number, text or bytes that Python orders as the database orders the column."""
        return column

    def sorts_row_by_row(self, sql_type: SqlType) -> bool:
        """Whether `sortable` gives a row the same result whichever rows are read with it."""
        return True

    def for_showing(self, select: str, info: SelectInfo) -> str:
        """The SELECT, with text in place of the cells that Python has no faithful type for."""
        return select

    def record(self, cells: Cells, info: SelectInfo) -> dict[str, Any]:
        """A row of `for_showing`."""
        return dict(zip(info.names, cells, strict=True))

    def in_utc(self, column: str) -> str:
        """For a type that `is_local`."""
        raise NotImplementedError

    def earliest_local(self, utc: str) -> str:
        """A local time below that of every instant after this one."""
        raise NotImplementedError

    def parameter(self, name: str, wanted: SqlType) -> str:
        """A placeholder whose text is converted to the wanted type."""
        return f":{name}"

    @abstractmethod
    def equals(self, column: str, sql_type: SqlType, name: str, text: str) -> str:
        """The column's text form is exactly the parameter of that name and text. An index can help."""

    @abstractmethod
    def members(self, name: str, wanted: SqlType | None) -> str:
        """A SELECT of the texts in a `list_parameter`, as that type. For None, as `text` gives."""

    def bindable(self, text: str | None) -> Any:
        """What a placeholder in the author's SQL is given for this text."""
        return text

    def with_number(self, comparison: Comparison, text: str) -> str | None:
        """Other SQL for it, if the database would not take this text for the number that it is."""
        return None

    def written_out(self, name: str, texts: Sequence[str]) -> dict[str, str] | None:
        """For texts that `parameter` and `members` would compare wrongly: by name, SQL for each."""
        return None

    def list_parameter(self, texts: Sequence[str]) -> Any:
        return json.dumps(texts, ensure_ascii=False)

    @abstractmethod
    def case_blind(self, text: str) -> str:
        """An expression that equals another such one where the two differ only in case."""

    def joined(self, columns: Sequence[str]) -> str:
        """The text forms with a space between them, leaving out NULL and empty ones."""
        if len(columns) < 2:
            return self.text(columns[0] if columns else "NULL")
        # Not concat_ws: PostgreSQL cannot index it, and SQLite has it only since 3.44.
        spaced = (f"coalesce(' ' || nullif({self.text(column)}, ''), '')" for column in columns)
        return self.text(f"substr({' || '.join(spaced)}, 2)")

    def concatenated(self, *texts: str) -> str:
        return f"({' || '.join(texts)})"

    def nulls_last(self, key: str, descending: bool = False) -> str:
        return f"{key} DESC NULLS LAST" if descending else f"{key} NULLS LAST"

    def index_key(self, column: str, sql_type: SqlType) -> str:
        return self.quote(column)

    @property
    @abstractmethod
    def writer(self) -> "sqlalchemy.Dialect":
        """Quotes names, and compiles with :name placeholders."""

    def quote(self, name: str) -> str:
        return self.writer.identifier_preparer.quote_identifier(name)

    def value_among(self, rows: str) -> str:
        """Whether the column `value` is one of those in `FROM rows`."""
        return self.among("value", f"SELECT value FROM {rows}")

    def among(self, text: str, select: str) -> str:
        return f"{text} IN ({select})"


def ascii_spellings(folded_character: str) -> str:
    """The ASCII characters that fold to this one. Of all others, any might."""
    if not folded_character.isascii():
        return ""
    return " -" if folded_character == " " else folded_character + folded_character.upper()
