"""`match: contains`."""

from mcp_typeahead.index.build.dictionary_writer import KeyWriters
from mcp_typeahead.index.storage.layout import RowSet
from mcp_typeahead.matching.tiers import Matching

from .base import ALIASES, NAMES
from .ranking import Ranking
from .substrings import GRAM_LENGTH, Substrings
from .words import WORD_KEY_LENGTH, WordKeys, WordsMatcher


class ContainsKeys(WordKeys):
    def __init__(self, writers: KeyWriters, matching: Matching) -> None:
        super().__init__(writers, matching)
        self._grams = {group: writers.new(f"{group} grams") for group in (NAMES, ALIASES)}

    def add_inner_keys(self, number: int, group: str, folded: str) -> None:
        super().add_inner_keys(number, group, folded)
        if len(folded) <= WORD_KEY_LENGTH:  # the longer ones have just been added
            self._substrings[group].add(number, folded)
        grams = self._grams[group]
        for at in range(len(folded)):
            grams[folded[at : at + GRAM_LENGTH]].append(number)


class ContainsMatcher(WordsMatcher):
    Keys = ContainsKeys

    async def _tiers(self, group: str, text: str, ranking: Ranking) -> list[RowSet]:
        tiers = await super()._tiers(group, text, ranking)
        grams = self._dictionaries[f"{group} grams"]
        inside = grams.starting_with(text[:GRAM_LENGTH])
        if len(text) > GRAM_LENGTH and not ranking.allowed_among(inside).issubset(tiers[0]):
            inside = await Substrings(self._dictionaries, group).rows_with(text, ranking)
        return [*tiers, inside]
