"""Which letters of a suggestion to highlight. It only has to look right; it decides no match."""

import unicodedata
from functools import lru_cache

from .fold import fold, shared_start
from .words import squeezed, words_of

_MOST_WORDS = 16


def marked(text: str, typed: str) -> list[str]:
    """The text in parts, of which every second is a match: `["São ", "Pa", "ulo"]` for `pa`."""
    if not (words := words_of(fold(typed))[:_MOST_WORDS]):
        return [text]
    letters, places, starts = _letters_of(text)
    whole = "".join(words)
    if (at := next((s for s in starts if letters.startswith(whole, s)), None)) is not None:
        spans = [(at, at + len(whole))]
    else:
        spans = []
        for word in sorted(words, key=len, reverse=True):
            if span := _span_of(word, letters, starts, spans):
                spans.append(span)
    cuts = [0]
    for first, end in sorted(spans):
        start = max(places[first], cuts[-1])
        cuts += [start, max(start, _past_its_marks(text, places[end - 1] + 1))]
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], len(text)], strict=True)]


def _span_of(
    word: str, letters: str, starts: list[int], taken: list[tuple[int, int]]
) -> tuple[int, int] | None:
    """At the start of a word; else anywhere; else the letters before a typo."""
    free = [start for start in starts if not any(first <= start < end for first, end in taken)]
    shared = {start: len(shared_start(word, letters[start : start + len(word)])) for start in free}
    best = max(shared, key=shared.__getitem__, default=0)
    length = shared.get(best, 0)
    if length < len(word) and (inside := letters.find(word)) >= 0:
        return inside, inside + len(word)
    has_typo = len(word) > 3 and length >= 2
    return (best, best + length) if length == len(word) or has_typo else None


def _letters_of(text: str) -> tuple[str, list[int], list[int]]:
    """The folded letters and digits, the place of each in the text, and which start a word."""
    letters, places, starts, previous = "", [], [], " "
    for place, character in enumerate(text):
        if folded := _folded(character):
            if not previous.isalnum() or (previous.islower() and character.isupper()):
                starts.append(len(letters))
            letters += folded
            places += [place] * len(folded)
        previous = previous if _is_mark(character) else character
    return letters, places, starts


@lru_cache(maxsize=4096)
def _folded(character: str) -> str:
    return squeezed(fold(character))


def _past_its_marks(text: str, end: int) -> int:
    while end < len(text) and _is_mark(text[end]):
        end += 1
    return end


def _is_mark(character: str) -> bool:
    return unicodedata.category(character).startswith("M")
