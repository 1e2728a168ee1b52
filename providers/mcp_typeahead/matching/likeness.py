"""How alike a refused text and a name are."""

import re
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq

from .fold import fold

_NEAR = 0.75
# So alike that a difference among the digits is a slip, as in a UUID.
_ALMOST_EQUAL = 0.92
# A name that is alike as a whole comes before one that only has such words.
_WEIGHT_OF_WORDS = 0.9
# These bound the work, since difflib takes quadratic time or worse.
_LONGEST_TEXT = 2048
_LONGEST_DIFFERENCE = 48
_MOST_TYPED_WORDS = 6
_MOST_NAME_WORDS = 16
_WORD = re.compile(r"\d+|[^\W\d_]+")


def letter_and_digit_runs(text: str) -> list[str]:
    """The folded runs of letters, and of digits."""
    return _WORD.findall(fold(text[:_LONGEST_TEXT]))


def likeness(typed: list[str], name: list[str]) -> float:
    """From 0, for the words of a name that is not near, to 1."""
    if not typed or not name:
        return 0
    if all(map(str.isdecimal, typed)):
        return float(list(map(_unpadded, typed)) == list(map(_unpadded, name)))
    as_a_whole = _ratio("".join(typed), "".join(name))
    if as_a_whole >= _ALMOST_EQUAL:
        return as_a_whole
    if _has_other_numbers(typed[:_MOST_NAME_WORDS], name[:_MOST_NAME_WORDS]):
        return 0
    return max(as_a_whole, _WEIGHT_OF_WORDS * _word_by_word(typed, name[:_MOST_NAME_WORDS]))


def _word_by_word(typed: list[str], name: list[str]) -> float:
    """In any order, and the name may have more."""
    found = sum(
        len(word) * max(_ratio(_unpadded(word), _unpadded(other)) for other in name)
        for word in typed[:_MOST_TYPED_WORDS]
    )
    share = found / sum(map(len, typed))
    return share if share >= _NEAR else 0


def _has_other_numbers(typed: list[str], name: list[str]) -> bool:
    """Else all ids of one pattern, such as INV-001042, would be near each other."""
    numbers = list(filter(str.isdecimal, name))
    return bool(numbers) and not all(
        any(_is_slip_of(word, number) for number in numbers) for word in typed if word.isdecimal()
    )


def _is_slip_of(typed: str, number: str) -> bool:
    """The same number, but for leading zeros, one wrong digit or two swapped ones."""
    if len(typed) != len(number):
        return _unpadded(typed) == _unpadded(number)
    wrong = [pair for pair in zip(typed, number, strict=True) if pair[0] != pair[1]]
    return len(wrong) < 2 or wrong[1:] == [wrong[0][::-1]]


def _unpadded(word: str) -> str:
    return word.lstrip("0") or "0"


def _ratio(one: str, other: str) -> float:
    """The share of characters that the two have in common, in order; 0 when that is not near."""
    half = (len(one) + len(other)) / 2
    if min(len(one), len(other)) < _NEAR * half:
        return 0
    shared = 0
    for _ in ("start", "end"):
        same = sum(takewhile(bool, map(eq, one, other)))
        shared, one, other = shared + same, one[same:][::-1], other[same:][::-1]
    one, other = one[:_LONGEST_DIFFERENCE], other[:_LONGEST_DIFFERENCE]
    if shared + sum(character in other for character in one) < _NEAR * half:
        return 0
    shared += sum(block.size for block in SequenceMatcher(None, one, other).get_matching_blocks())
    return shared / half if shared >= _NEAR * half else 0
