"""Finds text inside other texts.

Every character of the texts has a position, counted through all rows, and each run of three
characters leads to its positions. Typed text occurs wherever its own runs lie at the right
distances from each other, so no row has to be read to be sure.
"""

from collections.abc import Sequence

import numpy as np

from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.search.storage.dictionary import Dictionaries, as_bitmap, union_of
from mcp_typeahead.search.storage.dictionary_writer import KeyWriters
from mcp_typeahead.search.storage.layout import END, NO_ROWS, RowSet
from mcp_typeahead.search.storage.repeats import numbers_in

from .ranking import Ranking

GRAM_LENGTH = 3
MAX_CHARACTERS = 4_000_000_000  # positions have 32 bits
_WORD_STARTS = END  # a key that is no run of characters


class SubstringWriter:
    def __init__(self, writers: KeyWriters, group: str) -> None:
        self._first_row = writers.first_row
        self._positions = writers.new(f"{group} positions", by_prefix=False)
        self._row_starts = writers.new_numbers(f"{group} starts")
        self._next = 0

    def add(self, number: int, folded: str, word_starts: Sequence[int] = ()) -> None:
        start, positions = self._next, self._positions
        self._next += len(folded) + 1  # with a gap, so that no match spans two texts
        if self._next > MAX_CHARACTERS:
            raise SourceFailure(f"more than {MAX_CHARACTERS:,} characters to match; use `smart`")
        self._row_starts.extend([start] * (number - self._first_row + 1 - len(self._row_starts)))
        grams = [folded[at : at + GRAM_LENGTH] for at in range(len(folded) - GRAM_LENGTH + 1)]
        positions.add(grams, range(start, start + len(grams)))
        positions.add([_WORD_STARTS] * len(word_starts), (start + at for at in word_starts))


async def rows_containing(
    dictionaries: Dictionaries, group: str, text: str, ranking: Ranking, at_word_start: bool
) -> RowSet:
    """The text is longer than one run."""
    last = len(text) - GRAM_LENGTH
    keys = [(at, text[at : at + GRAM_LENGTH]) for at in (*range(0, last, GRAM_LENGTH), last)]
    if at_word_start:
        keys.append((0, _WORD_STARTS))
    # Each layer counts its positions from 0.
    return union_of([await _rows_in(each, group, keys, ranking) for each in dictionaries.layers])


async def _rows_in(
    layer: Dictionaries, group: str, keys: list[tuple[int, str]], ranking: Ranking
) -> RowSet:
    positions = layer[f"{group} positions"]
    offset, key = keys[0]
    found = positions.equal_to(key)  # where the run at `offset` may be
    for at, key in keys[1:]:
        if not found:
            return NO_ROWS
        await ranking.pause()
        others = positions.equal_to(key)
        if len(found) <= len(others):  # shifting copies, so shift the smaller set
            found, offset = found.shift(at - offset) & others, at
        else:
            found = found & others.shift(offset - at)
    row_starts = layer.numbers(f"{group} starts")
    rows = row_starts.searchsorted(numbers_in(found), "right") + (layer.first_row - 1)
    return as_bitmap(rows.astype(np.uint32).tobytes())
