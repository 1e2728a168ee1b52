"""The ways in which people retype a name. Each gives None for a name that it cannot apply to."""

import re
import unicodedata
from functools import partial

_KEYBOARD = ["qwertyuiop", "asdfghjkl", "zxcvbnm"]
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"})
_LONG_WORD = re.compile(r"\b[^\W\d_]{4,}\b")


def plain(name):
    """Lower case without accents. It is not our fold, so that it favours nobody."""
    letters = unicodedata.normalize("NFD", name.lower())
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))


def _of_words(retype, least=2):
    def way(name, chance):
        words = plain(name).split()
        if sum(any(map(str.isalnum, word)) for word in words) < least:
            return None
        return " ".join(retype(words, chance))

    return way


def _if_changed(retype):
    def way(name, chance):
        text = retype(name)
        return text if text != plain(name) else None

    return way


def _leave_out(words, chance):
    at = chance.randrange(len(words))
    return words[:at] + words[at + 1 :]


def _join(words, chance):
    at = chance.randrange(len(words) - 1)
    return [*words[:at], words[at] + words[at + 1], *words[at + 2 :]]


def _stray_space(name, chance):
    text = plain(name)
    at = chance.choice([0, len(text), *(gap.start() for gap in re.finditer(" ", text))])
    return f"{text[:at]} {text[at:]}"


def _split(name, chance):
    text = plain(name)
    if not (words := list(re.finditer(r"[^\W\d_]{6,}", text))):
        return None
    word = chance.choice(words)
    at = chance.randrange(word.start() + 3, word.end() - 2)
    return f"{text[:at]} {text[at:]}"


def _neighbour(letter):
    row = next((row for row in _KEYBOARD if letter in row), None)
    return row[row.index(letter) - 1 if letter != row[0] else 1] if row else "e"


SLIPS = {
    "swapped letters": lambda w, at: w[:at] + w[at + 1 : at + 2] + w[at] + w[at + 2 :],
    "wrong letter": lambda w, at: w[:at] + _neighbour(w[at]) + w[at + 1 :],
    "missing letter": lambda w, at: w[:at] + w[at + 1 :],
    "doubled letter": lambda w, at: w[:at] + w[at] + w[at:],
}


def _slip(slip, which, name, chance):
    """In the first (0) or last (-1) word of four letters or more, at any of its letters."""
    text = plain(name)
    words = list(_LONG_WORD.finditer(text))
    if len(words) < (2 if which else 1):
        return None
    word = words[which]
    slipped = {slip(word[0], at) for at in range(len(word[0]))} - {word[0]}
    if not slipped:
        return None
    return text[: word.start()] + chance.choice(sorted(slipped)) + text[word.end() :]


def with_a_slip(name, chance):
    slip = chance.choice(list(SLIPS.values()))
    return _slip(slip, chance.choice([0, -1]), name, chance) or _slip(slip, 0, name, chance)


def _two_slips(name, chance):
    first, last = chance.choices(list(SLIPS.values()), k=2)
    text = _slip(last, -1, name, chance)
    return text and _slip(first, 0, text, chance)


reversed_words = _of_words(lambda words, _: reversed(words))
last_word_first = _of_words(lambda words, _: [words[-1], *words[:-1]])


def with_an_extra_word(name, chance):
    return chance.choice(["the {}", "{} city", "{}, north side"]).format(plain(name))


WAYS = {
    "as written": lambda name, _: name,
    "lower case, no accents": lambda name, _: plain(name),
    "words reversed": reversed_words,
    "last word, then the others": _of_words(lambda words, _: [words[-1] + ",", *words[:-1]]),
    "a word left out": _of_words(_leave_out, least=3),
    "words cut short": _of_words(lambda words, _: [w[: max(3, len(w) * 2 // 3)] for w in words]),
    "initial and last word": _of_words(lambda words, _: [words[0][0], words[-1]]),
    "a stray space": _stray_space,
    "a space inside a word": _split,
    "a missing space": _of_words(_join),
    "punctuation dropped": _if_changed(lambda name: re.sub(r"[^\w\s]", "", plain(name))),
    "spaces for punctuation": _if_changed(lambda name: re.sub(r"[^\w\s]", " ", plain(name))),
    "hyphens for spaces": _if_changed(lambda name: plain(name).replace(" ", "-")),
    "ue for ü": _if_changed(lambda name: plain(name.lower().translate(_UMLAUTS))),
    **{
        f"{label}, {place} word": partial(_slip, slip, which)
        for place, which in [("first", 0), ("last", -1)]
        for label, slip in SLIPS.items()
    },
    "a slip in two words": _two_slips,
    "reversed, with a slip": lambda name, chance: reversed_words(
        with_a_slip(name, chance) or "", chance
    ),
}
