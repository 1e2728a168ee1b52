"""How long an index takes to build from each kind of data, against the same rows in SQLite."""

import shutil
import subprocess
import time
from functools import partial
from statistics import median

import duckdb
from tests.support.mysql import Server

from . import data
from .clients import TYPEAHEAD
from .race import print_table

ROUNDS = 3
SERVER = {"index_dir": "index-formats"}
INDEXED = {"index": {"refresh": "365d"}}


def from_sqlite(options, size, name):
    url = f"sqlite:///{data.database(options.data, size)}"
    return data.project(options.data, name, url, SERVER, match="prefix", **INDEXED)


def from_parquet(options, size, name):
    file = options.data / f"cities-{size}.parquet"
    if not file.exists():
        lines = file.with_suffix(".tsv")
        with lines.open("w", encoding="utf-8") as stream:
            stream.writelines("{}\t{}\t{}\n".format(*row) for row in data.rows(size))
        columns = {"name": "VARCHAR", "country": "VARCHAR", "population": "BIGINT"}
        rows = duckdb.read_csv(str(lines), sep="\t", quotechar="", header=False, columns=columns)
        rows.write_parquet(str(file))
        lines.unlink()
    url = f"sqlite:///{data.database(options.data, size)}"
    return data.project(options.data, name, url, SERVER, match="prefix", table=None, file=file.name)


def from_duckdb(options, size, name):
    file = options.data / f"cities-{size}.duckdb"
    if not file.exists():
        with duckdb.connect(file) as connection:
            connection.read_parquet(str(file.with_suffix(".parquet"))).create("cities")
    return data.project(options.data, name, f"duckdb:///{file}", SERVER, match="prefix", **INDEXED)


def from_mariadb(server, options, size, name):
    url = server.url(data.mariadb_database(server, size))
    return data.project(options.data, name, url, SERVER, match="prefix", **INDEXED)


# Each writes a YAML file with that name. The others are measured against the first.
ORIGINS = {"SQLite": from_sqlite, "Parquet": from_parquet, "DuckDB": from_duckdb}


def formats(options):
    with Server("mariadb") as server:
        _measure(options, ORIGINS | {"MariaDB": partial(from_mariadb, server)})


def _measure(options, origins):
    size = min(options.sizes, key=data.SIZES.get)
    files = {
        label: write(options, size, f"formats-{label.lower()}-{size}")
        for label, write in origins.items()
    }
    seconds = {label: [] for label in files}
    for _ in range(ROUNDS):  # in turns, so that a busy moment slows all alike
        shutil.rmtree(options.data / SERVER["index_dir"], ignore_errors=True)
        for label, file in files.items():
            started = time.monotonic()
            subprocess.run([*TYPEAHEAD, "index", "build", file], check=True, capture_output=True)
            seconds[label].append(time.monotonic() - started)
    answers = [
        subprocess.check_output([*TYPEAHEAD, "complete", file, "trip", "city", "sa", "--json"])
        for file in files.values()
    ]
    assert len(set(answers)) == 1, answers
    base = median(seconds["SQLite"])
    print_table(
        f"Building the index of {size} rows: median of {ROUNDS}",
        ["From", "Build s", "Times SQLite"],
        *([label, median(taken), median(taken) / base] for label, taken in seconds.items()),
    )
