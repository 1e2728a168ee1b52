"""The index: prefix matching at each size, the other modes, and what a build costs."""

from contextlib import ExitStack

from . import data, meilisearch
from .building import COSTS, installations
from .chart import draw
from .checking import Checker
from .clients import BASELINE, STOCK, on_stdio
from .race import median, p99, print_table, race, ratios, share_with_total


def prefix(options):
    ours = {s: installations(options, f"typeahead, {s}", s, "prefix") for s in options.sizes}
    costs = {label: cost for size in ours for label, (_, cost) in ours[size].items()}
    with ExitStack() as running:
        start = running.enter_context
        contenders = {
            STOCK: start(on_stdio(*BASELINE, "fixed")),
            "(a) on our streams": start(on_stdio(*BASELINE, "fixed-on-our-streams")),
        }
        every = {}
        for size in ours:
            for label, (command, _) in ours[size].items():
                contenders[label] = start(on_stdio(*command))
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
    _compare_with_released(records, costs)
    current = {label: r for label, r in records.items() if not label.endswith("released")}
    draw(current, options.data / "latency.svg")


def modes(options):
    size, ours = options.main_size, {}
    chosen = [mode for mode in options.modes if mode in ("words", "contains", "typos")]
    for mode in chosen:
        ours |= installations(options, mode, size, mode)
    rare = [[data.Keystroke(text, country)] for text in data.RARE_TEXTS for country in (None, "US")]
    with ExitStack() as running:
        contenders = {STOCK: running.enter_context(on_stdio(*BASELINE, "fixed"))}
        for label, (command, _) in ours.items():
            contenders[label] = running.enter_context(on_stdio(*command))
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
    _compare_with_released(records, {label: cost for label, (_, cost) in ours.items()})


def _compare_with_released(records, costs):
    rows = []
    for label in costs:
        if (released := f"{label}, released") in costs:
            now, then = costs[label][0], costs[released][0]
            building = "" if "reused" in (now, then) else now / then
            rows.append([label, *ratios(records[label], records[released]), building])
    if rows:
        print_table("Divided by the released version", ["Server", "Median", "p99", "Build"], *rows)
