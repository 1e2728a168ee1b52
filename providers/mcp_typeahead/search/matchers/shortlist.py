"""The few rows that are worth scoring as close matches, found through the dictionaries alone.

Every count and cut is made among the allowed rows, so another tenant's rows change nothing.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain, islice
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from mcp_typeahead.search.storage.dictionary import Dictionaries, Dictionary, union_of
from mcp_typeahead.search.storage.layout import NO_ROWS, RowSet
from mcp_typeahead.search.storage.repeats import numbers_in
from mcp_typeahead.search.text.scorer import initials_of
from mcp_typeahead.search.text.styles import Style

from .base import (
    ALIAS_WORDS,
    INITIALS,
    LATIN_WORDS,
    NAME_WORDS,
    STYLES,
    WORD_COUNTS,
    rows_starting_with,
)
from .ranking import Ranking
from .vocabulary import Vocabulary
from .whole_names import WholeNames

_LENGTH, _QUICK_LENGTH = 30, 10
_MOST_BY_INITIALS = 10
_ROWS_TO_WEIGH_FOR_A_PLACE = 64
_MOST_COUNTED_WORDS = 6
_MOST_SLIPS = 4
_LEAST_SHARE_OF_A_STYLE = 0.3
_LONGEST_WORD_WITH_SLIPS = 40
_WORDS = (NAME_WORDS, ALIAS_WORDS, LATIN_WORDS)

Graded = list[tuple[float, RowSet]]  # sets of rows, each with a figure


class Shortlist:
    def __init__(
        self, dictionaries: Dictionaries, ranking: Ranking, allowed: RowSet, is_quick: bool
    ) -> None:
        """`is_quick` is for a large index: fewer rows are proposed."""
        self.is_quick = is_quick
        self._length = _QUICK_LENGTH if is_quick else _LENGTH
        self._dictionaries = dictionaries
        self._ranking = ranking
        self._allowed = allowed
        self._row_count = ranking.rough_count(allowed)
        layers = (layer for name in _WORDS for layer in dictionaries[name].layers)
        self._words = list(filter(None, layers))
        self.has_aliases = bool(dictionaries[ALIAS_WORDS])
        self._having = cache(self._rows_having)
        self.weight_of = cache(self._weight_of)

    def _weight_of(self, word: str) -> float:
        """Rare words count most. Short ones count less, and so do those that no row has."""
        count = self._ranking.rough_count(self._having(word))
        rarity = math.log(1 + self._row_count / (count or 1)) * (1 if count else 0.7)
        return rarity * min(1, 0.2 + 0.15 * len(word))

    def may_be_far_off(self, word: str) -> bool:
        """Among many words, a known one has too many neighbours, and is seldom several slips off."""
        return not (self.is_quick and (word.isdigit() or self._starting_with(word)))

    def is_in_style(self, style: Style) -> bool:
        count = self._dictionaries[STYLES].equal_to(style).intersection_cardinality(self._allowed)
        return count > 0 and count >= _LEAST_SHARE_OF_A_STYLE * len(self._allowed)

    async def rows_that_abbreviate(self, typed: list[str]) -> list[int]:
        found = await WholeNames(self._dictionaries, self._ranking).abbreviating(typed)
        ordered = (self._ranking.in_order(rows, self._length).tolist() for rows in found if rows)
        return list(islice(chain.from_iterable(ordered), self._length))

    def halves_of(self, word: str) -> Iterator[tuple[str, str]]:
        """For a word that no row has: a known word and a rest, or two starts of one row's words."""
        if not word.isalpha() or self._having(word):
            return
        for cut in range(3, min(len(word) - 2, 12)):
            first, second = word[:cut], word[cut:]
            if not (starting := self._starting_with(first)):
                break
            if self._having(first) or starting & self._starting_with(second):
                yield first, second

    async def rows_for(
        self, typed: list[str], needs_every_word: bool, is_wide: bool
    ) -> dict[int, float]:
        """Each with the share of the text that its words cover. `is_wide` forgives more slips."""
        alike: list[Graded] = []
        with_all: RowSet | None = None
        for word in typed:
            alike.append(self._rows_like(word, is_wide and self.may_be_far_off(word)))
            with_word = union_of(rows for _, rows in alike[-1])
            with_all = (
                self._ranking.new_among(with_word) if with_all is None else with_all & with_word
            )
            if needs_every_word and not with_all:
                break
            await self._ranking.pause()
        rows = self._candidates(alike, with_all or NO_ROWS, needs_every_word)
        shares = self._likeliest(rows, typed, alike) if rows else {}
        letters, initials = "".join(typed), self._dictionaries[INITIALS]
        by_initials = [initials.equal_to(letters)]
        if not needs_every_word:
            if len(letters) > 2:
                by_initials.append(initials.starting_with(letters))
                by_initials.append(initials.starting_with_any(c + letters for c in ascii_lowercase))
            by_initials += map(self._having, sorted(initials_of(typed)))
        for rows in filter(None, by_initials):
            for row in self._ranking.in_order(self._ranking.new_among(rows), _MOST_BY_INITIALS):
                shares.setdefault(int(row), 0)
        return shares

    def rows_with(self, terms: Iterable[str], is_one_enough: bool) -> list[int]:
        """The likeliest of those that have the terms as they stand, as a rule two or more."""
        known = [term for term in terms if self._having(term)]
        once, twice = BitMap(), BitMap()
        for rows in map(self._having, known):
            twice |= once & rows
            once |= rows
        if not (several := self._ranking.new_among(once if is_one_enough else twice)):
            return []
        alike: list[Graded] = [[(1, self._having(term))] for term in known]
        rows = self._candidates(alike, several, needs_every_word=True)
        return list(self._likeliest(rows, known, alike))

    def _candidates(self, alike: list[Graded], with_all: RowSet, needs_every_word: bool) -> RowSet:
        """Those that have every word come first, and then those with the rarest words."""
        most = self._length * _ROWS_TO_WEIGH_FOR_A_PLACE
        if needs_every_word and len(with_all) <= most:
            return with_all
        sets: Iterable[RowSet] = sorted((rows for each in alike for _, rows in each), key=len)
        if needs_every_word:
            sets = (rows & with_all for rows in sets)
        elif alike[1:]:
            sets = [with_all, *sets]
        found = BitMap()
        for rows in sets:
            if len(rows) > (room := most - len(found)):
                return found | BitMap(self._ranking.in_order(rows, room).tolist())
            found |= rows
        return found

    def _likeliest(self, rows: RowSet, typed: list[str], alike: list[Graded]) -> dict[int, float]:
        """Estimates each row's score, with the count of its words in place of the words."""
        numbers = numbers_in(rows)

        def figures(graded: Graded, otherwise: float) -> NDArray[np.float64]:
            found = np.full(len(numbers), otherwise, np.float64)
            for figure, having in reversed(graded):
                if both := having & rows:
                    found[numbers.searchsorted(numbers_in(both))] = figure
            return found

        likenesses = np.array([figures(each, 0) for each in alike])
        weights = np.array(list(map(self.weight_of, typed)))
        estimates = shares = weights @ likenesses / weights.sum()
        if len(rows) > self._length:
            counts = range(1, _MOST_COUNTED_WORDS + 1)
            by_count: Graded = [
                (n, self._dictionaries[WORD_COUNTS].equal_to(str(n))) for n in counts
            ]
            estimates = shares * np.minimum(1, likenesses.sum(0) / figures(by_count, counts.stop))
        places = numbers.searchsorted(self._ranking.in_order(rows))
        places = places[np.argsort(-estimates[places].round(6), kind="stable")]
        places = places[self._ranking.firsts_of_values(numbers[places])][: self._length]
        return dict(zip(numbers[places].tolist(), shares[places].tolist(), strict=True))

    def _rows_like(self, word: str, is_wide: bool) -> Graded:
        """By the likeness of one of their words, the highest first."""
        share = 0.5 if is_wide else 0.25
        most_slips = min(max(1, int(len(word) * share)), _MOST_SLIPS)
        sets = defaultdict[float, list[RowSet]](list)
        sets[1].append(self._having(word))
        sets[0.8].append(self._starting_with(word))
        may_have_slips = 1 < len(word) <= _LONGEST_WORD_WITH_SLIPS and not word.isdigit()
        for words in self._words if may_have_slips else ():
            for likeness, rows in _rows_with_slips(words, word, most_slips):
                sets[likeness].append(self._ranking.allowed_among(rows))
        return [(each, union_of(sets[each])) for each in sorted(sets, reverse=True)]

    def _rows_having(self, word: str) -> RowSet:
        return self._starting_with(word + "\0")

    def _starting_with(self, prefix: str) -> RowSet:
        rows = rows_starting_with(self._dictionaries, prefix, *_WORDS)
        return self._ranking.allowed_among(rows)


def _rows_with_slips(words: Dictionary, typed: str, most_slips: int) -> Graded:
    """Kept with the dictionary, since the next keystroke has the same earlier words."""
    graded: Graded | None = words.cache.get(key := (words.name, "like", typed, most_slips))
    if graded is None:
        words.vocabulary = words.vocabulary or Vocabulary.of(words)
        keys = defaultdict[float, list[str]](list)
        for prefix, likeness in words.vocabulary.like(typed, most_slips):
            keys[round(likeness * 20) / 20].append(prefix)
        graded = [(likeness, words.starting_with_any(keys[likeness])) for likeness in keys]
        words.cache.keep(key, graded, sum(1000 + rows.__sizeof__() for _, rows in graded))
    return graded
