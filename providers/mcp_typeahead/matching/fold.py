"""The one spelling in which typed text and stored text are compared."""

import re
import sys
import unicodedata

# Letters that NFKD leaves alone. The SQL dialects build their folds from this table.
REPLACEMENTS = {
    **dict(zip("ıłøđðħς", "iloddhσ", strict=True)),
    "ß": "ss",
    "æ": "ae",
    "œ": "oe",
    "þ": "th",
    **dict.fromkeys("’‘ʻʼ", "'"),
    "-": " ",
}
# No database takes these as text.
NOT_STORABLE = re.compile("[\0\ud800-\udfff]")
_WITHOUT_ACCENTS = dict.fromkeys(range(0x300, 0x370))
_REPLACED = str.maketrans(REPLACEMENTS)
_LAST_CHARACTER = chr(sys.maxunicode)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower().replace("-", " ")
    bare = unicodedata.normalize("NFKD", text).translate(_WITHOUT_ACCENTS)
    return bare.lower().translate(_REPLACED)


def successor(prefix: str) -> str:
    """The first text after all that start with `prefix`, so that a prefix becomes a range."""
    stem = prefix.rstrip(_LAST_CHARACTER)
    if not stem:
        return prefix + _LAST_CHARACTER * 2
    following = ord(stem[-1]) + 1
    return stem[:-1] + chr(0xE000 if following == 0xD800 else following)  # skip the surrogates
