"""A sorted dictionary from text keys to sets of numbers, which are row numbers as a rule."""

from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from .cache import Cache
from .layout import NO_ROWS, RowSet

_FEWEST_ROWS_TO_CACHE = 100


class Dictionary(ABC):
    """A prefix that ends in NUL stands for one whole key. An empty dictionary is false."""

    def __init__(self, name: str, cache: Cache) -> None:
        self.name = name
        self.cache = cache
        self.vocabulary: Any = None  # for close matches; made after the first keystroke

    @property
    def layers(self) -> Sequence["Dictionary"]:
        """The dictionaries that it is the union of."""
        return [self]

    def equal_to(self, key: str) -> RowSet:
        return self.starting_with(key + "\0")

    def starting_with(self, prefix: str) -> RowSet:
        if not self:
            return NO_ROWS
        rows: RowSet | None = self.cache.get((self.name, prefix))
        if rows is None:
            rows = self.starting_with_any([prefix])
            if len(rows) >= _FEWEST_ROWS_TO_CACHE:
                self.cache.keep_rows((self.name, prefix), rows)
        return rows

    @abstractmethod
    def __bool__(self) -> bool: ...

    @abstractmethod
    def starting_with_any(self, prefixes: Iterable[str]) -> RowSet: ...

    @abstractmethod
    def has(self, prefix: str) -> bool:
        """Whether any key starts with it."""

    @abstractmethod
    def keys(self, prefix: str) -> Iterator[str]: ...

    def joined_keys(self, first: str) -> Iterator[str]:
        """Those from about this one on, in pieces in which each key follows a NUL."""
        return (f"\0{key}" for key in self.keys("") if key >= first)


@dataclass
class Dictionaries(dict[str, Dictionary]):
    """By name, each opened on first use. One that was never written is empty."""

    open: Callable[[str], Dictionary]
    numbers: Callable[[str], NDArray[np.uint32]]  # a plain array that lies beside the dictionaries
    first_row: int = 0
    parts: Sequence["Dictionaries"] = ()  # if it is the union of the file's and the changed rows'

    @property
    def layers(self) -> Sequence["Dictionaries"]:
        return self.parts or [self]

    def __missing__(self, name: str) -> Dictionary:
        self[name] = self.open(name)
        return self[name]


def as_bitmap(numbers: bytes) -> BitMap:
    """From 32-bit numbers in any order."""
    if len(numbers) > 400:  # a bitmap is much quicker to fill in order
        numbers = np.sort(np.frombuffer(numbers, np.uint32)).tobytes()
    return BitMap(array("I", numbers), optimize=False)


def union_of(sets: Iterable[RowSet]) -> RowSet:
    """The result may be one of the given sets, so it must not be changed."""
    filled = [rows for rows in sets if rows]
    if len(filled) <= 1:
        return filled[0] if filled else NO_ROWS
    return filled[0] | filled[1] if len(filled) == 2 else BitMap.union(*filled)
