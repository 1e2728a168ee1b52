"""Which rows a search may look at."""

from typing import NamedTuple

from .text.keys import KeyKind


class Under(NamedTuple):
    """A row passes if its cell for this parent is one of the members."""

    parent: str
    members: tuple[str, ...]
    compared_as: KeyKind | None = None  # by default, as the cell's own column compares


class Filters(NamedTuple):
    parents: tuple[Under, ...] = ()
    without: tuple[str, ...] = ()  # values that are neither found nor counted
    skips_repeats: bool = False  # leave out each value that several rows have
    is_isolated: bool = False  # not even the number of the other rows may affect the answer

    @property
    def size(self) -> int:
        """Roughly the bytes that it takes as a cache key."""
        return 70 * sum(len(each.members) for each in self.parents)
