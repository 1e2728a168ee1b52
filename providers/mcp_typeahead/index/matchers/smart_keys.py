"""The keys of `match: smart`."""

import re
from collections.abc import Sequence
from itertools import pairwise
from os.path import commonprefix

from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.tiers import Matching
from mcp_typeahead.matching.words import spelled_out, squeezed, token

from ..dictionary_writer import DictionaryWriters
from ..layout import END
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

    def __init__(self, writers: DictionaryWriters, matching: Matching) -> None:
        super().__init__(writers, matching)
        self._words = {NAMES: writers.new(NAME_WORDS), ALIASES: writers.new(ALIAS_WORDS)}
        self._symbols = writers.new(SYMBOLS)
        self._word_counts = writers.new(WORD_COUNTS, by_prefix=False)
        self._shared_starts = writers.new(SHARED_STARTS)

    def add(self, number: int, value: str, title: str, aliases: Sequence[str]) -> None:
        super().add(number, value, title, aliases)
        words = [word for text in (title or value).split() for word in token(text).words]
        self._word_counts[str(len(words))].append(number)
        if len({word[0] for word in words}) < len(words):
            for pair in pairwise(sorted(words)):
                if shared := commonprefix(pair):  # noqa: RUF071 (these are no paths)
                    self._shared_starts[shared].append(number)

    def add_text(self, number: int, group: str, text: str, ending: str = "") -> None:
        folded, whole = fold(text), self._whole[group]
        if group == SHOWN:
            whole[f"{squeezed(folded)}{END}{folded}{END}"].append(number)
            return
        words, joined = self._words[group], ""
        for _, letters, keys in map(token, text.split()):
            joined += letters
            for key in keys:
                words[key].append(number)
        whole[f"{joined}{END}{folded}{END}{ending}"].append(number)
        if other := spelled_out(text):
            whole[f"{squeezed(fold(other))}{END}{folded}{END}"].append(number)
        for found in _MAY_BE_LEADING_SYMBOL.finditer(folded):
            if not squeezed(found[0]):
                self._symbols[folded[found.start() :][:SYMBOL_KEY_LENGTH]].append(number)
