"""The keys of one dictionary with their numbers: gathered in any order, and read in order."""

import pickle
import tempfile
from array import array
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .repeats import Numbers

Expand = Callable[[list[str]], Sequence[Collection[str]]]

_KEYS_IN_PART = 2500  # a merge holds one part of each run
_NUMBERS_IN_PART = 25_000


class Sorted(NamedTuple):
    keys: list[str]
    starts: NDArray[np.intp]  # where each key's numbers start, and at last where they end
    numbers: Numbers

    def between(self, first: int, end: int) -> "Sorted":
        starts = self.starts[first : end + 1]
        return Sorted(
            self.keys[first:end], starts - starts[0], self.numbers[starts[0] : starts[-1]]
        )

    def in_parts(self, most_keys: int, most_numbers: int) -> Iterator[tuple[int, int]]:
        """The first and the end of each. A key with more numbers than that is a part of its own."""
        starts, first = self.starts.tolist(), 0
        while first < len(self.keys):
            fitting = bisect_right(starts, starts[first] + most_numbers, first) - 1
            end = max(first + 1, min(fitting, first + most_keys))
            yield first, end
            first = end


class Postings:
    def __init__(self, expand: Expand | None = None) -> None:
        """With `expand`, texts are added in place of keys. It gives each text's keys, once for all rows."""
        self._expand = expand
        self._file: IO[bytes] | None = None
        self._runs: list[range] = []  # the bytes of each in that file
        self._clear()

    def _clear(self) -> None:
        self._ids = defaultdict[str, int](count().__next__)
        self._key_ids, self._numbers = array("I"), array("I")
        self._characters = 0

    def __bool__(self) -> bool:
        return bool(self._ids or self._runs)

    def __contains__(self, key: str) -> bool:
        """Among those that are still in memory."""
        return key in self._ids

    @property
    def size(self) -> int:
        """Roughly the bytes that it takes while it is sorted."""
        return 220 * len(self._ids) + 40 * len(self._numbers) + self._characters

    def add(self, keys: Sequence[str], numbers: Iterable[int]) -> None:
        """One number for each key."""
        if keys:
            known = len(self._ids)
            self._key_ids.fromlist(list(map(self._ids.__getitem__, keys)))
            self._numbers.fromlist(list(numbers))
            self._characters += (len(self._ids) - known) * sum(map(len, keys)) // len(keys)

    def add_several(self, keys: Sequence[Collection[str]], numbers: Iterable[int]) -> None:
        """Several keys for each number."""
        repeated = [number for own, number in zip(keys, numbers, strict=True) for _ in own]
        self.add(list(chain.from_iterable(keys)), repeated)

    def take_pairs(self) -> list[tuple[str, int]]:
        """For a few keys, which are not worth sorting."""
        texts, pairs = list(self._ids), zip(self._key_ids, self._numbers, strict=True)
        keys = self._expand(texts) if self._expand else [[text] for text in texts]
        self._clear()
        return [(key, number) for at, number in pairs for key in keys[at]]

    def move_to_disk(self) -> None:
        run = self._take_sorted()
        file = self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        start = file.tell()
        for first, end in run.in_parts(_KEYS_IN_PART, _NUMBERS_IN_PART):
            pickle.dump(run.between(first, end), file)
        self._runs.append(range(start, file.tell()))

    def in_order(self) -> Iterator[Sorted]:
        """In parts, none of which shares a key with another."""
        if self._file is None:
            yield self._take_sorted()
            return
        self.move_to_disk()
        with self._file as file:
            yield from self._merged([_parts_in(file, run) for run in self._runs])

    @staticmethod
    def _merged(runs: list[Iterator[Sorted]]) -> Iterator[Sorted]:
        heads = {run: part for run in runs if (part := next(run, None))}
        while heads:
            last = min(part.keys[-1] for part in heads.values())
            taken = []
            for run, part in list(heads.items()):
                end = bisect_right(part.keys, last)
                taken.append(part.between(0, end))
                if end < len(part.keys):
                    heads[run] = part.between(end, len(part.keys))
                elif following := next(run, None):
                    heads[run] = following
                else:
                    del heads[run]
            keys = [key for part in taken for key in part.keys]
            owners = np.arange(len(keys)).repeat(np.concatenate([np.diff(p.starts) for p in taken]))
            yield _sorted(keys, owners, np.concatenate([part.numbers for part in taken]))

    def _take_sorted(self) -> Sorted:
        keys, owners = list(self._ids), np.frombuffer(self._key_ids, np.uint32)
        numbers = np.frombuffer(self._numbers, np.uint32)
        self._clear()
        if self._expand and keys:
            expanded = self._expand(keys)
            lengths = np.fromiter(map(len, expanded), np.intp)
            firsts, lengths = (lengths.cumsum() - lengths)[owners], lengths[owners]
            places = np.repeat(firsts - lengths.cumsum() + lengths, lengths) + np.arange(
                lengths.sum()
            )
            return _sorted(list(chain.from_iterable(expanded)), places, numbers.repeat(lengths))
        return _sorted(keys, owners, numbers)


def _sorted(keys: list[str], owners: NDArray[np.integer], numbers: Numbers) -> Sorted:
    """`owners` has the place of each number's key. Equal keys become one."""
    order = sorted(range(len(keys)), key=keys.__getitem__)
    in_order = np.array(keys, object)[order]
    is_new = np.ones(len(keys), bool)
    is_new[1:] = in_order[1:] != in_order[:-1]
    ranks = np.empty(len(keys), np.uint64)
    ranks[order] = is_new.cumsum() - 1
    pairs = ranks[owners] << np.uint64(32) | numbers
    pairs.sort()
    distinct = in_order[is_new].tolist()
    starts = pairs.searchsorted(np.arange(len(distinct) + 1, dtype=np.uint64) << np.uint64(32))
    return Sorted(distinct, starts, pairs.astype(np.uint32))


def _parts_in(file: IO[bytes], run: range) -> Iterator[Sorted]:
    offset = run.start
    while offset < run.stop:
        file.seek(offset)
        part = pickle.load(file)
        offset = file.tell()
        yield part
