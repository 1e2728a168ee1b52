"""Keys come out sorted, each with all of its numbers, however often they were moved to disk."""

import random
from collections import defaultdict

import pytest

from mcp_typeahead.search.storage import postings


@pytest.mark.parametrize("expand", [None, lambda texts: [set(text) for text in texts]])
@pytest.mark.parametrize("moves", [0, 0.2])
def test_runs_on_disk_are_merged(monkeypatch, expand, moves):
    monkeypatch.setattr(postings, "_KEYS_IN_PART", 7)
    monkeypatch.setattr(postings, "_NUMBERS_IN_PART", 20)
    chance, gathered, expected = random.Random(0), postings.Postings(expand), defaultdict(list)
    for first in range(0, 2000, 40):
        keys = ["".join(chance.choices("abé北😀", k=chance.randint(1, 4))) for _ in range(40)]
        gathered.add(keys, range(first, first + 40))
        for number, text in enumerate(keys, first):
            for key in set(text) if expand else [text]:
                expected[key].append(number)
        if chance.random() < moves:
            gathered.move_to_disk()
    found = [
        (key, part.between(at, at + 1).numbers.tolist())
        for part in gathered.in_order()
        for at, key in enumerate(part.keys)
    ]
    assert found == sorted(expected.items())
