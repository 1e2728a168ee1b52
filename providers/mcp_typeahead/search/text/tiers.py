"""The ways in which folded text can match, and which of them comes first."""

import re
from dataclasses import dataclass
from enum import IntEnum, StrEnum

from mcp_typeahead.search.names import Reach

# A word starts after this. Regular expressions and SQLite's GLOB read it alike.
WORD_BREAK = "[^a-z0-9\x80-\U0010ffff]"
_WORD_BREAK = re.compile(WORD_BREAK)


class Match(StrEnum):
    PREFIX = "prefix"
    WORDS = "words"
    CONTAINS = "contains"
    SMART = "smart"


class Tier(IntEnum):
    """Best first. Names are values and titles; aliases are also `search` texts."""

    EQUAL = 0
    NAME_PREFIX = 1
    NAME_WORD = 2
    NAME_SUBSTRING = 3
    ALIAS = 4


@dataclass(frozen=True)
class Matching:
    mode: Match = Match.PREFIX
    typos: bool = False  # close matches are suggested too
    show_title: bool = False
    by_title: bool = False  # ties in rank are broken by title, not by value

    @property
    def is_smart(self) -> bool:
        return self.mode is Match.SMART

    @property
    def needs_index(self) -> bool:
        """Whether an index finds more than SQL can."""
        return self.is_smart or self.typos

    @property
    def widest_reach(self) -> Reach:
        return Reach.LOOSE if self.is_smart else Reach.FOLDED


def later_word_starts(folded: str) -> list[int]:
    return [found.end() for found in _WORD_BREAK.finditer(folded, 0, len(folded) - 1)]
