"""Words as `match: smart` sees them, in any script."""

import re
import unicodedata
from itertools import pairwise

from .fold import fold

# Marks that writers may leave out: Hebrew and Arabic vowels, and accents that the fold keeps.
_OPTIONAL = re.compile(
    "[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670"
    "\u06d6-\u06ed\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20ff\ufe00-\ufe0f\ufe20-\ufe2f]"
)
_ALIKE = {
    **dict(zip("əǝɛɔŋɓɗŧґ", "eeeonbdtг", strict=True)),
    **dict(zip("\u0671\u0649\u06cc\u06a9\u0629", "\u0627\u064a\u064a\u0643\u0647", strict=True)),
    **{chr(katakana): chr(katakana - 0x60) for katakana in range(0x30A1, 0x30F7)},
}
# A Korean keyboard shows 성 on the way to 서울, and 고 on the way to 광주. So letters count as keys.
_ALIKE |= {
    final: "".join(unicodedata.lookup(f"HANGUL CHOSEONG {key}") for key in keys.split("-"))
    for final in map(chr, range(0x11A8, 0x11C3))
    for keys in unicodedata.name(final).split()[-1:]
}
_ALIKE |= dict(zip("ᅪᅫᅬᅯᅰᅱᅴ", ["ᅩᅡ", "ᅩᅢ", "ᅩᅵ", "ᅮᅥ", "ᅮᅦ", "ᅮᅵ", "ᅳᅵ"], strict=True))
_SPELLED_OUT = str.maketrans(
    {"ä": "ae", "ö": "oe", "ü": "ue", "å": "aa", "ø": "oe"}
    | {"Ä": "Ae", "Ö": "Oe", "Ü": "Ue", "Å": "Aa", "Ø": "Oe"}
)
_CAN_BE_SPELLED_OUT = re.compile("[äöüåøÄÖÜÅØ\u0308\u030a]")
# Thai, Lao, Tibetan, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uf900-\ufaff"
    "\U00020000-\U0003ffff"
)
LONGEST_UNSPACED_WORD = 16
_WORD = re.compile(f"[{_UNSPACED}]{{1,{LONGEST_UNSPACED_WORD}}}|[^ {_UNSPACED}]+")
_UNSPACED_RUN = re.compile(f"[{_UNSPACED}]+")
_NOT_PLAIN = re.compile("[^a-z0-9 \0]+")
_DIGITS = re.compile("[0-9]+")
_DIGITS_OR_OTHERS = re.compile("[0-9]+|[^0-9]+")
# More parts than these mean a hash or the like, whose parts nobody types.
_MOST_RUNS_OF_DIGITS_AND_LETTERS = 4
_MOST_JOINED_PARTS = 6
_OPAQUE_ID = re.compile(
    r"\W?([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|(?=.*[a-f]\d)[0-9a-f]{12,})\W?", re.I
)
_DIGITS_MARKS_OR_LETTERS = re.compile(r"(\d+)|([\W_]+)|[^\W\d_]+")


class _WordCharacters(dict[int, str]):
    """For `str.translate`: keeps letters and digits, and turns all else into spaces."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Cf" or _OPTIONAL.match(character):
            kept = ""
        elif category == "Nd":
            kept = str(unicodedata.digit(character))
        elif category[0] in "LNM" and not "\u02b0" <= character <= "\u02ff":  # those look like '
            kept = _ALIKE.get(character, character)
        else:
            kept = " "
        if code <= 0xFFFF:  # which bounds this table
            self[code] = kept
        return kept


_WORD_CHARACTERS = _WordCharacters()


def words_of(folded: str) -> list[str]:
    if folded.isascii() and folded.replace(" ", "").isalnum():
        return folded.split()
    return words_in_spaced(folded.translate(_WORD_CHARACTERS))


def spaced(folded: str) -> str:
    """With a space for each character that is no part of a word, except NUL."""
    return _NOT_PLAIN.sub(lambda run: run[0].translate(_WORD_CHARACTERS), folded)


words_in_spaced = _WORD.findall


def squeezed(folded: str) -> str:
    """The text without its spaces and punctuation."""
    return "".join(words_of(folded))


def word_characters(folded: str) -> list[str]:
    """Its letters and digits, as they stand."""
    return [each for each in folded if _WORD_CHARACTERS[ord(each)].strip()]


def letters_alike(letter: str) -> str:
    """All that `words_of` takes for the same letter, such as e and ə."""
    plain = _WORD_CHARACTERS[ord(letter)]
    alike = {letter, *(each for each, taken_as in _ALIKE.items() if taken_as == plain)}
    return "".join(sorted(alike | {plain} if len(plain) == 1 else alike))


def symbols_of(folded: str) -> list[str]:
    """What tells `C++` from `C#`, though they have the same words."""
    symbols = (c for c in folded if c in "#%" or unicodedata.category(c)[0] == "S")
    return [symbol for symbol in symbols if symbol not in "`^|"]


def numbers_with_marks(text: str) -> list[str]:
    """Each run of digits with the marks beside it: `GMT-5` gives `-5`, and `1/5` gives `1/`, `/5`."""
    runs = [
        ("", ""),
        *_DIGITS_MARKS_OR_LETTERS.findall(unicodedata.normalize("NFC", text)),
        ("", ""),
    ]
    return [
        "".join(f"{before}{''.join(str(int(digit)) for digit in digits)}{after}".split())
        for (_, before), (digits, _), (_, after) in zip(runs, runs[1:], runs[2:], strict=False)
        if digits
    ]


def spelled_out(text: str) -> str | None:
    """`Muenchen` for `München`. None for a text without such letters."""
    if text.isascii() or not _CAN_BE_SPELLED_OUT.search(text):
        return None
    return unicodedata.normalize("NFC", text).translate(_SPELLED_OUT)


def is_opaque_id(token: str) -> bool:
    """A UUID or a hash, whose parts mean nothing."""
    return _OPAQUE_ID.fullmatch(token) is not None


def natural_order(text: str) -> str:
    """A key that sorts `item 2` before `item 10`."""
    return _DIGITS.sub(lambda digits: with_length(digits[0]), fold(text))


def with_length(digits: str) -> str:
    number = digits.lstrip("0")
    return f"0{chr(0x30 + len(number) % 10_000)}{number}"


def keys_of_token(text: str) -> set[str]:
    """For stored text from one space to the next. A typed word must start one of these."""
    folded = fold(text)
    if is_opaque_id(text):
        return {squeezed(folded)}
    keys = {*words_of(folded), *_keys_from_parts(text)}
    for run in _UNSPACED_RUN.findall(folded.translate(_WORD_CHARACTERS)):
        keys.update(run[at : at + LONGEST_UNSPACED_WORD] for at in range(len(run)))
    if other := spelled_out(text):
        keys.update(words_of(fold(other)), _keys_from_parts(other))
    if text == "&":
        keys.add("and")
    return keys - {""}


def _keys_from_parts(text: str) -> list[str]:
    """`INV-0042b` has the parts `inv`, `0042` and `b`. Each is a key, alone and with the rest."""
    parts: list[str] = []
    for word in words_of(fold(without_camel_case(text))):
        runs = _DIGITS_OR_OTHERS.findall(word)
        parts += runs if len(runs) <= _MOST_RUNS_OF_DIGITS_AND_LETTERS else [word]
    starts = range(len(parts) if len(parts) <= _MOST_JOINED_PARTS else 1)
    keys = parts + ["".join(parts[start:]) for start in starts]
    return keys + [key.lstrip("0") for key in keys if key[0] == "0"]


def without_camel_case(text: str) -> str:
    """`Order Items` for `OrderItems`."""
    if text.istitle() or text.islower():
        return text
    cuts = [0, *_capitals_that_start_a_word(text), len(text)]
    return " ".join(text[start:end] for start, end in pairwise(cuts))


def _capitals_that_start_a_word(text: str) -> list[int]:
    """As in `OrderItems` and `HTTPServer`."""
    return [
        at
        for at in range(1, len(text))
        if text[at].isupper()
        and (text[at - 1].islower() or (text[at - 1].isupper() and text[at + 1 : at + 2].islower()))
    ]
