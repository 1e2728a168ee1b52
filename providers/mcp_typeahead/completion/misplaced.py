"""Offers for a path that has the right last name, but in the wrong folder."""

import heapq
import time
from collections.abc import Iterable
from difflib import SequenceMatcher

from mcp_typeahead.search.answer import Answer, Item
from mcp_typeahead.search.text.fold import fold

MOST_NAMESAKES = 5000  # a search for more may stop
_MOST_OFFERED = 5
_LONGEST_SEARCH = 0.5  # seconds
_LEAST_LIKENESS = 0.8


def last_name(path: str, separator: str) -> str:
    return path.strip().removesuffix(separator).rpartition(separator)[2]


def end_of_search(deadline: float) -> float:
    """It leaves time to rank what it has found."""
    now = time.monotonic()
    return now + min((deadline - now) / 2, _LONGEST_SEARCH)


def with_namesakes(text: str, near: Answer, namesakes: Iterable[Item], separator: str) -> Answer:
    """Namesakes come first, by the folders that they share with the text.

    Beside them, a path that is near only for being in the same folder is left out.
    """
    levels = {fold(level) for level in text.split(separator)}
    name = fold(last_name(text, separator))

    def distance(item: Item) -> tuple[int, int, str]:
        own = [fold(level) for level in item.value.split(separator)]
        return -len(levels.intersection(own)), len(own), item.value

    def is_alike(item: Item) -> bool:
        other = fold(last_name(item.value, separator))
        return other.startswith(name) or SequenceMatcher(a=name, b=other).ratio() >= _LEAST_LIKENESS

    best = heapq.nsmallest(_MOST_OFFERED, namesakes, key=distance)
    if not best:
        return near
    items = [*best, *filter(is_alike, near.items)]
    return Answer({item.value: item for item in items}.values())
