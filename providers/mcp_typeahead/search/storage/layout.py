"""What the builder and the reader of an index agree on."""

from dataclasses import dataclass

from pyroaring import AbstractBitMap, FrozenBitMap

from mcp_typeahead.search.text.tiers import Matching

VERSION = 7

# A set of row numbers. Rows are numbered best first, so a set lists them in an answer's order.
RowSet = AbstractBitMap
NO_ROWS = FrozenBitMap()

# Ends the folded text within a key. The fold leaves no hyphen, so none is ever looked for.
END = "-"
# The dictionary of each row's key, followed by a digest of the row.
KEYS = "keys"


@dataclass(frozen=True)
class Layout:
    matching: Matching
    parents: tuple[str, ...] = ()
    alias_count: int = 0
    searched_count: int = 0  # the aliases, and then the `search` texts
    has_keys: bool = False  # with `changed`: a row is found by its key, and its rank is kept
    separator: str | None = None  # with `levels`
