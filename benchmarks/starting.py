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
    # On a large table, only the index forgives this slip.
    name, country, _ = next(c for c in data.cities() if c[0].isalpha() and len(c[0]) > 8)
    keystroke = data.Keystroke(name[:4] + name[3:], country)
    runs = [
        [_first_answer(command, keystroke) for command in commands] for _ in range(options.starts)
    ]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    work = f"Start, {options.main_size}, ÷ no work"
    report("Starting", [work, ours / theirs, f"{ours:.2f} s ÷ {theirs:.2f} s"])


def _first_answer(command, keystroke):
    started = time.perf_counter()
    with on_stdio(*command) as client:
        while not client(keystroke)[1]["values"]:
            assert time.perf_counter() - started < PATIENCE, "no answer from the index"
        return time.perf_counter() - started
