"""When a parent's value and a cell are the same key, though their texts differ."""

import re
import string
import unicodedata
from enum import StrEnum

_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")  # not `07`, which no number column prints
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class KeyKind(StrEnum):
    """How a database compares a column."""

    TEXT = "text"
    NUMBER = "number"
    CASE_BLIND = "case-blind"
    ASCII_CASE_BLIND = "ASCII case-blind"  # SQLite's NOCASE

    @property
    def is_case_blind(self) -> bool:
        return self in (KeyKind.CASE_BLIND, KeyKind.ASCII_CASE_BLIND)

    def normal(self, text: str) -> str:
        """Texts with the same result are the same key."""
        if self is KeyKind.NUMBER:
            return plain_number(text) or text
        if self is KeyKind.ASCII_CASE_BLIND:
            return text.translate(_ASCII_LOWER)
        return text.lower() if self is KeyKind.CASE_BLIND else text


def plain_number(text: str) -> str | None:
    """`7.5` for `7.50`, and `7` for `7.0`. None for other text."""
    if not _DECIMAL.fullmatch(text):
        return None
    return text.rstrip("0").rstrip(".") if "." in text else text


def without_case_width_or_padding(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def loosest_key(text: str) -> str:
    """Equal for any two texts that one of the rules above takes for the same key."""
    plain = without_case_width_or_padding(text)
    return plain_number(plain) or plain
