"""An index for a case, and what it costs to build."""

import json
import subprocess
import time
from contextlib import suppress

import psutil

from . import data, meilisearch
from .clients import TYPEAHEAD
from .targets import report

ID_AND_TITLE = {
    "table": None,
    "query": "SELECT rowid AS id, * FROM cities",
    "value": "id",
    "title": "name",
}
_SECONDS_BETWEEN_SAMPLES = 0.25  # a sample takes CPU time from the build
_built_in_this_run = set()


def build(options):
    figures = []
    for size in options.sizes:
        file = indexed_ids(options, size)
        seconds, peak = json.loads(file.with_suffix(".cost").read_text())
        ours = f"{seconds:.1f} s{_when(file in _built_in_this_run)}"
        file_size = _status(file).split(" MB")[0].split()[-1]
        figures.append([f"Build, {size}, peak MB", peak, f"{ours}; a file of {file_size} MB"])
        if meilisearch.takes_part(size):
            with meilisearch.of_ids(options, size) as search:
                theirs = f"{search.build_seconds:.1f} s{_when(search.is_new)}"
            ratio = seconds / search.build_seconds
            figures.append([f"Build, {size}, ÷ Meilisearch", ratio, f"{ours} ÷ {theirs}"])
    report("Building", *figures)


def indexed_ids(options, size, mode="smart", server=None):
    """The YAML file for the main shape: an integer id with a title, under one parent."""
    database = data.database(options.data, size)
    return indexed(options, f"ids-{mode}-{size}", database, mode, server, **ID_AND_TITLE)


def indexed_names(options, size, mode):
    database = data.database(options.data, size)
    return indexed(options, f"{mode}-{size}", database, mode, timeout="60s")


def indexed(options, name, database, mode, server=None, **keys):
    """A YAML file whose index is built. The build's seconds and peak MB are noted beside it."""
    keys |= {"match": mode, "index": {"refresh": "365d"}, "count_timeout": "20ms"}
    file = data.project(options.data, name, f"sqlite:///{database}", server, **keys)
    cost = file.with_suffix(".cost")
    if file in _built_in_this_run:
        return file
    if options.reuse and cost.exists() and "not built" not in _status(file):
        return file
    started = time.monotonic()
    peak = peak_megabytes([*TYPEAHEAD, "index", "build", file])
    cost.write_text(json.dumps([time.monotonic() - started, peak]))
    _built_in_this_run.add(file)
    return file


def peak_megabytes(command):
    """Runs the command, and samples the memory of all of its processes together."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, _bytes_with_children(psutil.Process(process.pid)))
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_BETWEEN_SAMPLES)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1e6


def _bytes_with_children(parent):
    """PSS counts a shared page once. Only Linux has it; RSS counts such a page for each process."""
    total = 0
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):  # it has just ended
            total += process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss
    return total


def _status(file):
    return subprocess.check_output([*TYPEAHEAD, "index", "status", file], text=True)


def _when(is_new):
    return "" if is_new else " (an earlier run)"
