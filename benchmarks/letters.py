"""How many letters of a name must be typed until it is among the first five.

To measure another checkout, put its `providers` on PYTHONPATH, and give it its own `--data`.
"""

import asyncio
import random
from itertools import islice
from statistics import mean

from mcp_typeahead import Completer

from . import data
from .building import indexed_names
from .race import print_table
from .retyping import last_word_first, plain, with_a_slip

_FIRST = 5
_WAYS = {
    "as written": lambda name, _: plain(name),
    "with a slip": with_a_slip,
    "from its last word": last_word_first,
}


def letters(options):
    size, rows = options.small_size, []
    for mode in ("prefix", "smart"):
        file = indexed_names(options, size, mode)
        for label, way in _WAYS.items():
            chance = random.Random(options.seed)
            typed = ((name, way(name, chance)) for name, _, _ in data.cities()[: data.SIZES[size]])
            pairs = list(islice((pair for pair in typed if pair[1]), options.names))
            needed = asyncio.run(_letters_needed(file, pairs))
            # A name that never shows costs all of its letters.
            spent = [count or len(text) for count, (_, text) in zip(needed, pairs, strict=True)]
            length = mean(float(len(text)) for _, text in pairs)
            rows.append(
                [mode, label, float(mean(spent)), length, 100 * needed.count(None) / len(pairs)]
            )
    heads = ["Mode", "Typed", "Letters needed", "Letters in all", "Never shown, %"]
    print_table(f"Letters until the name is among the first five, {size}", heads, *rows)


async def _letters_needed(file, pairs):
    async def needed(name, text):
        for count in range(1, len(text) + 1):
            if name in (await completer.complete("trip", "city", text[:count])).values[:_FIRST]:
                return count
        return None

    async with Completer.from_file(file) as completer:
        return [await needed(name, text) for name, text in pairs]
