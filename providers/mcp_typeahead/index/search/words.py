"""`match: words`. A text has a key for each later word: the text from there on."""

from mcp_typeahead.index.build.dictionary_writer import KeyWriters
from mcp_typeahead.index.storage.layout import RowSet
from mcp_typeahead.matching.tiers import Matching, later_word_starts

from .base import ALIASES, NAMES, Keys
from .prefix import PrefixMatcher
from .ranking import Ranking
from .substrings import Substrings, SubstringWriter

# Keys are cut here, or a long text would be stored once for each of its words. Longer typed text
# is looked for as a substring, which only the texts that are longer themselves can hold.
WORD_KEY_LENGTH = 48


class WordKeys(Keys):
    def __init__(self, writers: KeyWriters, matching: Matching) -> None:
        super().__init__(writers, matching)
        self._words = {group: writers.new(f"{group} words") for group in (NAMES, ALIASES)}
        self._substrings = {group: SubstringWriter(writers, group) for group in (NAMES, ALIASES)}

    def add_inner_keys(self, number: int, group: str, folded: str) -> None:
        words, starts = self._words[group], later_word_starts(folded)
        for start in starts:
            words[folded[start : start + WORD_KEY_LENGTH]].append(number)
        if len(folded) > WORD_KEY_LENGTH:
            self._substrings[group].add(number, folded, starts)


class WordsMatcher(PrefixMatcher):
    Keys = WordKeys

    async def _tiers(self, group: str, text: str, ranking: Ranking) -> list[RowSet]:
        [starting] = await super()._tiers(group, text, ranking)
        at_word = self._dictionaries[f"{group} words"].starting_with(text[:WORD_KEY_LENGTH])
        if len(text) > WORD_KEY_LENGTH and not ranking.allowed_among(at_word).issubset(starting):
            substrings = Substrings(self._dictionaries, group)
            at_word = await substrings.rows_with(text, ranking, at_word_start=True)
        return [starting, at_word]
