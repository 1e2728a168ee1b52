"""Names of other scripts in Latin letters. Such a spelling is a guess, so it never resolves."""

import re
import unicodedata

_LETTER_OF_ANOTHER_SCRIPT = re.compile(r"[^\W\d_\0-\u036f\u1e00-\u1eff]")
# The library marks a soft sign or a glottal stop with these, in the middle of a word.
_NOT_SPOKEN = str.maketrans("", "", "'`")


def latin_spelling(text: str) -> str | None:
    """`Moskva` for `Москва`, and `BeiJing` for `北京`. None for a text in Latin letters."""
    if text.isascii() or not _LETTER_OF_ANOTHER_SCRIPT.search(text):
        return None
    from anyascii import anyascii  # most lists never need it

    return anyascii(unicodedata.normalize("NFC", text)).translate(_NOT_SPOKEN)
