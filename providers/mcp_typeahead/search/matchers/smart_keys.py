"""The keys of `match: smart`."""

import re
from collections.abc import Sequence
from itertools import pairwise
from string import punctuation

from mcp_typeahead.search.storage.dictionary_writer import KeyWriters
from mcp_typeahead.search.storage.layout import END
from mcp_typeahead.search.text.fold import fold, shared_start
from mcp_typeahead.search.text.in_bulk import squeezed_each
from mcp_typeahead.search.text.tiers import Matching
from mcp_typeahead.search.text.words import spelled_out, squeezed

from .base import Keys, Texts

# For typed text without a letter or digit, such as `#`: the text from each symbol that leads a word.
SYMBOLS = "symbols"
SYMBOL_KEY_LENGTH = 16
SIGNS = "signs"  # the rows with each punctuation mark, as the + of C++
SHARED_STARTS = "shared starts"  # `s` for Sam Smith: the start that two of its words share

_SIGNS = frozenset(punctuation) - {"-"}  # which the fold takes for a space
_NOT_PLAIN = re.compile("[^A-Za-z0-9 ]")
_MAY_BE_LEADING_SYMBOL = re.compile("(?<![a-z0-9\x80-\U0010ffff])[^a-z0-9]")


def signs_in(text: str) -> list[str]:
    return list(_SIGNS.intersection(text))


class SmartKeys(Keys):
    """The key of a whole text starts with that text without spaces and punctuation."""

    def __init__(self, writers: KeyWriters, matching: Matching) -> None:
        super().__init__(writers, matching)
        self._symbols = writers.new(SYMBOLS)
        self._signs = writers.new(SIGNS, by_prefix=False)
        self._shared_starts = writers.new(SHARED_STARTS)

    @staticmethod
    def keys_of(folded: Sequence[str]) -> list[str]:
        return [f"{a}{END}{b}{END}" for a, b in zip(squeezed_each(folded), folded, strict=True)]

    def add_inner_keys(self, group: str, columns: Sequence[Texts]) -> None:
        for column in columns:
            odd = column.where(list(map(_NOT_PLAIN.search, column.texts)))
            for number, text, folded in zip(odd.numbers, odd.texts, odd.folded, strict=True):
                if other := spelled_out(text):
                    self._whole[group].add([f"{squeezed(fold(other))}{END}{folded}{END}"], [number])
                if _NOT_PLAIN.search(folded):
                    self._signs.add_several([signs_in(folded)], [number])
                    self._symbols.add_several([_from_leading_symbols(folded)], [number])

    def add_labels(self, numbers: Sequence[int], words: list[list[str]]) -> None:
        super().add_labels(numbers, words)
        shared = [
            [shared_start(a, b) for a, b in pairwise(sorted(each)) if a[0] == b[0]]
            if each[1:]
            else ()
            for each in words
        ]
        self._shared_starts.add_several(shared, numbers)


def _from_leading_symbols(folded: str) -> list[str]:
    symbols = (found for found in _MAY_BE_LEADING_SYMBOL.finditer(folded) if not squeezed(found[0]))
    return [folded[found.start() :][:SYMBOL_KEY_LENGTH] for found in symbols]
