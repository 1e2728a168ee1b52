"""Identifiers that are a text with letters dropped, as `LocId` is `Location ID`."""

from collections.abc import Sequence
from itertools import accumulate

from .scorer import SMALL_WORDS

_VOWELS = str.maketrans("", "", "aeiouy")
_LONGEST = 48
_COST_OF_A_STRAY_LETTER = 0.3
_COST_OF_A_SKIPPED_CONSONANT = 0.07
_COST_OF_ENDING_INSIDE_A_PART = 0.2


def first_places(word: str) -> set[int]:
    """Where its abbreviation may start: at its first letter, or at its first consonant."""
    return {0, (len(word) - len(word.lstrip("aeiou"))) % len(word)}


def abbreviation_score(typed: Sequence[str], name: Sequence[str]) -> float:
    """From 0 to 1, for the best way to cut the name into a piece for each typed word."""
    letters = "".join(name)
    if not 0 < len(letters) <= min(_LONGEST, sum(map(len, typed))):
        return 0
    part_ends = set(accumulate(map(len, name)))
    best = {0: 0.0}  # by the count of the name's letters that are used up
    for word in typed:
        for start, so_far in list(best.items()):
            for end, fit in _pieces(word, letters, start):
                is_inside = len(name) > 1 and end not in part_ends
                total = so_far + fit - is_inside * _COST_OF_ENDING_INSIDE_A_PART
                best[end] = max(best.get(end, total), total)
    total = max(fit - _COST_OF_A_STRAY_LETTER * (len(letters) - end) for end, fit in best.items())
    word_count = sum(word not in SMALL_WORDS for word in typed) or len(typed)
    by_chance = 0.2 / len(letters)  # nearly any text has the letters of a short name
    return min(1, total / word_count) - by_chance


def _pieces(word: str, letters: str, start: int) -> list[tuple[int, float]]:
    """Where each piece of the letters that could stand for the word ends, and how well it fits."""
    if word.isdigit():
        return [(start + len(word), 1)] if letters.startswith(word, start) else []
    pieces = []
    for first in first_places(word):
        if not letters.startswith(word[first], start):
            continue
        place, kept, cost = first, 0, 0.1 if first else 0.0
        for end in range(start, min(len(letters), start + len(word))):
            if (found := word.find(letters[end], place)) >= 0:
                skipped = word[place:found].translate(_VOWELS)
                cost += _COST_OF_A_SKIPPED_CONSONANT * len(skipped)
                place, kept = found + 1, kept + 1
            else:
                cost += _COST_OF_A_STRAY_LETTER
            fit = 0.1 + 0.12 * min(kept, 4) + 0.4 * (kept / len(word)) ** 0.5
            pieces.append((end + 1, (1 if kept == len(word) else fit) - cost))
    return pieces
