"""Finds the stored words that are like a typed one.

Each word has a bit for each of its letters, and for each pair of neighbours. Comparing those bits
rules out nearly all words at once, and only the rest are compared letter by letter.
"""

import asyncio
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Self

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from mcp_typeahead.search.storage.dictionary import Dictionary
from mcp_typeahead.search.text.likeness import (
    LONGEST_SHORT_FORM,
    SHORT_FORM_LIKENESS,
    SHORTEST_WORD_WITH_SLIP,
    is_short_form,
    looks_short,
    slipped_start_likeness,
)

_DIGIT = re.compile("[0-9]")
_WITH_DIGIT = re.compile("\0[^\0-9]*[0-9][^\0]*")
_LETTERS_IN_A_PART = 20_000  # about a millisecond of work
Places = NDArray[np.intp]


class Vocabulary:
    def __init__(self, words: str) -> None:
        """Each word stands between two NULs."""
        self._text = words
        codes = np.frombuffer(words.encode("utf-32-le"), np.uint32)
        gaps = np.flatnonzero(codes == 0)
        self._low_bytes = codes.astype(np.uint8)
        self._starts = gaps[:-1] + 1
        self._lengths = (np.diff(gaps) - 1).astype(np.int16)
        self._ends = (codes[self._starts] << 8 ^ codes[gaps[1:] - 1]).astype(np.uint16)
        low, high = np.minimum(codes[:-1], codes[1:]), np.maximum(codes[:-1], codes[1:])
        self._pairs = _bits((low * 0x9E3779B1 + high) * 0x85EBCA6B >> 26, gaps)
        self._letters = _bits(codes[:-1] % 32, gaps).astype(np.uint32)

    @classmethod
    def of(cls, dictionary: Dictionary) -> Self:
        return cls._joined(list(map(cls, _words_in(dictionary))))

    @classmethod
    async def prepare(cls, dictionary: Dictionary) -> None:
        """Gives the dictionary its vocabulary, and lets keystrokes go on meanwhile."""
        parts = []
        for words in _words_in(dictionary):
            parts.append(cls(words))
            await asyncio.sleep(0)
            if dictionary.vocabulary:
                return  # a keystroke could not wait
        dictionary.vocabulary = cls._joined(parts)

    @classmethod
    def _joined(cls, parts: list[Self]) -> Self:
        whole = cls.__new__(cls)
        whole._text = "".join(part._text for part in parts)
        offsets = accumulate((len(part._text) for part in parts), initial=0)
        whole._starts = np.concatenate(
            [p._starts + n for p, n in zip(parts, offsets, strict=False)]
        )
        whole._low_bytes = np.concatenate([part._low_bytes for part in parts])
        whole._lengths = np.concatenate([part._lengths for part in parts])
        whole._ends = np.concatenate([part._ends for part in parts])
        whole._pairs = np.concatenate([part._pairs for part in parts])
        whole._letters = np.concatenate([part._letters for part in parts])
        return whole

    def like(self, typed: str, most_slips: int) -> Iterator[tuple[str, float]]:
        """Prefixes of keys, each with a rough likeness. A whole word ends in NUL."""
        own, size = Vocabulary(f"\0{typed}\0"), len(typed)
        for word in self._at(self._with_same_ends(own, looks_short(typed))):
            if is_short_form(word, typed) or is_short_form(typed, word):
                yield word + "\0", SHORT_FORM_LIKENESS
        if size < SHORTEST_WORD_WITH_SLIP - 1:
            return
        lacking_letters = np.bitwise_count(~self._letters & own._letters[0])
        places = np.flatnonzero(lacking_letters <= most_slips)
        lacking_pairs = np.bitwise_count(~self._pairs[places] & own._pairs[0])
        # A slip breaks two pairs. Where most pairs are broken, it is another word.
        whole = places[lacking_pairs <= min(2 * most_slips, max(2, size * 0.7))]
        whole = whole[abs(self._lengths[whole] - size) <= most_slips]
        whole = whole[self._letters_in_place(whole, own, most_slips) >= size - most_slips]
        for word, slips, _ in process.extract(
            typed, self._at(whole), scorer=OSA.distance, score_cutoff=most_slips, limit=None
        ):
            if (longer := max(size, len(word))) >= SHORTEST_WORD_WITH_SLIP:
                yield word + "\0", 1 - slips / longer
        if size >= SHORTEST_WORD_WITH_SLIP:
            # A word that is cut short lacks its last pair too.
            for start in self._starts_with_a_slip(places[lacking_pairs <= 3], own, typed):
                yield start, slipped_start_likeness(typed)

    def _with_same_ends(self, own: Self, may_be_short_form: bool) -> Places:
        """Where the shorter word is short enough for a short form, and the longer has its letters."""
        places = np.flatnonzero(self._ends == own._ends[0])
        letters, typed = self._letters[places], own._letters[0]
        may_be_long = (letters & typed == typed) & may_be_short_form
        may_be_short = (letters & typed == letters) & (self._lengths[places] <= LONGEST_SHORT_FORM)
        return places.compress(may_be_long | may_be_short)

    def _starts_with_a_slip(self, places: Places, own: Self, typed: str) -> set[str]:
        stem = typed[:-1]  # it covers every slip in the last letter
        words = set(self._at(self._with_an_early_slip(places, own), len(typed) + 1))
        starts = {word[:length] for word in words for length in range(len(stem), len(typed) + 2)}
        near = process.extract(typed, list(starts), scorer=OSA.distance, score_cutoff=1, limit=None)
        return {stem, *(start for start, _, _ in near)}

    def _with_an_early_slip(self, places: Places, own: Self) -> Places:
        """The words that start as the typed one does, but for one slip before its last letter."""
        typed = own._low_bytes[1:-1, None]
        offsets = np.arange(-1, len(typed) + 1)[:, None]
        around = self._low_bytes.take(self._starts[places] + offsets, mode="clip")
        earlier, same, later = around[:-2] == typed, around[1:-1] == typed, around[2:] == typed
        from_slip = offsets[1:-1] - same.argmin(0)
        replaced = same | (from_slip == 0)
        swapped = same | (from_slip == 0) & later | (from_slip == 1) & earlier
        left_out = (from_slip < 0) | later
        added = (from_slip <= 0) | earlier
        has_one_slip = replaced.all(0) | swapped.all(0) | left_out.all(0) | added.all(0)
        return places.compress(has_one_slip & ~same[:-1].all(0))

    def _letters_in_place(self, places: Places, own: Self, reach: int) -> NDArray[np.uint8]:
        """For each word, how many typed letters it has within that reach of their own place."""
        typed = own._low_bytes[1:-1]
        offsets = np.arange(-reach, len(typed) + reach)[:, None]
        around = self._low_bytes.take(self._starts[places] + offsets, mode="clip")
        found = np.zeros((len(typed), len(places)), bool)
        for shift in range(2 * reach + 1):
            found |= around[shift : shift + len(typed)] == typed[:, None]
        return np.asarray(found.sum(0, np.uint8))

    def _at(self, places: Places, longest: int | None = None) -> list[str]:
        starts, lengths = self._starts[places], self._lengths[places].clip(0, longest)
        spans = map(slice, starts.tolist(), (starts + lengths).tolist())
        return list(map(self._text.__getitem__, spans))


def _words_in(dictionary: Dictionary) -> Iterator[str]:
    """Those without a digit, in one or more parts, where each word stands between two NULs."""
    part = ""
    for piece in dictionary.joined_keys(":"):  # numbers sort before a colon
        part += _WITH_DIGIT.sub("", piece) if _DIGIT.search(piece) else piece
        if len(part) > _LETTERS_IN_A_PART:
            yield part + "\0"
            part = ""
    yield part + "\0"


def _bits(numbers: NDArray[np.uint32], gaps: Places) -> NDArray[np.uint64]:
    """For each word, the bits with the numbers from its gap to the next."""
    return np.bitwise_or.reduceat(np.uint64(1) << numbers.astype(np.uint64), gaps[:-1])
