"""The index: prefix matching at each size, the other modes, and what a build costs."""

from . import data, meilisearch
from .building import COSTS, built
from .chart import draw
from .checking import Checker, check_presence
from .clients import BASELINE, STOCK, on_stdio, serving
from .race import SPEED, median, p99, print_table, race, share_with_total, speed


def prefix(options):
    files, costs, every = {}, {}, {}
    others = {"(a) on our streams": on_stdio(*BASELINE, "fixed-on-our-streams")}
    for size in options.sizes:
        files[f"typeahead, {size}"], costs[f"typeahead, {size}"] = built(options, size)
        url = f"sqlite:///{data.database(options.data, size)}"
        others[f"(b) hand-written, {size}"] = on_stdio(*BASELINE, url)
        every[f"(b) hand-written, {size}"] = {"5k": 1, "235k": 5, "2M": 15, "10M": 45}[size]
        if meilisearch.is_installed() and size != "10M":
            others[f"(c) Meilisearch, {size}"] = meilisearch.of_cities(options, size, typos=False)
    with serving(files, others=others) as contenders:
        records = race(contenders, data.typed_names(options.names), every)
        memory = {label: contenders[label].megabytes() for label in costs}
    for size in options.sizes:
        Checker(data.reference(options.data, size)).check(records[f"typeahead, {size}"])
    print_table(
        "Indexed, prefix",
        ["Server", "Keystrokes", *SPEED, "Median ms, no parent"],
        *(
            [label, len(r), *speed(r, records[STOCK]), median(r, False)]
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
    with serving({mode: file for mode, (file, _) in ours.items()}) as contenders:
        records = race(contenders, rare + data.typed_names(options.names))
        memory = {label: contenders[label].megabytes() for label in ours}
    for mode in chosen:
        if mode == "typos":
            check_presence(records[mode])
        else:
            Checker(data.reference(options.data, size), mode).check(records[mode])
    rows = [[STOCK, median(records[STOCK]), p99(records[STOCK]), *[""] * 7]]
    for label, (_, cost) in ours.items():
        mine = records[label]
        rows.append(
            [label, *speed(mine, records[STOCK]), share_with_total(mine), *cost, memory[label]]
        )
    heads = ["Mode", *SPEED, "With total, %", *COSTS, "Serving MB"]
    print_table(f"Indexed, other modes, {size}", heads, *rows)
