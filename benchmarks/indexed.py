"""The index: prefix matching at each size, the other modes, and what a build costs."""

from contextlib import ExitStack

from . import data, meilisearch
from .building import COSTS, built
from .chart import draw
from .checking import Checker
from .clients import BASELINE, STOCK, TYPEAHEAD, on_stdio
from .race import median, p99, print_table, race, ratios, share_with_total


def prefix(options):
    ours = {size: built(options, size) for size in options.sizes}
    costs = {f"typeahead, {size}": cost for size, (_, cost) in ours.items()}
    with ExitStack() as running:
        start = running.enter_context
        contenders = {
            STOCK: start(on_stdio(*BASELINE, "fixed")),
            "(a) on our streams": start(on_stdio(*BASELINE, "fixed-on-our-streams")),
        }
        every = {}
        for size, (file, _) in ours.items():
            contenders[f"typeahead, {size}"] = start(on_stdio(*TYPEAHEAD, "serve", file))
            url = f"sqlite:///{data.database(options.data, size)}"
            contenders[f"(b) hand-written, {size}"] = start(on_stdio(*BASELINE, url))
            every[f"(b) hand-written, {size}"] = {"5k": 1, "235k": 5, "2M": 15, "10M": 45}[size]
            if meilisearch.is_installed() and size != "10M":
                search = meilisearch.of_cities(options, size, typos=False)
                contenders[f"(c) Meilisearch, {size}"] = start(search)
        records = race(contenders, data.typed_names(options.names), every)
        memory = {label: contenders[label].megabytes() for label in costs}
    for size in ours:
        Checker(data.reference(options.data, size)).check(records[f"typeahead, {size}"])
    heads = ["Server", "Keystrokes", "Median ms", "p99 ms", "Median ÷ (a)", "p99 ÷ (a)"]
    print_table(
        "Indexed, prefix",
        [*heads, "Median ms, no parent"],
        *(
            [label, len(r), median(r), p99(r), *ratios(r, records[STOCK]), median(r, False)]
            for label, r in records.items()
        ),
    )
    print_table(
        "Building and memory",
        ["Server", *COSTS, "Serving MB"],
        *([label, *cost, memory[label]] for label, cost in costs.items()),
    )
    draw(records, options.data / "latency.svg")


def modes(options):
    size = options.main_size
    chosen = [mode for mode in options.modes if mode in ("words", "contains", "typos")]
    ours = {mode: built(options, size, mode) for mode in chosen}
    rare = [[data.Keystroke(text, country)] for text in data.RARE_TEXTS for country in (None, "US")]
    with ExitStack() as running:
        contenders = {STOCK: running.enter_context(on_stdio(*BASELINE, "fixed"))}
        for label, (file, _) in ours.items():
            contenders[label] = running.enter_context(on_stdio(*TYPEAHEAD, "serve", file))
        records = race(contenders, rare + data.typed_names(options.names))
        memory = {label: contenders[label].megabytes() for label in ours}
    for mode in chosen:
        Checker(data.reference(options.data, size), mode).check(records[mode])
    rows = [[STOCK, median(records[STOCK]), p99(records[STOCK]), *[""] * 7]]
    for label, (_, cost) in ours.items():
        mine = records[label]
        speed = [median(mine), p99(mine), *ratios(mine, records[STOCK])]
        rows.append([label, *speed, share_with_total(mine), *cost, memory[label]])
    heads = ["Mode", "Median ms", "p99 ms", "Median ÷ (a)", "p99 ÷ (a)", "With total, %"]
    print_table(f"Indexed, other modes, {size}", [*heads, *COSTS, "Serving MB"], *rows)
