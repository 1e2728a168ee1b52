"""The keys of `match: smart`."""

import re
from itertools import pairwise

from mcp_typeahead.index.build.dictionary_writer import KeyWriters
from mcp_typeahead.index.storage.layout import END
from mcp_typeahead.matching.fold import fold, shared_start
from mcp_typeahead.matching.tiers import Matching
from mcp_typeahead.matching.words import keys_of_token, spelled_out, squeezed, words_of

from .base import ALIASES, NAMES, SHOWN, Keys

NAME_WORDS = "names words"
ALIAS_WORDS = "aliases words"
# For typed text without a letter or digit, such as `#`: the text from each symbol that leads a word.
SYMBOLS = "symbols"
SYMBOL_KEY_LENGTH = 16
# These two describe the title, else the value, and only refine the order.
WORD_COUNTS = "word counts"
SHARED_STARTS = "shared starts"  # `s` for Sam Smith: the start that two of its words share

_MAY_BE_LEADING_SYMBOL = re.compile("(?<![a-z0-9\x80-\U0010ffff])[^a-z0-9]")


class SmartKeys(Keys):
    """The key of a whole text starts with that text without spaces and punctuation."""

    def __init__(self, writers: KeyWriters, matching: Matching) -> None:
        super().__init__(writers, matching)
        self._tokens = {
            NAMES: writers.new(NAME_WORDS, expand=keys_of_token),
            ALIASES: writers.new(ALIAS_WORDS, expand=keys_of_token),
        }
        self._symbols = writers.new(SYMBOLS)
        self._word_counts = writers.new(WORD_COUNTS, by_prefix=False)
        self._shared_starts = writers.new(SHARED_STARTS)

    def add_text(self, number: int, group: str, text: str, folded: str, ending: str = "") -> None:
        words, whole = words_of(folded), self._whole[group]
        whole[f"{''.join(words)}{END}{folded}{END}{ending}"].append(number)
        if group == SHOWN:
            return
        tokens = self._tokens[group]
        for token in text.split():
            tokens[token].append(number)
        if other := spelled_out(text):
            whole[f"{squeezed(fold(other))}{END}{folded}{END}"].append(number)
        if " ".join(words) != folded:
            for found in _MAY_BE_LEADING_SYMBOL.finditer(folded):
                if not squeezed(found[0]):
                    start = found.start()
                    self._symbols[folded[start : start + SYMBOL_KEY_LENGTH]].append(number)

    def add_label(self, number: int, folded: str) -> None:
        words = words_of(folded)
        self._word_counts[str(len(words))].append(number)
        words.sort()
        for one, other in pairwise(words):
            if one[0] == other[0]:
                self._shared_starts[shared_start(one, other)].append(number)
