"""`match: smart`: words in any order, with or without spaces, and with typos."""

from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import pairwise

from mcp_typeahead.index.storage.dictionary import union_of
from mcp_typeahead.index.storage.layout import END, NO_ROWS, RowSet
from mcp_typeahead.matching.fold import fold
from mcp_typeahead.matching.tiers import SHORTEST_TEXT_WITH_TYPO
from mcp_typeahead.matching.words import has_digit, spelled_out, squeezed, words_of

from .base import ALIASES, NAMES, Matcher
from .ranking import Ranking
from .smart_keys import (
    ALIAS_WORDS,
    NAME_WORDS,
    SHARED_STARTS,
    SYMBOL_KEY_LENGTH,
    SYMBOLS,
    WORD_COUNTS,
)
from .typos import equal_within_one_edit, starting_within_one_edit, with_one_more_letter

TYPOS_BELOW = 10  # values that match without
_WHOLE = "\0"  # after a word, it must be a whole key
_ALL_WORDS = (NAME_WORDS, ALIAS_WORDS)


class SmartMatcher(Matcher):
    async def search(self, typed: str, ranking: Ranking) -> None:
        text = typed.strip()
        folded = fold(text)
        ranking.add(self._starting_with(self._key_of(folded), NAMES, ALIASES))
        if not (words := words_of(folded)):
            ranking.add(self._dictionaries[SYMBOLS].starting_with(fold(typed)[:SYMBOL_KEY_LENGTH]))
            return
        await self._add_matches(words, ranking)
        if other := spelled_out(text):
            await self._add_matches(words_of(fold(other)), ranking)
        if len(ranking) < TYPOS_BELOW:
            await self._add_typos(words, ranking)
        if len(ranking) or not self._matching.typos:
            return
        if len(words) > 1 and any(map(_may_lack_a_letter, words)):  # as in `white lke`
            await self._add_typos(words, ranking, in_short_words=True)
        elif len(words) == 1 and self._forgives(words[0]):  # as in `newyrok`
            names = [self._dictionaries[NAMES]]
            ranking.add(await starting_within_one_edit(names, words[0], ranking))

    def key_starts(self, text: str) -> Iterator[str]:
        yield from super().key_starts(text)
        if letters := squeezed(fold(text)):
            yield letters + END

    def _key_of(self, folded: str) -> str:
        return squeezed(folded) + END + folded + END

    async def _add_matches(self, words: list[str], ranking: Ranking) -> None:
        letters = "".join(words)
        ranking.add(self._starting_with(letters + END, NAMES, ALIASES))
        starting = self._dictionaries[NAMES].starting_with(letters)
        [in_names] = await self._having_all(words, ranking, NAME_WORDS)
        if not ranking.is_full:
            ranking.add(starting & in_names)
        if ranking.needs_order(in_names):
            [whole] = await self._having_all(words, ranking, NAME_WORDS, ending=_WHOLE)
            self._add_likeliest(whole, words, ranking)
            self._add_likeliest(in_names, words, ranking)
        ranking.add(in_names)
        ranking.add(starting)  # `mars` also starts Mar Smith, but that is seldom meant
        if self._dictionaries[ALIASES]:
            [anywhere] = await self._having_all(words, ranking, *_ALL_WORDS)
            ranking.add(anywhere | self._dictionaries[ALIASES].starting_with(letters))

    def _add_likeliest(self, rows: RowSet, words: list[str], ranking: Ranking) -> None:
        """Names with no other words come first. Skips rows where one word matches two typed words."""
        for word, following in pairwise(sorted(set(words) if len(words) > 20 else words)):
            if rows and following.startswith(word):
                rows = rows & self._dictionaries[SHARED_STARTS].starting_with(word)
        if len(words) > 1 and ranking.needs_order(rows):
            ranking.add(rows & self._dictionaries[WORD_COUNTS].equal_to(str(len(words))))
        ranking.add(rows)

    async def _add_typos(
        self, words: list[str], ranking: Ranking, *, in_short_words: bool = False
    ) -> None:
        mistyped = partial(self._mistyped, ranking, in_short_words, "")
        by_typos = await self._having_all(words, ranking, *_ALL_WORDS, mistyped=mistyped)
        likeliest: list[RowSet] = []
        if ranking.needs_order(union_of(by_typos)):
            mistyped = partial(self._mistyped, ranking, in_short_words, _WHOLE)
            whole = union_of(
                await self._having_all(
                    words, ranking, *_ALL_WORDS, ending=_WHOLE, mistyped=mistyped
                )
            )
            likeliest = [whole & self._dictionaries[WORD_COUNTS].equal_to(str(len(words))), whole]
        for rows in by_typos[1:]:
            for likely in likeliest:
                ranking.add(rows & likely)
            ranking.add(rows)

    async def _having_all(
        self,
        words: list[str],
        ranking: Ranking,
        *dictionaries: str,
        ending: str = "",
        mistyped: Callable[[str], Awaitable[RowSet]] | None = None,
    ) -> list[RowSet]:
        """The allowed rows that have every word: those with no typo, then with one, and so on.

        Typed words that follow each other may also be one stored word, as in `o brien`.
        """
        # For each count of words from the left, their rows by the number of typos.
        reached: list[dict[int, RowSet]] = [{} for _ in range(len(words) + 1)]

        def extend(start: int, end: int, rows: RowSet, typos: int) -> None:
            before = reached[start].items() if start else [(0, None)]
            for earlier, so_far in before:
                if both := ranking.allowed_among(rows) if so_far is None else so_far & rows:
                    known = reached[end].get(earlier + typos, NO_ROWS)
                    reached[end][earlier + typos] = union_of([known, both])

        for start, word in enumerate(words):
            if start and not reached[start]:
                continue
            await ranking.pause()
            joined = word
            for end in range(start + 1, len(words) + 1):
                extend(start, end, self._starting_with(joined + ending, *dictionaries), 0)
                joined += "".join(words[end : end + 1])
                if end == len(words) or not self._has(joined, *dictionaries):
                    break
            if mistyped:
                extend(start, start + 1, await mistyped(word), 1)
                # A row stays only under its fewest typos, which bounds the number of sets.
                seen: RowSet = NO_ROWS
                for typos, rows in sorted(reached[start + 1].items()):
                    reached[start + 1][typos], seen = rows - seen, seen | rows
                reached[start + 1] = {n: rows for n, rows in reached[start + 1].items() if rows}
        return [reached[-1].get(n, NO_ROWS) for n in range(max(reached[-1], default=0) + 1)]

    async def _mistyped(
        self, ranking: Ranking, in_short_words: bool, ending: str, word: str
    ) -> RowSet:
        """The rows that have the word with one slip, or as two words: `yorknew`."""
        found = []
        if self._forgives(word):
            find = equal_within_one_edit if ending else starting_within_one_edit
            found.append(await find([self._dictionaries[n] for n in _ALL_WORDS], word, ranking))
        elif in_short_words and _may_lack_a_letter(word):
            found.append(with_one_more_letter([self._dictionaries[n] for n in _ALL_WORDS], word))
        for at in range(1, len(word) - 1 if len(word) >= SHORTEST_TEXT_WITH_TYPO else 0):
            first, second = word[:at], word[at:] + ending
            if not self._has(first, *_ALL_WORDS):
                break
            is_in_number = word[at - 1 : at + 1].isdigit()
            if not is_in_number and self._has(second, *_ALL_WORDS):
                rows = self._starting_with(first + _WHOLE, *_ALL_WORDS)
                found.append(rows and rows & self._starting_with(second, *_ALL_WORDS))
        return union_of(found)

    def _forgives(self, word: str) -> bool:
        return self._matching.forgives(word) and not has_digit(word)

    def _has(self, prefix: str, *names: str) -> bool:
        return any(self._dictionaries[name].has(prefix) for name in names)


def _may_lack_a_letter(word: str) -> bool:
    """Whether it is too short for a typo only because of that typo."""
    return len(word) == SHORTEST_TEXT_WITH_TYPO - 1 and not has_digit(word)
