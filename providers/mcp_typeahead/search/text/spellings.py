"""When two spellings are surely one name: `Acme Inc` is `Acme, Inc.`, but `main^` is not `main`."""

import re
import unicodedata
from collections.abc import Callable

from .fold import fold
from .words import numbers_with_marks

_STOP_AFTER_A_WORD = re.compile(r"(?<=[^\s.,/\\_-])(\.,|[.,])(?=\s|$)")
_GAP_BETWEEN_WORDS = re.compile(r"(?<=[^\s_-])(\s*[-_]\s*|\s+)(?=[^\s_-])")
_MAY_VARY = re.compile(r"(?<=\D)[\s.,_-]+(?!\d)")
# As the fold leaves them.
_STOPS, _GAPS = ("", ",", ".", ".,"), (" ", "_", "  ", "   ", " _ ")


def one_name(text: str) -> tuple[str, ...]:
    """Equal for texts that differ only in case, accents, the kind of gap between words, or a comma
    or full stop that ends a word. Beside a digit every mark counts, since `GMT-5` is not `GMT 5`.
    """
    if "@" in text:  # each mark and accent of an address counts
        return (unicodedata.normalize("NFC", text.strip()).lower(),)
    parts = _plain(text).split("-")  # the fold would make a space of a hyphen that is no gap
    return ("-".join(map(fold, parts)), *numbers_with_marks(text))


def has_one_fold(text: str) -> bool:
    """Whether all of its spellings fold alike, as those of `12` and `INV-12` do."""
    return text[-1:].isdecimal() and not _MAY_VARY.search(text)


def common_start(text: str) -> str:
    """How the fold of each of its spellings starts."""
    return fold(_MAY_VARY.split(text, maxsplit=1)[0])


def folded_spellings(text: str, starts_a_name: Callable[[str], bool]) -> set[str]:
    """The folds of its spellings, as far as they may be among the names."""
    first, *words = fold(_plain(text)).split(" ")
    starts = [first]
    for word in words:
        longer = (start + stop + gap + word for start in starts for stop in _STOPS for gap in _GAPS)
        starts = list(filter(starts_a_name, longer))
    return {fold(text), *(start + stop for start in starts for stop in _STOPS)}


def _plain(text: str) -> str:
    return _GAP_BETWEEN_WORDS.sub(" ", _STOP_AFTER_A_WORD.sub("", text.strip()))
