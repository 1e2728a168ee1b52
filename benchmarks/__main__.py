import argparse
from importlib import import_module
from pathlib import Path

from . import data

# The module of each case. Only those that run are imported.
DEFAULT_CASES = {
    "build": "building",
    "start": "starting",
    "keystrokes": "keystrokes",
    "pending": "fresh",
    "prefix": "keystrokes",
    "load": "load",
    "wrap": "wrapping",
    "wrap_start": "wrapping",
}
CASES = DEFAULT_CASES | {
    "outside": "outside",
    "finding": "finding",
    "letters": "letters",
    "fresh": "fresh",
    "guarded": "guarded",
    "chinook": "defaults",
    "million": "defaults",
    "fetched": "fetched",
    "live": "live",
    "callers": "live",
    "journal": "journaling",
    "report": "journaling",
}

parser = argparse.ArgumentParser("python -m benchmarks")
parser.add_argument("--cases", nargs="+", choices=CASES, default=list(DEFAULT_CASES))
parser.add_argument("--sizes", nargs="+", choices=data.SIZES, default=["235k", "2M", "10M"])
parser.add_argument("--names", type=int, default=300, help="how many cities are typed")
parser.add_argument("--requests", type=int, default=20_000, help="how many the load case sends")
parser.add_argument("--data", type=Path, default=Path(__file__).with_name("data"))
parser.add_argument(
    "--reuse", action="store_true", help="keep indexes and Meilisearch's stores from an earlier run"
)
parser.add_argument("--seconds", type=int, default=30, help="of changes in the fresh case")
parser.add_argument("--starts", type=int, default=5, help="how often the start case starts each")
parser.add_argument(
    "--chinook",
    metavar="FILE",
    type=lambda file: Path(file).resolve(strict=True),
    help="the Chinook sample database for SQLite, for the cases finding and chinook",
)
parser.add_argument(
    "--sets",
    metavar="DIR",
    type=lambda folder: Path(folder).resolve(strict=True),
    help="JSON files with `names` and `queries`, for the outside case",
)
parser.add_argument("--seed", type=int, default=1, help="which names the finding case draws")
parser.add_argument("--misses", action="store_true", help="print what finding and outside miss")
options = parser.parse_args()
options.data = options.data.absolute()
options.data.mkdir(parents=True, exist_ok=True)
options.main_size = "2M" if "2M" in options.sizes else options.sizes[-1]
options.small_size = "5k" if options.main_size == "5k" else "235k"
for name in options.cases:
    getattr(import_module(f".{CASES[name]}", __package__), name)(options)
