"""Finds integers and UUIDs by their text, through an ordinary index on the column.

These conditions only narrow the rows. The test on the folded text still decides.
In folded text, a minus sign or a hyphen is a space.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from uuid import UUID

# The value as it is stored, in `typeahead_rows`.
VALUE_KEY = "value_key"
_LARGEST = 2**63 - 1
_MOST_DIGITS = len(str(_LARGEST))
_UUID_SHAPE = "00000000 0000 0000 0000 000000000000"


class KeyRanges(ABC):
    """In PostgreSQL's SQL. The other databases cannot index a title's fold, so they scan anyway."""

    _type: str

    @abstractmethod
    def ranges(self, start: str) -> Sequence[tuple[object, object]]:
        """The lowest and highest key of each run whose folded text has this start."""

    @abstractmethod
    def _spelled_with(self, characters: str) -> Sequence[object]:
        """The keys whose text has just these letters and digits."""

    @abstractmethod
    def first_keys(self, most: int) -> str:
        """A SELECT of the keys of `typeahead_rows` that come first as folded text."""

    def starts_with(self, typed: str) -> str:
        tests = [
            f"{VALUE_KEY} BETWEEN CAST(:low{at} AS {self._type}) AND CAST(:high{at} AS {self._type})"
            for at in range(len(self.ranges(typed)))
        ]
        return f"({' OR '.join(tests) or 'false'})"

    @property
    def is_named(self) -> str:
        return f"{VALUE_KEY} = ANY(CAST(:named_keys AS {self._type}[]))"

    def range_parameters(self, typed: str) -> dict[str, object]:
        """For `starts_with`."""
        parameters: dict[str, object] = {}
        for at, (low, high) in enumerate(self.ranges(typed)):
            parameters |= {f"low{at}": low, f"high{at}": high}
        return parameters

    def name_parameters(self, name: str) -> dict[str, object]:
        """For `is_named`: the keys that differ from the name in marks alone."""
        return {"named_keys": self._spelled_with(re.sub("[^0-9a-z]", "", name))}


class IntegerRanges(KeyRanges):
    """`12` starts 12, 120 to 129, 1200 to 1299, and so on."""

    _type = "bigint"

    def ranges(self, start: str) -> list[tuple[int, int]]:
        if start in ("", " "):
            return [(-_LARGEST - 1, -1 if start else _LARGEST)]
        if start == "0":
            return [(0, 0)]
        if not re.fullmatch(rf" ?[1-9][0-9]{{0,{_MOST_DIGITS - 1}}}", start):
            return []
        is_negative = start.startswith(" ")
        largest = _LARGEST + 1 if is_negative else _LARGEST
        low = high = int(start)
        runs = []
        while low <= largest:
            runs.append((low, min(high, largest)))
            low, high = low * 10, high * 10 + 9
        return [(-high, -low) for low, high in runs] if is_negative else runs

    def _spelled_with(self, characters: str) -> list[int]:
        if not re.fullmatch(rf"[0-9]{{1,{_MOST_DIGITS}}}", characters):
            return []
        number = int(characters)
        return [key for key in (number, -number) if -_LARGEST - 1 <= key <= _LARGEST]

    def first_keys(self, most: int) -> str:
        """Among numbers of one sign and length, those nearest to zero come first."""
        runs = [(10**n, min(10 ** (n + 1) - 1, _LARGEST)) for n in range(_MOST_DIGITS)]
        negative = [(-high, -low) for low, high in runs[:-1]] + [(-_LARGEST - 1, -runs[-1][0])]
        selects = (
            f"SELECT {VALUE_KEY} FROM (VALUES {', '.join(map(str, lengths))}) AS run (low, high), "
            f"LATERAL (SELECT DISTINCT {VALUE_KEY} FROM typeahead_rows "
            f"WHERE {VALUE_KEY} BETWEEN low AND high "
            f"ORDER BY {VALUE_KEY} {direction} LIMIT {most}) AS nearest"
            for lengths, direction in [(negative, "DESC"), ([(0, 0), *runs], "ASC")]
        )
        return (
            f"SELECT {VALUE_KEY} FROM ({' UNION ALL '.join(selects)}) AS candidates "
            f'ORDER BY CAST({VALUE_KEY} AS text) COLLATE "C" LIMIT {most}'
        )


class UuidRanges(KeyRanges):
    """UUIDs are ordered as their texts are."""

    _type = "uuid"

    def ranges(self, start: str) -> list[tuple[UUID, UUID]]:
        if not _UUID_SHAPE.startswith(re.sub("[0-9a-f]", "0", start)):
            return []
        digits = start.replace(" ", "")
        return [(UUID(digits.ljust(32, "0")), UUID(digits.ljust(32, "f")))]

    def _spelled_with(self, characters: str) -> list[UUID]:
        return [UUID(characters)] if re.fullmatch("[0-9a-f]{32}", characters) else []

    def first_keys(self, most: int) -> str:
        return f"SELECT DISTINCT {VALUE_KEY} FROM typeahead_rows ORDER BY {VALUE_KEY} LIMIT {most}"
