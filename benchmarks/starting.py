"""From the start of a process to the first answer of an index that is already built."""

import compileall
import statistics
import time

import mcp_typeahead

from . import data
from .building import indexed_ids
from .clients import BASELINE, TYPEAHEAD, on_stdio
from .targets import report

PATIENCE = 60  # seconds


def start(options):
    # An installed package is compiled, as the SDK is. A checkout may not be.
    compileall.compile_dir(mcp_typeahead.__path__[0], quiet=1)
    commands = [[*TYPEAHEAD, "serve", indexed_ids(options, options.main_size)], BASELINE]
    name, country, _ = next(c for c in data.cities() if c[0].isalpha() and len(c[0]) > 8)
    first_letter = data.Keystroke(name[0], country)
    # This one has to wait for what close matches need, which is else read after the first answer.
    slip = data.Keystroke(name[:4] + name[3:], country)
    report(
        "Starting",
        [f"Start, {options.main_size}, ÷ no work", *_ratio(commands, first_letter, options)],
        [f"Start with a slip, {options.main_size}, ÷ no work", *_ratio(commands, slip, options)],
    )


def _ratio(commands, keystroke, options):
    runs = [
        [_first_answer(command, keystroke) for command in commands] for _ in range(options.starts)
    ]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    return ours / theirs, f"{ours:.2f} s ÷ {theirs:.2f} s"


def _first_answer(command, keystroke):
    started = time.perf_counter()
    with on_stdio(*command) as client:
        while not client(keystroke)[1]["values"]:
            assert time.perf_counter() - started < PATIENCE, "no answer from the index"
        return time.perf_counter() - started
