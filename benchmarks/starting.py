"""From the start of a process to the first answer of an index that is already built."""

import statistics
import time

from . import data
from .building import built
from .clients import BASELINE, STOCK, TYPEAHEAD, completion_params, on_stdio
from .race import print_table

PATIENCE = 60  # seconds


def start(options):
    commands = {STOCK: [*BASELINE, "fixed"]}
    for size in options.sizes:
        commands[f"typeahead, {size}"] = [*TYPEAHEAD, "serve", built(options, size, "smart")[0]]
    # Live SQL forgives no slip, so only the index finds anything for this.
    name, country, _ = next(c for c in data.cities() if c[0].isalpha() and len(c[0]) > 8)
    keystroke = data.Keystroke(name[:4] + name[3:], country)
    runs = {label: [] for label in commands}
    for _ in range(options.starts):
        for label, command in commands.items():
            runs[label].append(_first_answer(command, keystroke))
    seconds = {label: statistics.median(s for s, _ in mine) for label, mine in runs.items()}
    smallest = options.sizes[0]
    print_table(
        f"Starting, {options.starts} times each",
        ["Server", "Median s", f"÷ {smallest}", "Errors before the first answer"],
        *(
            [label, s, s / seconds[f"typeahead, {smallest}"], sum(e for _, e in runs[label])]
            for label, s in seconds.items()
        ),
    )


def _first_answer(command, keystroke):
    started, errors = time.perf_counter(), 0
    with on_stdio(*command) as client:
        while (seconds := time.perf_counter() - started) < PATIENCE:
            _, response = client.call("completion/complete", completion_params(keystroke))
            if "result" not in response:
                errors += 1
            elif response["result"]["completion"]["values"]:
                return time.perf_counter() - started, errors
    raise AssertionError(f"no answer from the index in {seconds:.0f} s")
