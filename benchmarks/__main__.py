import argparse
from pathlib import Path

from . import data, indexed, live, load, wrapping

CASES = {
    case.__name__: case
    for case in (indexed.prefix, indexed.modes, live.live, wrapping.wrap, load.load)
}

parser = argparse.ArgumentParser("python -m benchmarks")
parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
parser.add_argument("--sizes", nargs="+", choices=data.SIZES, default=["235k", "2M", "10M"])
parser.add_argument("--names", type=int, default=300, help="how many cities are typed")
parser.add_argument("--requests", type=int, default=100_000, help="how many the load case sends")
parser.add_argument("--data", type=Path, default=Path(__file__).with_name("data"))
parser.add_argument("--reuse", action="store_true", help="keep indexes from an earlier run")
options = parser.parse_args()
options.data = options.data.absolute()
options.data.mkdir(parents=True, exist_ok=True)
options.main_size = "2M" if "2M" in options.sizes else options.sizes[-1]
for name in options.cases:
    CASES[name](options)
