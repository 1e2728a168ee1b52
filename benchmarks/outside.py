"""Finding the name that was meant, in text that other people wrote.

Each `SET.json` in the folder of `--sets` has `names`, and `queries`: pairs of a text and its name.
"""

import asyncio
import json
import random
from statistics import mean
from string import ascii_lowercase

from . import data, meilisearch
from .finding import FIRST, our_offers
from .race import print_table
from .trigrams import Trigrams

_STRAY_TEXTS = 100  # of each kind, for each set
_LENIENT = {"typoTolerance": {"minWordSizeForTypos": {"oneTypo": 3, "twoTypos": 6}}}
_STOP_WORDS = {"stopWords": ["a", "an", "and", "for", "in", "of", "on", "the", "to"]}
_MEILISEARCH_SETTINGS = [{}, _LENIENT, _LENIENT | _STOP_WORDS]


def outside(options):
    if not options.sets:
        return
    sets = {f.stem: json.loads(f.read_bytes()) for f in sorted(options.sets.glob("*.json"))}
    found, unrelated, letters = {}, {}, {}
    for title, chosen in sets.items():
        names, queries = chosen["names"], chosen["queries"]
        chance = random.Random(f"{options.seed} {title}")
        others = sorted({name for each in sets.values() for name in each["names"]} - set(names))
        strangers = chance.sample(others, min(_STRAY_TEXTS, len(others)))
        noise = [_random_letters(chance) for _ in range(_STRAY_TEXTS)]
        texts = [*(text for text, _ in queries), *strangers, *noise]
        offers = _offers(options, title, names, queries, texts)
        found[title] = {who: _hits(queries, offered) for who, offered in offers.items()}
        if strangers:
            unrelated[title] = {who: _any_offer(strangers, o) for who, o in offers.items()}
        letters[title] = {who: _any_offer(noise, offered) for who, offered in offers.items()}
        for text, name in queries if options.misses else ():
            if name not in (ours := offers["typeahead, file"][text]):
                print(f"{title}: {text!r} for {name!r} gives {ours}")
    _print("Outside text: first / among the first five, %", found)
    _print("Unrelated names that get any offer, %", unrelated)
    _print("Random letters that get any offer, %", letters)


def _random_letters(chance):
    return "".join(chance.choices(ascii_lowercase, k=chance.randint(5, 12)))


def _offers(options, title, names, queries, texts):
    """For each contender, the first names that it offers for each text."""
    files = _projects(options.data, f"outside-{title}", names)
    offers = {who: asyncio.run(our_offers(file, texts)) for who, file in files.items()}
    if meilisearch.is_installed():
        tried = _meilisearch_offers(options, title, names, texts)
        offers["Meilisearch"] = max(tried, key=lambda offered: _hits(queries, offered)[::-1])
    trigrams = Trigrams(names)
    return offers | {"TF-IDF": {text: trigrams.best(text, FIRST) for text in texts}}


def _projects(folder, stem, names):
    def fill(connection):
        connection.execute("CREATE TABLE names (name TEXT)")
        connection.executemany("INSERT INTO names VALUES (?)", zip(names))

    listed, database = folder / f"{stem}.json", folder / f"{stem}.db"
    listed.write_text(json.dumps([{"name": name} for name in names]))
    database.unlink(missing_ok=True)
    url = f"sqlite:///{data.made_once(database, fill)}"
    # The timeout keeps a busy machine from changing what is found.
    sources = {
        "file": {"table": None, "file": listed.name},
        "live": {"table": "names", "timeout": "60s"},
    }
    return {
        f"typeahead, {kind}": data.project(
            folder, f"{stem}-{kind}", url, rank=None, depends_on=None, **keys
        )
        for kind, keys in sources.items()
    }


def _meilisearch_offers(options, title, names, texts):
    rows = [(name, "", 0) for name in names]
    for at, settings in enumerate(_MEILISEARCH_SETTINGS):
        with meilisearch.serving(options, f"outside-{title}-{at}", rows, settings) as search:
            yield {text: search(data.Keystroke(text, None), FIRST)[1]["values"] for text in texts}


def _hits(queries, offered):
    return [100 * mean(name in offered[text][:n] for text, name in queries) for n in (1, FIRST)]


def _any_offer(texts, offered):
    return [100 * mean(bool(offered[text]) for text in texts)]


def _print(title, sets):
    rows = []
    for who in next(iter(sets.values()), ()):
        cells = [shares[who] for shares in sets.values()]
        cells.append(map(mean, zip(*cells, strict=True)))
        rows.append([who, *(" / ".join(f"{share:.1f}" for share in cell) for cell in cells)])
    print_table(title, ["", *sets, "Mean"], *rows)
