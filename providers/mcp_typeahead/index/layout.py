"""What the builder and the reader of an index agree on."""

from dataclasses import dataclass

from pyroaring import AbstractBitMap, FrozenBitMap

from mcp_typeahead.matching.tiers import Matching

VERSION = 2

# A set of row numbers. Rows are numbered best first, so a set lists them in an answer's order.
RowSet = AbstractBitMap
NO_ROWS = FrozenBitMap()

# Ends the folded text within a key. The fold leaves no hyphen, so none is ever looked for.
END = "-"


@dataclass(frozen=True)
class Layout:
    matching: Matching
    parents: tuple[str, ...] = ()
    alias_count: int = 0
