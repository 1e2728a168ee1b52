"""What `init` knows about a table: its definition, a sample of its rows, and guesses."""

from dataclasses import dataclass, field
from enum import Enum, auto


class ColumnKind(Enum):
    TEXT = auto()
    NUMBER = auto()
    DATE = auto()
    BYTES = auto()
    LIST = auto()  # of texts, in a file
    OTHER = auto()


@dataclass(frozen=True)
class ForeignKey:
    table: "Table"
    columns: dict[str, str]  # theirs: ours
    is_guessed: bool = False  # from a column's name, so `via` cannot follow it


@dataclass(eq=False)
class Table:
    name: str  # as `table:` takes it
    bare_name: str
    schema: str
    columns: dict[str, ColumnKind] = field(default_factory=dict)  # those that our role can read
    primary_key: list[str] = field(default_factory=list)
    unique_keys: list[list[str]] = field(default_factory=list)
    foreign_keys: list[ForeignKey] = field(default_factory=list, repr=False)
    view_sql: str = ""
    dialect: str = ""  # of that SQL, as SQLAlchemy calls it
    is_secondary: bool = False  # a view, partition, shadow table or the like
    problem: str = ""  # why it cannot be read
    rows: int | None = None  # counted up to a limit; None until then
    sample: list[dict[str, str | None]] = field(default_factory=list, repr=False)
    private: list[str] = field(default_factory=list)  # columns that are never suggested
    personal: list[str] = field(default_factory=list)  # columns that name or locate a person
    is_read_whole: bool = False  # the sample has every row
    deleted: str | None = None  # the column that marks a row as deleted
    tenant: str | None = None  # the column that says whose a row is
    owner: ForeignKey | None = field(default=None, repr=False)  # or the way to a table with one
    claim: str | None = None  # the caller's claim that the tenant must equal
    has_row_security: bool = False  # policies hold for our role
    is_filtered_by_policy: bool = False  # and they read a setting that a claim fills

    @property
    def is_per_caller(self) -> bool:
        return bool(self.claim or self.owner or self.is_filtered_by_policy)

    def columns_of(self, *kinds: ColumnKind) -> list[str]:
        return [name for name, kind in self.columns.items() if kind in kinds]

    @property
    def referring_columns(self) -> set[str]:
        return {column for key in self.foreign_keys for column in key.columns.values()}

    def sampled(self, column: str) -> list[str]:
        return [text for row in self.sample if (text := row.get(column))]

    def has_one_key_with(self, other: "Table") -> bool:
        """Whether `via` can join the two."""
        keys = [key for key in self.foreign_keys if key.table is other]
        keys += [key for key in other.foreign_keys if key.table is self]
        return sum(not key.is_guessed for key in keys) == 1


def table_name(schema: str | None, bare_name: str) -> str:
    """As `table:` takes it."""
    parts = filter(None, [schema, bare_name])
    return ".".join('"' + p.replace('"', '""') + '"' if set(p) & set('."') else p for p in parts)
