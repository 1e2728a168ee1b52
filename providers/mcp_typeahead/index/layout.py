"""What an index holds.

`rows` has the source's rows, best first, so a row's number is its place in every answer.

A *part* is what one setting of the parents leaves. Within a part, a value goes by the number of
its best row, and `keys` leads from each of its folded texts to that number. A prefix is thus a
range of keys. Where a range is too long to read on each keystroke, `heads` has its answer ready.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from mcp_typeahead.completion.graph import Parent
from mcp_typeahead.completion.query import Parents
from mcp_typeahead.matching.tiers import Matching, Tier

VERSION = 1
# Every this many keys are compared, so a prefix without a head has under twice as many keys.
SAMPLE_STEP = 128
LONGEST_HEAD = 128
# A key for a later word is cut here, or a long text would be stored once for each of its words.
WORD_KEY_LENGTH = 48
# Keys and heads repeat a value up to this long, which saves the visit to its row.
LONGEST_REPEATED_VALUE = 64
SHORTEST_TRIGRAM_TEXT = 3
# Between the texts of one value in `substrings`. The fold leaves no hyphen, so none is ever typed.
TEXT_SEPARATOR = "-"
ROW_BITS = 32

SCHEMA = """
CREATE TABLE parts (name TEXT PRIMARY KEY, part INTEGER) WITHOUT ROWID;
CREATE TABLE keys (
    part INTEGER, key TEXT, kind INTEGER, id INTEGER, value TEXT, PRIMARY KEY (part, key, kind, id)
) WITHOUT ROWID;
CREATE TABLE heads (
    part INTEGER, prefix TEXT, total INTEGER, hits TEXT,
    following TEXT, starting BLOB, matching BLOB  -- for typos
);
CREATE UNIQUE INDEX heads_by_prefix ON heads (part, prefix);
"""
SUBSTRING_SCHEMA = """
CREATE VIRTUAL TABLE substrings USING fts5(
    names, aliases, content='', columnsize=0, tokenize='trigram case_sensitive 1'
);
CREATE TABLE grams (
    part INTEGER, gram TEXT, total INTEGER, in_names TEXT, in_aliases TEXT, PRIMARY KEY (part, gram)
) WITHOUT ROWID;
"""


class Kind(IntEnum):
    """What a key is the fold of. Up to ALIAS, that is a whole text."""

    VALUE = 0
    TITLE = 1
    ALIAS = 2
    NAME_WORD = 3
    ALIAS_WORD = 4


TIER_OF = {
    Kind.VALUE: Tier.NAME_PREFIX,
    Kind.TITLE: Tier.NAME_PREFIX,
    Kind.ALIAS: Tier.ALIAS,
    Kind.NAME_WORD: Tier.NAME_WORD,
    Kind.ALIAS_WORD: Tier.ALIAS,
}
IS_WHOLE_TEXT = f"kind <= {Kind.ALIAS}"
# No UTF-8 holds the byte FF, so this comes after all that start with the prefix.
PAST = "|| x'ff'"

# A tier, the number of a row, and its value if that is all there is to know of the row.
Hit = tuple[int, int, str | None]


class PrefixResult(NamedTuple):
    """A prefix's best hits, each value once and in order."""

    total: int
    tiers: list[int]
    numbers: list[int]
    values: list[str | None]

    def hits(self) -> list[Hit]:
        return list(zip(self.tiers, self.numbers, self.values, strict=True))


@dataclass(frozen=True)
class Layout:
    matching: Matching
    parents: tuple[Parent, ...] = ()
    alias_count: int = 0

    @property
    def alias_columns(self) -> list[str]:
        return [f"search_{number}" for number in range(self.alias_count)]

    @property
    def parent_columns(self) -> dict[str, str]:
        return {parent.name: f"parent_{number}" for number, parent in enumerate(self.parents)}

    @property
    def partitions(self) -> list[list[str]]:
        """The sets of parents that have parts: all that must be set, and any one more."""
        optional = [parent.name for parent in self.parents if parent.optional]
        return [
            [parent.name for parent in self.parents if not parent.optional or parent.name == extra]
            for extra in [None, *optional]
        ]

    @property
    def may_filter(self) -> bool:
        """Whether some request has no part, and must filter `rows` by its parents."""
        return len(self.partitions) > 2 or any(parent.claim for parent in self.parents)

    def part_name(self, parents: Parents) -> str | None:
        name, optional = "", 0
        for parent in self.parents:
            members = parents.get(parent.name, ())
            optional += bool(members) and parent.optional
            if len(members) > 1 or optional > 1:
                return None
            # With its length, no text can pass for the texts of two parents.
            name += f"{len(members[0])}:{members[0]}," if members else ","
        return name

    def part_name_sql(self, partition: Sequence[str]) -> str:
        pieces = (
            f"length({column}) || ':' || {column} || ','" if parent in partition else "','"
            for parent, column in self.parent_columns.items()
        )
        return " || ".join(pieces) or "''"
