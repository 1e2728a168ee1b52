"""The keys of `match: smart`."""

import re
from itertools import pairwise

from mcp_typeahead.index.build.dictionary_writer import KeyWriters
from mcp_typeahead.index.storage.layout import END
from mcp_typeahead.matching.fold import fold, shared_start
from mcp_typeahead.matching.tiers import Matching
from mcp_typeahead.matching.words import spelled_out, squeezed

from .base import Keys

# For typed text without a letter or digit, such as `#`: the text from each symbol that leads a word.
SYMBOLS = "symbols"
SYMBOL_KEY_LENGTH = 16
SIGNS = "signs"  # the rows with a + or a #, as in C++
SHARED_STARTS = "shared starts"  # `s` for Sam Smith: the start that two of its words share

_MAY_BE_LEADING_SYMBOL = re.compile("(?<![a-z0-9\x80-\U0010ffff])[^a-z0-9]")


def signs_in(text: str) -> list[str]:
    return [sign for sign in "+#" if sign in text]


class SmartKeys(Keys):
    """The key of a whole text starts with that text without spaces and punctuation."""

    def __init__(self, writers: KeyWriters, matching: Matching) -> None:
        super().__init__(writers, matching)
        self._symbols = writers.new(SYMBOLS)
        self._signs = writers.new(SIGNS, by_prefix=False)
        self._shared_starts = writers.new(SHARED_STARTS)

    @staticmethod
    def key_of(folded: str) -> str:
        return squeezed(folded) + END + folded + END

    def add_inner_keys(self, number: int, group: str, text: str, folded: str) -> None:
        if other := spelled_out(text):
            self._whole[group][f"{squeezed(fold(other))}{END}{folded}{END}"].append(number)
        if not (folded.isascii() and folded.replace(" ", "").isalnum()):
            for sign in signs_in(folded):
                self._signs[sign].append(number)
            for found in _MAY_BE_LEADING_SYMBOL.finditer(folded):
                if not squeezed(found[0]):
                    start = found.start()
                    self._symbols[folded[start : start + SYMBOL_KEY_LENGTH]].append(number)

    def add_label(self, number: int, words: list[str]) -> None:
        super().add_label(number, words)
        words.sort()
        for one, other in pairwise(words):
            if one[0] == other[0]:
                self._shared_starts[shared_start(one, other)].append(number)
