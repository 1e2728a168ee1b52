"""`match: smart`, as names are typed in order, out of order, with a slip and with an extra word."""

import random

from . import data, meilisearch
from .building import COSTS, built
from .checking import check_presence
from .clients import STOCK, serving
from .race import (
    SPEED,
    print_table,
    race,
    ratios,
    share_with_total,
    speed,
)
from .retyping import reversed_words, with_a_slip, with_an_extra_word


def smart(options):
    files, costs, others = {}, {}, {}
    for size in options.sizes:
        files[f"typeahead, {size}"], costs[f"typeahead, {size}"] = built(options, size, "smart")
        if meilisearch.is_installed() and size != "10M":
            others[f"(c) Meilisearch, {size}"] = meilisearch.of_cities(options, size, typos=True)
    with serving(files, others=others) as contenders:
        records = race(contenders, mixed_typing(options.names))
        building = [[label, contenders[label].build_seconds, "", "", ""] for label in others]
        building += [[label, *costs[label], contenders[label].megabytes()] for label in files]
    rows = []
    for label, mine in records.items():
        theirs = records.get(label.replace("typeahead", "(c) Meilisearch"))
        row = [label, len(mine), *speed(mine, records[STOCK])]
        if label.startswith("typeahead"):
            rows.append([*row, *(ratios(mine, theirs) if theirs else ["", ""])])
            rows[-1].append(share_with_total(mine))
        else:
            rows.append([*row, "", "", ""])
    heads = ["Server", "Keystrokes", *SPEED, "Median ÷ (c)", "p99 ÷ (c)", "With total, %"]
    print_table("Smart", heads, *rows)
    print_table("Smart, building and memory", ["Server", *COSTS, "Serving MB"], *building)
    for label in files:
        check_presence(records[label])


def mixed_typing(count, rows=None):
    """The ways take turns, each with the next city that it applies to."""
    chance, cities, names = random.Random(4), iter(rows or data.cities()), []
    close = [with_a_slip, with_an_extra_word]
    ways = [lambda name, _: name.lower(), reversed_words, *close]
    for at in range(count):
        way, text = ways[at % len(ways)], None
        while not text:
            name, country, _ = next(cities)
            text = way(name, chance)
        # Such text can spell the start of other names, and then the meant one need not be offered.
        meant = None if way in close else name
        names.append(data.letter_by_letter(text, country if at // len(ways) % 2 else None, meant))
    return names
