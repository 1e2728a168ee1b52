"""How often the name that was meant is among the first five, however it was retyped."""

import asyncio
import random
import re
import sqlite3
from bisect import bisect_left
from contextlib import closing
from itertools import islice
from statistics import mean

from mcp_typeahead import Completer

from . import data, meilisearch
from .building import indexed, indexed_names
from .race import print_table
from .retyping import WAYS, plain

FIRST = 5
# For each table, our source and the same names in SQL.
_CHINOOK = {
    "Track": ({"value": "Name"}, "Name"),
    "Customer": (
        {"value": "CustomerId", "title": ["FirstName", "LastName"]},
        "FirstName || ' ' || LastName",
    ),
}


def finding(options):
    size = options.small_size
    file = indexed_names(options, size, "smart")
    _compare(options, f"{size} cities", file, list(data.rows(options.data, size)), f"typos-{size}")
    for table, (keys, name) in _CHINOOK.items() if options.chinook else ():
        keys = {"table": table, "rank": None, "depends_on": None, **keys}
        file = indexed(options, f"chinook-{table}", options.chinook, "smart", **keys)
        with closing(sqlite3.connect(options.chinook)) as connection:
            rows = connection.execute(f"SELECT {name}, '', 0 FROM {table}").fetchall()
        _compare(options, f"Chinook's {table.lower()}s", file, rows, file.stem)


def _compare(options, title, file, rows, store):
    names = Names(row[0] for row in rows)
    trials = {way: names.trials(way, options.names, options.seed) for way in WAYS}
    trials = {way: pairs for way, pairs in trials.items() if pairs}
    texts = {text for pairs in trials.values() for _, text in pairs}
    offers = {"typeahead": asyncio.run(our_offers(file, texts))}
    if meilisearch.is_installed():
        with meilisearch.serving(options, store, rows, meilisearch.WITH_TYPOS) as search:
            offers["Meilisearch"] = {
                text: search(data.Keystroke(text, None), FIRST)[1]["values"] for text in texts
            }
    table = []
    for way, pairs in trials.items():
        hits = [[name in offered[text] for name, text in pairs] for offered in offers.values()]
        table.append([way, len(pairs), *(100.0 * mean(found) for found in hits)])
        for name, text in pairs if options.misses else ():
            if name not in (ours := offers["typeahead"][text]):
                others = "".join(
                    f"; {who} finds it" for who, o in offers.items() if name in o[text]
                )
                print(f"{way}: {text!r} for {name!r} gives {ours}{others}")
    _, counts, *shares = zip(*table, strict=True)
    table.append(["mean of the ways", sum(counts), *map(mean, shares)])
    print_table(f"Finding, {title}", ["Typed", "Names", *(f"{who}, %" for who in offers)], *table)


async def our_offers(file, texts):
    async with Completer.from_file(file) as completer:
        offers = {}
        for text in texts:
            answer = await completer.complete("trip", "city", text)
            offers[text] = [item.title or item.value for item in answer.items[:FIRST]]
        return offers


def _words(text):
    return sorted(re.findall(r"[^\W_]+", plain(text)))


class Names:
    """Distinct names, and the texts by which one can fairly be expected to be found."""

    def __init__(self, names):
        self._words = {name: _words(name) for name in sorted(set(names))}
        self._by_word = sorted((w, name) for name, words in self._words.items() for w in words)

    def trials(self, way, count, seed):
        chance = random.Random(f"{seed} {way}")
        names = chance.sample(list(self._words), len(self._words))
        typed = ((name, WAYS[way](name, chance)) for name in names)
        return list(islice((pair for pair in typed if pair[1] and self._is_fair(*pair)), count))

    def _is_fair(self, name, text):
        """The text has exactly the name's words, or fits fewer than five other names."""
        typed = _words(text)
        if not typed or typed == self._words[name]:
            return bool(typed)
        longest = max(typed, key=len)
        start, end = (bisect_left(self._by_word, (longest + tail,)) for tail in ("", "\U0010ffff"))
        others = {other for _, other in self._by_word[start:end]} - {name}
        return sum(self._fits(other, typed) for other in others) < FIRST

    def _fits(self, name, typed):
        return all(any(word.startswith(part) for word in self._words[name]) for part in typed)
