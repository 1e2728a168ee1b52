"""The index: prefix matching at each size, the other modes, and what a build costs."""

import shutil
import subprocess
import sys
import time
from contextlib import ExitStack

from . import data
from .chart import draw
from .checking import Checker
from .clients import BASELINE, TYPEAHEAD, meilisearch, on_stdio
from .race import median, p99, print_table, race

STOCK = "(a) stock SDK, no work"
# From a small process, since a child's peak memory starts at its parent's size.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=-3);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def built(options, size, mode="prefix", server=None):
    """The YAML file, and the seconds, peak memory and file size of building its index."""
    keys = {"typos": True} if mode == "typos" else {"match": mode}
    url = f"sqlite:///{data.database(options.data, size)}"
    file = data.project(
        options.data,
        f"{mode}-{size}",
        url,
        server,
        index={"refresh": "365d"},
        count_timeout="20ms",
        **keys,
    )
    started = time.monotonic()
    if not options.reuse or "not built" in _status(file):
        peak = float(
            subprocess.check_output(
                [sys.executable, "-c", _PEAK, *TYPEAHEAD, "index", "build", file]
            )
        )
        cost = [time.monotonic() - started, peak / (1e6 if sys.platform == "darwin" else 1e3)]
    else:
        cost = ["reused", ""]
    return file, [*cost, _status(file).split(" MB")[0].split()[-1]]


def _status(file):
    return subprocess.check_output([*TYPEAHEAD, "index", "status", file], text=True)


def prefix(options):
    files = {size: built(options, size) for size in options.sizes}
    with ExitStack() as running:
        start = running.enter_context
        contenders = {
            STOCK: start(on_stdio(*BASELINE, "fixed")),
            "(a) on our streams": start(on_stdio(*BASELINE, "fixed-on-our-streams")),
        }
        every = {}
        for size, (file, _) in files.items():
            contenders[f"typeahead, {size}"] = start(on_stdio(*TYPEAHEAD, "serve", file))
            url = f"sqlite:///{data.database(options.data, size)}"
            contenders[f"(b) hand-written, {size}"] = start(on_stdio(*BASELINE, url))
            every[f"(b) hand-written, {size}"] = {"5k": 1, "235k": 5, "2M": 15, "10M": 45}[size]
            if shutil.which("meilisearch") and size != "10M":
                contenders[f"(c) Meilisearch, {size}"] = start(meilisearch(options.data, size))
        records = race(contenders, data.typed_names(options.names), every)
        memory = {size: contenders[f"typeahead, {size}"].megabytes() for size in files}
    for size in files:
        Checker(data.database(options.data, size)).check(records[f"typeahead, {size}"])
    stock = records[STOCK]
    print_table(
        "Indexed, prefix",
        [
            "Server",
            "Keystrokes",
            "Median ms",
            "p99 ms",
            "Median ÷ (a)",
            "p99 ÷ (a)",
            "Median ms, no parent",
        ],
        *(
            [
                label,
                len(r),
                median(r),
                p99(r),
                median(r) / median(stock),
                p99(r) / p99(stock),
                median(r, False),
            ]
            for label, r in records.items()
        ),
    )
    print_table(
        "Building and memory",
        ["Rows", "Build s", "Building MB", "File MB", "Serving MB"],
        *([size, *cost, memory[size]] for size, (_, cost) in files.items()),
    )
    draw(records, options.data / "latency.svg")


def modes(options):
    files = {
        mode: built(options, options.main_size, mode) for mode in ("words", "contains", "typos")
    }
    rare = [[data.Keystroke(text, country)] for text in data.RARE_TEXTS for country in (None, "US")]
    with ExitStack() as running:
        contenders = {STOCK: running.enter_context(on_stdio(*BASELINE, "fixed"))}
        contenders |= {
            m: running.enter_context(on_stdio(*TYPEAHEAD, "serve", f))
            for m, (f, _) in files.items()
        }
        records = race(contenders, rare + data.typed_names(options.names))
        memory = {mode: contenders[mode].megabytes() for mode in files}
    rows = [[STOCK, median(records[STOCK]), p99(records[STOCK]), *[""] * 6]]
    for mode, (_, cost) in files.items():
        mine = records[mode]
        Checker(data.database(options.data, options.main_size), mode).check(mine)
        omitted = 100 * sum("total" not in answer for _, _, answer in mine) / len(mine)
        rows.append(
            [
                mode,
                median(mine),
                p99(mine),
                p99(mine) / p99(records[STOCK]),
                omitted,
                *cost,
                memory[mode],
            ]
        )
    heads = [
        "Mode",
        "Median ms",
        "p99 ms",
        "p99 ÷ (a)",
        "No total, %",
        "Build s",
        "Building MB",
        "File MB",
        "Serving MB",
    ]
    print_table(f"Indexed, other modes, {options.main_size}", heads, *rows)
