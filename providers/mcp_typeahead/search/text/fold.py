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
_ACCENTS = re.compile("[\u0300-\u036f]")
_LAST_CHARACTER = chr(sys.maxunicode)


def fold(text: str) -> str:
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    text = text.lower().replace("-", " ")
    if not text.isascii():  # most text is ASCII by now
        for old, new in REPLACEMENTS.items():  # on a long text, `translate` is far slower
            text = text.replace(old, new)
    return text


def shared_start(one: str, other: str) -> str:
    for at, (mine, theirs) in enumerate(zip(one, other, strict=False)):
        if mine != theirs:
            return one[:at]
    return one[: len(other)]


def successor(prefix: str) -> str:
    """The first text after all that start with `prefix`, so that a prefix becomes a range."""
    stem = prefix.rstrip(_LAST_CHARACTER)
    if not stem:
        return prefix + _LAST_CHARACTER * 2
    following = ord(stem[-1]) + 1
    return stem[:-1] + chr(0xE000 if following == 0xD800 else following)  # skip the surrogates
