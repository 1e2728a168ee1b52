"""`match: prefix`, `words` and `contains`, which look for the typed text as it stands."""

from collections.abc import Sequence

from mcp_typeahead.search.storage.dictionary import union_of
from mcp_typeahead.search.storage.dictionary_writer import KeyWriters
from mcp_typeahead.search.storage.layout import RowSet
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.tiers import Match, Matching, later_word_starts

from .base import ALIASES, NAMES, Keys, Matcher, Texts
from .ranking import Ranking
from .substrings import GRAM_LENGTH, SubstringWriter, rows_containing

# Keys are cut here, or a long text would be stored once for each of its words. Longer typed text
# is looked for as a substring, which only the texts that are longer themselves can hold.
WORD_KEY_LENGTH = 48


class InnerKeys(Keys):
    """A key for each later word: the text from there on. Under `contains`, also every gram."""

    def __init__(self, writers: KeyWriters, matching: Matching) -> None:
        super().__init__(writers, matching)
        self._is_contains = matching.mode is Match.CONTAINS
        self._words = {group: writers.new(f"{group} tails") for group in (NAMES, ALIASES)}
        self._grams = {group: writers.new(f"{group} grams") for group in (NAMES, ALIASES)}
        self._substrings = {group: SubstringWriter(writers, group) for group in (NAMES, ALIASES)}

    def add_inner_keys(self, group: str, columns: Sequence[Texts]) -> None:
        texts = (pair for each in columns for pair in zip(each.numbers, each.folded, strict=True))
        for number, folded in sorted(texts):  # positions must rise with the rows
            starts = later_word_starts(folded)
            tails = [folded[start : start + WORD_KEY_LENGTH] for start in starts]
            self._words[group].add(tails, [number] * len(tails))
            if len(folded) > WORD_KEY_LENGTH:
                self._substrings[group].add(number, folded, starts)
            elif self._is_contains:
                self._substrings[group].add(number, folded)
            if self._is_contains:
                grams = [folded[at : at + GRAM_LENGTH] for at in range(len(folded))]
                self._grams[group].add(grams, [number] * len(grams))


class LiteralMatcher(Matcher):
    async def search(self, typed: str, ranking: Ranking) -> None:
        text = fold(typed)
        ranking.add(self._starting_with(self._key_of(text), NAMES, ALIASES))
        for rows in await self._tiers(NAMES, text, ranking):
            ranking.add(rows)
        if self._dictionaries[ALIASES]:
            ranking.add(union_of(await self._tiers(ALIASES, text, ranking)))

    async def _tiers(self, group: str, text: str, ranking: Ranking) -> list[RowSet]:
        """The rows that start with the text, that have a word that does, and that hold it."""
        starting = self._starting_with(text, group)

        async def inside(kind: str, key_length: int) -> RowSet:
            rows = self._dictionaries[f"{group} {kind}"].starting_with(text[:key_length])
            if len(text) <= key_length or ranking.allowed_among(rows).issubset(starting):
                return rows
            return await rows_containing(self._dictionaries, group, text, ranking, kind == "tails")

        tiers = [starting]
        if self._matching.mode is not Match.PREFIX:
            tiers.append(await inside("tails", WORD_KEY_LENGTH))
        if self._matching.mode is Match.CONTAINS:
            tiers.append(await inside("grams", GRAM_LENGTH))
        return tiers
