"""An index for a case, and what it costs to build."""

import subprocess
import sys
import time

from . import data
from .clients import TYPEAHEAD

MODES = ["prefix", "words", "contains", "typos", "smart"]
COSTS = ["Build s", "Building MB", "File MB"]
# From a small process, since a child's peak memory starts at its parent's size.
_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=-3);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
_costs = {}  # cases of one run share an index


def project(options, name, database, mode, server=None, **keys):
    keys |= {"match": "prefix", "typos": True} if mode == "typos" else {"match": mode}
    keys |= {"index": {"refresh": "365d"}, "count_timeout": "20ms"}
    return data.project(options.data, name, f"sqlite:///{database}", server, **keys)


def built(options, size, mode="prefix", server=None, **keys):
    """The YAML file for the cities under one parent, and the `COSTS` of its index."""
    database = data.database(options.data, size)
    file = project(options, f"{mode}-{size}", database, mode, server, **keys)
    return file, build(options, file)


def build(options, file):
    def status():
        return subprocess.check_output([*TYPEAHEAD, "index", "status", file], text=True)

    if file not in _costs:
        cost = ["reused", ""]
        if not options.reuse or "not built" in status():
            started = time.monotonic()
            command = [sys.executable, "-c", _PEAK, *TYPEAHEAD, "index", "build", file]
            peak = float(subprocess.check_output(command))
            cost = [time.monotonic() - started, peak / (1e6 if sys.platform == "darwin" else 1e3)]
        _costs[file] = [*cost, status().split(" MB")[0].split()[-1]]
    return _costs[file]
