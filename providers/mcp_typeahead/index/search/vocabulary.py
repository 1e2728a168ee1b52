"""Finds the stored words that are like a typed one.

Each word has a bit for each pair of neighbouring letters in it. Comparing those bits rules out
nearly all words in one pass, and only the rest is compared letter by letter.
"""

import re

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import LCSseq

from mcp_typeahead.index.storage.dictionary import Dictionary
from mcp_typeahead.matching.likeness import (
    LONGEST_SHORT_FORM,
    SHORTEST_WORD_WITH_SLIP,
    word_likeness,
)

_WITH_DIGIT = re.compile("\0[^\0-9]*[0-9][^\0]*")


class Vocabulary:
    def __init__(self, words: str) -> None:
        """Each word stands between two NULs."""
        self._text = words
        codes = np.frombuffer(words.encode("utf-32-le"), np.uint32)
        gaps = np.flatnonzero(codes == 0)
        self._starts = gaps[:-1] + 1
        self._lengths = (np.diff(gaps) - 1).astype(np.int16)
        self._ends = codes[self._starts] << 16 ^ codes[gaps[1:] - 1]
        low, high = np.minimum(codes[:-1], codes[1:]), np.maximum(codes[:-1], codes[1:])
        self._pairs = _bits((low * 0x9E3779B1 + high) * 0x85EBCA6B >> 26, gaps)
        self._letters = _bits(codes[:-1] % 64, gaps)

    @classmethod
    def of(cls, dictionary: Dictionary) -> "Vocabulary":
        words = "\0".join(["", *dictionary.keys_from(":"), ""])  # numbers sort before a colon
        return cls(_WITH_DIGIT.sub("", words))

    def like(self, typed: str, most_slips: int) -> dict[str, float]:
        """Words with up to so many slips, those that start with one slip, and short and long forms."""
        own, size = Vocabulary(f"\0{typed}\0"), len(typed)
        places = np.flatnonzero(self._ends == own._ends[0])
        shared = self._letters[places] & own._letters[0]
        is_long_form = (shared == own._letters[0]) & (size <= LONGEST_SHORT_FORM)
        is_short_form = (shared == self._letters[places]) & (
            self._lengths[places] <= LONGEST_SHORT_FORM
        )
        found = self._at(places[is_long_form | is_short_form], None)
        if size >= SHORTEST_WORD_WITH_SLIP - 1:
            # A slip breaks at most two pairs, and a word that is cut short lacks its last pair too.
            lacking = np.bitwise_count(~self._pairs & own._pairs[0])
            places = np.flatnonzero(lacking <= min(2 * most_slips + 1, max(2, size * 0.7)))
            places = places[
                np.bitwise_count(~self._letters[places] & own._letters[0]) <= most_slips
            ]
            longer_by = self._lengths[places] - size
            may_start = (lacking[places] <= 3) & (size >= SHORTEST_WORD_WITH_SLIP)
            places = places[(abs(longer_by) <= most_slips) | (may_start & (longer_by > 0))]
            starts = self._at(places, size + most_slips)
            hits = process.extract(
                typed, starts, scorer=LCSseq.similarity, score_cutoff=size - most_slips, limit=None
            )
            found += self._at(places[[at for _, _, at in hits]], None)
        others = (word for word in found if not word.startswith(typed))
        return {word: likeness for word in others if (likeness := word_likeness(typed, word))}

    def _at(self, places: NDArray[np.intp], longest: int | None) -> list[str]:
        starts, lengths = self._starts[places], self._lengths[places].clip(0, longest)
        spans = map(slice, starts.tolist(), (starts + lengths).tolist())
        return list(map(self._text.__getitem__, spans))


def _bits(numbers: NDArray[np.uint32], gaps: NDArray[np.intp]) -> NDArray[np.uint64]:
    """For each word, the bits with the numbers from its gap to the next."""
    return np.bitwise_or.reduceat(np.uint64(1) << numbers.astype(np.uint64), gaps[:-1])
