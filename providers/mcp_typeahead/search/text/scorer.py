"""How close a name is to a typed text, from 0 to 1. It ranks close matches, and never resolves."""

import re
from collections.abc import Callable, Sequence
from operator import mul

from .fold import fold
from .latin import latin_spelling
from .likeness import spelling_likeness, word_likeness
from .words import is_opaque_id, without_camel_case, words_of

MOST_WORDS = 24  # bounds the work on long texts
_MOST_CHARACTERS = 400
SMALL_WORDS = {
    "a",
    "an",
    "and",
    "at",
    "de",
    "for",
    "in",
    "of",
    "on",
    "or",
    "s",
    "the",
    "to",
    "with",
}
_NUMBER_OR_LETTERS = re.compile("0*([0-9]+)|([^0-9 ]+)")
_UNKNOWN_WORD = "\1" * 8


def terms_of(text: str) -> list[str]:
    """Its words, with letters and numbers apart: `INV-0042b` has `inv`, `42` and `b`."""
    folded = fold(text)
    if folded.replace(" ", "").isalpha():
        return words_of(folded)[:MOST_WORDS]
    tokens = text.split()[:MOST_WORDS]
    words = words_of(fold(" ".join(token for token in tokens if not is_opaque_id(token))))
    return list(map("".join, _NUMBER_OR_LETTERS.findall(" ".join(words))))[:MOST_WORDS]


def readings_of(name: str) -> list[list[str]]:
    """Its terms as it stands, in Latin letters, and with a new word at each inner capital."""
    name = name[:_MOST_CHARACTERS]
    spellings = list(filter(None, [name, latin_spelling(name)]))
    return list(map(terms_of, dict.fromkeys([*spellings, *map(without_camel_case, spellings)])))


def initials_of(words: Sequence[str]) -> set[str]:
    """With and without words such as `of`. A number stays whole."""
    if len(words) < 2:
        return set()
    starts = [word if word.isdigit() else word[0] for word in words]
    if SMALL_WORDS.isdisjoint(words):
        return {"".join(starts)}
    large = [start for start, word in zip(starts, words, strict=True) if word not in SMALL_WORDS]
    return {"".join(starts), "".join(large if large[1:] else starts)}


class Scorer:
    def __init__(self, typed: Sequence[str], weight_of: Callable[[str], float]) -> None:
        """`typed` and the names are terms. A rare term has a high weight."""
        self._typed = typed
        self._letters = "".join(typed)
        self._triples = _triples_in(self._letters)
        self._numbers = set(filter(str.isdigit, typed))
        self._word_places = [at for at, term in enumerate(typed) if not term.isdigit()]
        self._weight_of = weight_of
        self._weights = list(map(weight_of, typed))

    def score(self, name: Sequence[str], *, needs_every_word: bool) -> float:
        if not name:
            return 0
        letters = "".join(name)
        of_text, of_name = self._likenesses(name, letters)
        if self.has_other_number(name, all(of_text[at] for at in self._word_places)):
            return 0
        scores = [self._by_initials(name, needs_every_word)]
        if all(of_text) if needs_every_word else any(of_text):
            scores.append(self._by_words(name, letters, of_text, of_name))
        if len(name) + len(self._typed) > 2 and not (self._numbers or needs_every_word):
            scores.append(0.97 * spelling_likeness(self._letters, letters))  # whatever the spaces
            scores.append(0.6 if len(letters) > 2 and letters in initials_of(self._typed) else 0)
        return max(scores)

    def has_other_number(self, name: Sequence[str], has_the_words: bool = True) -> bool:
        """Or all ids of one pattern, such as INV-001042, would be near each other.

        Two long texts that differ in their words too may name one thing, each with its own code.
        """
        if not self._numbers:
            return False
        theirs = set(filter(str.isdigit, name))
        if not self._word_places:
            return not self._numbers <= theirs
        lacks_one = any(not any(n.startswith(own) for n in theirs) for own in self._numbers)
        is_about_the_number = has_the_words or len(self._word_places) <= 3
        return lacks_one and bool(theirs - self._numbers) and is_about_the_number

    def _likenesses(self, name: Sequence[str], letters: str) -> tuple[list[float], list[float]]:
        """Pairs off the most alike words. Returns how well each word of each side is covered."""
        of_text, of_name = _inside(self._typed, letters), _inside(name, self._letters)
        pairs = [
            (-likeness, typed_at, stored_at)
            for typed_at, typed in enumerate(self._typed)
            for stored_at, stored in enumerate(name)
            if (likeness := word_likeness(typed, stored))
        ]
        paired: dict[int, int] = {}
        for negated, typed_at, stored_at in sorted(pairs):
            if typed_at not in paired and stored_at not in paired.values():
                paired[typed_at] = stored_at
                of_text[typed_at] = max(of_text[typed_at], -negated)
                of_name[stored_at] = max(of_name[stored_at], -negated)
        return of_text, of_name

    def _by_words(
        self, name: Sequence[str], letters: str, of_text: list[float], of_name: list[float]
    ) -> float:
        """A name is close if it covers much of the text, and the text covers much of it."""
        shared, weights = sorted(map(mul, self._weights, of_text)), list(map(self._weight_of, name))
        text_share = sum(shared) / sum(self._weights)
        name_share = sum(map(mul, weights, of_name)) / sum(weights)
        score = text_share**0.52 * name_share**0.33
        # Each further word in common makes chance less likely.
        score **= 1 - min(0.5, 0.43 * sum(shared[:-1]) / self._weight_of(_UNKNOWN_WORD))
        if len(name) + len(self._typed) > 2:  # among several words, one may be alike by chance
            score *= max(of_text) ** 0.45
        # Letters that lie side by side in both tell `CLI-8C` from `CLI-8B`.
        side_by_side = len(self._triples & _triples_in(letters)) / len(self._triples)
        return float(score * (0.8 + 0.2 * side_by_side))

    def _by_initials(self, name: Sequence[str], only_whole: bool) -> float:
        initials = initials_of(name)
        if self._letters in initials:
            return 0.9
        if only_whole or len(self._letters) < 3:
            return 0
        # `HUD` leaves out the first word of Department of Housing and Urban Development.
        places = [each.find(self._letters) for each in initials]
        return 0.55 if 0 in places else 0.5 if 1 in places else 0


def _inside(words: Sequence[str], letters: str) -> list[float]:
    """Spaces may lie elsewhere, as in `vision mount` and `VisionMount`."""
    return [0.7 if len(w) > 3 and w in letters and not w.isdigit() else 0 for w in words]


def _triples_in(letters: str) -> set[str]:
    padded = f" {letters} "
    return {padded[at : at + 3] for at in range(len(letters))}
