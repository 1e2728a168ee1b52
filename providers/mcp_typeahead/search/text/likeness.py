"""How alike two words are, from 0 to 1."""

import re
from functools import lru_cache

from rapidfuzz.distance import OSA, LCSseq

SHORTEST_WORD_WITH_SLIP = 4
LONGEST_SHORT_FORM = 4
SHORT_FORM_LIKENESS = 0.7
_LEAST_LIKENESS = 0.4
_SOUNDS = str.maketrans("cqzyjwdbgfeu", "kksiivtpkvio", "h")  # often taken for each other
_DOUBLED = re.compile(r"(.)\1+")
_VOWELS = set("aeiouy")


@lru_cache(maxsize=16384)
def word_likeness(typed: str, stored: str) -> float:
    if typed == stored:
        return 1
    if typed[0].isdigit() or stored[0].isdigit():
        return 0
    shorter, longer = (typed, stored) if len(typed) < len(stored) else (stored, typed)
    share = len(shorter) / len(longer)
    best = spelling_likeness(typed, stored) if len(longer) >= SHORTEST_WORD_WITH_SLIP else 0
    if stored.startswith(typed):  # it is cut short
        best = max(best, 0.65 + 0.3 * share)
    elif typed.startswith(stored):  # the name has `Co` for `Company`
        best = max(best, 0.4 + 0.5 * share)
    elif is_short_form(shorter, longer):
        best = max(best, SHORT_FORM_LIKENESS)
    elif shorter is typed and _starts_with_a_slip(typed, stored):
        best = max(best, slipped_start_likeness(typed) + 0.1 * share)
    return best if best >= _LEAST_LIKENESS else 0


def slipped_start_likeness(typed: str) -> float:
    return 0.8 - 1 / len(typed)


def spelling_likeness(one: str, other: str) -> float:
    """By edits, by letters in common, and by sound. People seldom get the first sound wrong."""
    by_edits = OSA.normalized_similarity(one, other)
    if by_edits < 0.3:
        return 0
    in_common = 2 * LCSseq.similarity(one, other) / (len(one) + len(other))
    sound, other_sound = _sound(one), _sound(other)
    mean = (by_edits + in_common + 2 * OSA.normalized_similarity(sound, other_sound)) / 4
    likeness: float = (mean - (0.01 if sound[:1] == other_sound[:1] else 0.05)) ** 1.3
    if OSA.distance(one, other) > 1:
        return likeness
    is_swap = sorted(one) == sorted(other)  # the commonest slip
    return max(likeness, 1 - (0.7 if is_swap else 1.2) / max(len(one), len(other)))


@lru_cache(maxsize=16384)
def _sound(word: str) -> str:
    return _DOUBLED.sub(r"\1", word.translate(_SOUNDS))


def looks_short(word: str) -> bool:
    """Whether it could be a short form of any word."""
    return len(word) == LONGEST_SHORT_FORM or (
        len(word) < LONGEST_SHORT_FORM and _VOWELS.isdisjoint(word[1:])
    )


def is_short_form(short: str, long: str) -> bool:
    """As `st` for `saint`, and `dept` for `department`."""
    if not (2 <= len(short) <= LONGEST_SHORT_FORM and short[0] + short[-1] == long[0] + long[-1]):
        return False
    is_clipped = len(short) > 3 and long.startswith(short[:-1])
    has_its_letters = LCSseq.similarity(short, long) == len(short)
    return has_its_letters and (is_clipped or _VOWELS.isdisjoint(short[1:]))


def _starts_with_a_slip(typed: str, stored: str) -> bool:
    lengths = range(len(typed) - 1, len(typed) + 2) if len(typed) >= SHORTEST_WORD_WITH_SLIP else ()
    return any(OSA.distance(typed, stored[:length]) <= 1 for length in lengths)
