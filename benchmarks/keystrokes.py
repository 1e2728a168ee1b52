"""A keystroke on an index: with the default matching, and with `match: prefix`."""

import random

from . import data, meilisearch
from .building import indexed_ids
from .checking import check
from .clients import STOCK, serving
from .race import median, p99, race
from .retyping import reversed_words, with_a_slip, with_an_extra_word
from .targets import report


def keystrokes(options):
    sizes = [size for size in options.sizes if size in ("2M", "10M")] or [options.main_size]
    files = {size: indexed_ids(options, size) for size in sizes}
    peers = {
        f"Meilisearch, {size}": meilisearch.of_ids(options, size)
        for size in sizes
        if meilisearch.takes_part(size)
    }
    with serving(files, others=peers) as contenders:
        records = race(contenders, mixed_typing(options.names))
        memory = [[f"Serving, {size}, MB", contenders[size].megabytes(), ""] for size in sizes]
    figures = []
    for size in sizes:
        figures += against_no_work(f"Keystroke, {size}", records[size], records[STOCK])
        figures.append(check(records[size], options, size, "smart"))
    for peer in peers:
        figures += against_no_work(peer, records[peer], records[STOCK])
    report("Keystrokes", *figures, *memory)


def prefix(options):
    size = options.main_size
    with serving({size: indexed_ids(options, size, "prefix")}) as contenders:
        records = race(contenders, data.typed_names(options.names))
    checked = check(records[size], options, size, "prefix")
    report("Prefix", *against_no_work(f"Prefix, {size}", records[size], records[STOCK]), checked)


def against_no_work(work, records, stock):
    for measure in (median, p99):
        ours, theirs = measure(records), measure(stock)
        source = f"{ours:.2f} ms ÷ {theirs:.2f} ms"
        yield f"{work}, {measure.__name__} ÷ no work", ours / theirs, source


def mixed_typing(count, rows=None):
    """Names as written, reversed, with a slip and with an extra word, in turns."""
    chance, cities, names = random.Random(4), enumerate(rows or data.cities(), 1), []
    close = [with_a_slip, with_an_extra_word]
    ways = [lambda name, _: name.lower(), reversed_words, *close]
    for at in range(count):
        way, text = ways[at % len(ways)], None
        while not text:
            number, (name, country, _) = next(cities)
            text = way(name, chance)
        # Such text can spell the start of other names, and then the meant one need not be offered.
        meant = (None, None) if way in close else (name, number)
        names.append(data.letter_by_letter(text, country if at // len(ways) % 2 else None, *meant))
    return names
