"""`match: smart`: words in any order, with or without spaces."""

from itertools import pairwise

from mcp_typeahead.search.names import Reach
from mcp_typeahead.search.storage.dictionary import union_of
from mcp_typeahead.search.storage.layout import END, NO_ROWS, RowSet
from mcp_typeahead.search.text.fold import fold
from mcp_typeahead.search.text.words import spelled_out, squeezed, words_of

from .base import (
    ALIAS_WORDS,
    ALIASES,
    LATIN_NAMES,
    LATIN_WORDS,
    NAME_WORDS,
    NAMES,
    WORD_COUNTS,
    Matcher,
)
from .ranking import Ranking
from .smart_keys import SHARED_STARTS, SIGNS, SYMBOL_KEY_LENGTH, SYMBOLS, signs_in

_WHOLE = "\0"  # after a word, it must be a whole key
_SIGNS_OF_A_NAME = "+#"  # C++ is not C
_ALL_WORDS = (NAME_WORDS, ALIAS_WORDS)


class SmartMatcher(Matcher):
    async def search(self, typed: str, ranking: Ranking) -> None:
        text = typed.strip()
        folded = fold(text)
        ranking.add(self._starting_with(self._key_of(folded), NAMES, ALIASES))
        if not (words := words_of(folded)):
            ranking.add(self._dictionaries[SYMBOLS].starting_with(fold(typed)[:SYMBOL_KEY_LENGTH]))
            return
        for sign in filter(folded.__contains__, _SIGNS_OF_A_NAME):
            having_all = await self._having_all(words, ranking, NAME_WORDS)
            ranking.add(having_all & self._dictionaries[SIGNS].equal_to(sign))
        await self._add_matches(text, words, ranking)
        if other := spelled_out(text):
            await self._add_matches(other, words_of(fold(other)), ranking)

    def key_starts(self, text: str, reach: Reach) -> list[str]:
        if reach >= Reach.SPELLED and (letters := squeezed(fold(text))):
            return [letters + END]
        return super().key_starts(text, Reach.FOLDED)

    async def _add_matches(self, text: str, words: list[str], ranking: Ranking) -> None:
        letters = "".join(words)
        ranking.add(self._starting_with(letters + END, NAMES, ALIASES))
        if latin := self._dictionaries[LATIN_NAMES]:
            ranking.add(latin.starting_with(letters + END))
        starting = self._starting_with(letters, NAMES)
        in_names = await self._having_all(words, ranking, NAME_WORDS)
        if not ranking.is_full:
            ranking.add(self._marked_as_typed(text, words[-1], starting, in_names))
            ranking.add(starting & in_names)
        if ranking.needs_order(in_names):
            whole = await self._having_all(words, ranking, NAME_WORDS, ending=_WHOLE)
            self._add_likeliest(whole, words, ranking)
            self._add_likeliest(in_names, words, ranking)
        ranking.add(in_names)
        ranking.add(starting)  # `mars` also starts Mar Smith, but that is seldom meant
        if self._dictionaries[ALIASES]:
            anywhere = await self._having_all(words, ranking, *_ALL_WORDS)
            ranking.add(anywhere | self._dictionaries[ALIASES].starting_with(letters))
        if latin:
            ranking.add(latin.starting_with(letters))
            ranking.add(await self._having_all(words, ranking, *_ALL_WORDS, LATIN_WORDS))

    def _marked_as_typed(self, text: str, last: str, starting: RowSet, in_names: RowSet) -> RowSet:
        """Those that have the typed marks. A mark at the end also ends a word: `a_` is not `ab_`."""
        if not (signs := signs_in(text)):
            return NO_ROWS
        rows = starting & in_names
        for sign in signs:
            rows = rows & self._dictionaries[SIGNS].equal_to(sign)
        return rows & self._starting_with(last + _WHOLE, NAME_WORDS) if text[-1] in signs else rows

    def _add_likeliest(self, rows: RowSet, words: list[str], ranking: Ranking) -> None:
        """Names with no other words come first. Skips rows where one word matches two typed words."""
        for word, following in pairwise(sorted(set(words) if len(words) > 20 else words)):
            if rows and following.startswith(word):
                rows = rows & self._dictionaries[SHARED_STARTS].starting_with(word)
        if len(words) > 1 and ranking.needs_order(rows):
            ranking.add(rows & self._dictionaries[WORD_COUNTS].equal_to(str(len(words))))
        ranking.add(rows)

    async def _having_all(
        self, words: list[str], ranking: Ranking, *dictionaries: str, ending: str = ""
    ) -> RowSet:
        """The allowed rows that have every word. Neighbours may be one stored word: `o brien`."""
        # The rows, for each count of words from the left.
        reached: list[RowSet] = [NO_ROWS] * (len(words) + 1)
        for start, word in enumerate(words):
            if start and not reached[start]:
                continue
            await ranking.pause()
            joined = word
            for end in range(start + 1, len(words) + 1):
                rows = self._starting_with(joined + ending, *dictionaries)
                rows = rows & reached[start] if start else ranking.allowed_among(rows)
                reached[end] = union_of([reached[end], rows])
                joined += "".join(words[end : end + 1])
                if end == len(words) or not self._has(joined, *dictionaries):
                    break
        return reached[-1]
