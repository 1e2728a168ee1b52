"""The numbers that a template gets for arguments whose `type` is integer or number."""

import re

# With no leading zeros: the code `007` is not the number 7.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,99}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]{0,99})(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")


class _WrittenFloat(float):
    """Calculates as a float, and prints as it was written, so that 1.50 keeps its zero."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __repr__(self) -> str:
        return self._text


def as_numbers(value: str | list[str]) -> object:
    """Text that is no number, such as an allowed `all`, stays text."""
    if isinstance(value, list):
        return [as_numbers(item) for item in value]
    if _INTEGER.fullmatch(value):
        return int(value)
    return _WrittenFloat(str(value)) if _DECIMAL.fullmatch(value) else value
