"""`match: smart`, as names are typed in order, out of order and with a slip."""

import random
from contextlib import ExitStack

from . import data, meilisearch
from .building import COSTS, built
from .checking import check_presence
from .clients import BASELINE, STOCK, TYPEAHEAD, on_stdio
from .race import median, p99, print_table, race, ratios, share_with_total
from .retyping import reversed_words, with_a_slip


def smart(options):
    files = {size: built(options, size, "smart") for size in options.sizes}
    costs = []
    with ExitStack() as running:
        start = running.enter_context
        contenders = {STOCK: start(on_stdio(*BASELINE, "fixed"))}
        for size, (file, _) in files.items():
            contenders[f"typeahead, {size}"] = start(on_stdio(*TYPEAHEAD, "serve", file))
            if meilisearch.is_installed() and size != "10M":
                label = f"(c) Meilisearch, {size}"
                contenders[label] = start(meilisearch.of_cities(options, size, typos=True))
                costs.append([label, contenders[label].build_seconds, "", "", ""])
        records = race(contenders, mixed_typing(options.names))
        for size, (_, cost) in files.items():
            label = f"typeahead, {size}"
            costs.append([label, *cost, contenders[label].megabytes()])
    rows = []
    for label, mine in records.items():
        theirs = records.get(label.replace("typeahead", "(c) Meilisearch"))
        row = [label, len(mine), median(mine), p99(mine), *ratios(mine, records[STOCK])]
        if label.startswith("typeahead"):
            rows.append([*row, *(ratios(mine, theirs) if theirs else ["", ""])])
            rows[-1].append(share_with_total(mine))
        else:
            rows.append([*row, "", "", ""])
    heads = ["Server", "Keystrokes", "Median ms", "p99 ms", "Median ÷ (a)", "p99 ÷ (a)"]
    print_table("Smart", [*heads, "Median ÷ (c)", "p99 ÷ (c)", "With total, %"], *rows)
    print_table("Smart, building and memory", ["Server", *COSTS, "Serving MB"], *costs)
    for size in files:
        check_presence(records[f"typeahead, {size}"])


def mixed_typing(count):
    """The ways take turns, each with the next city that it applies to."""
    chance, cities, names = random.Random(4), iter(data.cities()), []
    ways = [lambda name, _: name.lower(), reversed_words, with_a_slip]
    for at in range(count):
        way, text = ways[at % len(ways)], None
        while not text:
            name, country, _ = next(cities)
            text = way(name, chance)
        # A slip can spell the start of other names, and then the meant one need not be offered.
        meant = None if way is with_a_slip else name
        names.append(data.letter_by_letter(text, country if at % 2 else None, meant))
    return names
