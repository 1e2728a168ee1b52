"""Which rows have the same value. A value is known by the number of its best row."""

from array import array
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from .blocks import BlockReader, BlockWriter
from .dictionary import as_bitmap
from .layout import RowSet

Numbers = NDArray[np.uint32]


def numbers_in(rows: RowSet) -> Numbers:
    return np.frombuffer(rows.to_array(), np.uint32)


def distinct(numbers: Numbers) -> Numbers:
    """Several times faster than `np.unique`."""
    ordered = np.sort(numbers)
    return ordered[np.concatenate(([True], ordered[1:] != ordered[:-1]))]


class RepeatsWriter:
    def __init__(self) -> None:
        self._rows = array("I")
        self._values = array("I")

    def add(self, rows_of_one_value: bytes) -> None:
        rows = array("I", rows_of_one_value)
        self._rows += rows
        self._values += array("I", [min(rows)]) * len(rows)

    def extend(self, other: "RepeatsWriter") -> None:
        self._rows += other._rows
        self._values += other._values

    def write(self, blocks: BlockWriter, row_count: int) -> None:
        rows, values = (np.frombuffer(each, np.uint32) for each in (self._rows, self._values))
        if len(rows):
            value_of = np.arange(row_count, dtype=np.uint32)
            value_of[rows] = values
            by_value = rows[np.argsort(values)]
            best = as_bitmap(rows[rows != values].tobytes()).flip(0, row_count)
            blocks.contents |= {
                "value_of": blocks.add(value_of.tobytes()),
                "by_value": blocks.add(by_value.tobytes()),
                "repeated": blocks.add(as_bitmap(rows.tobytes()).serialize()),
                "best_rows": blocks.add(best.serialize()),
            }


class Repeats:
    """For an index in which some value has several rows. Each part is read on first use."""

    def __init__(self, blocks: BlockReader) -> None:
        self._read = blocks.read_named

    @cached_property
    def rows(self) -> RowSet:
        """Those whose value has other rows too."""
        return BitMap.deserialize(self._read("repeated"))

    @cached_property
    def best_rows(self) -> RowSet:
        """One row of each value, repeated or not."""
        return BitMap.deserialize(self._read("best_rows"))

    @cached_property
    def value_of(self) -> Numbers:
        return np.frombuffer(self._read("value_of"), np.uint32)

    def count_values(self, rows: RowSet) -> int:
        repeated = rows & self.rows
        values = distinct(self.value_of[numbers_in(repeated)]) if repeated else ()
        return len(rows) - len(repeated) + len(values)

    def with_better_rows(self, rows: RowSet, allowed: RowSet | None) -> RowSet:
        """Adds the best allowed row of each value, which may be one that does not match."""
        if not (repeated := rows & self.rows):
            return rows
        values = distinct(self.value_of[numbers_in(repeated)])
        if allowed is None:
            return rows | as_bitmap(values.tobytes())
        return rows | (self.rows_of(values) & allowed)

    def rows_of(self, values: Numbers) -> RowSet:
        by_value, their_values = self._by_value
        starts = their_values.searchsorted(values)
        lengths = their_values.searchsorted(values, "right") - starts
        places = np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())
        return as_bitmap(by_value[places].tobytes())

    @cached_property
    def _by_value(self) -> tuple[Numbers, Numbers]:
        rows = np.frombuffer(self._read("by_value"), np.uint32)
        return rows, self.value_of[rows]
