"""Parquet, through DuckDB, which reads only the columns that are named and makes them text."""

import glob
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.extras import require_extra
from mcp_typeahead.origins.records.paths import after

from .format import Format
from .tables import MAX_CELL_LENGTH

MAX_ROWS = 100_000_000
_BYTES_FOR_A_ROW = 30  # at least, since a column of repeats takes almost none
_BATCH = 1000
_SETTINGS: dict[str, Any] = {
    "threads": 1,
    "memory_limit": "512MiB",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
}
_TABLE = "read_parquet($file, hive_partitioning = false)"
_TOO_LONG = f"a cell is longer than {MAX_CELL_LENGTH:,} bytes"
_NESTED = json.JSONDecoder(
    parse_int=str, parse_float=lambda text: text.removesuffix(".0"), parse_constant=lambda _: None
)


@dataclass(frozen=True)
class Parquet(Format):
    def text_size(self) -> int:
        with self._connection() as connection:
            rows, unpacked = self._run(
                connection,
                "SELECT (SELECT sum(num_rows) FROM parquet_file_metadata($file)), "
                "(SELECT coalesce(sum(total_uncompressed_size), 0) FROM parquet_metadata($file))",
            ).fetchone()
        if rows > MAX_ROWS:
            raise SourceFailure(f"{self.file} has more than {MAX_ROWS:,} rows; split it")
        return int(max(self.file.stat().st_size, unpacked, rows * _BYTES_FOR_A_ROW))

    def describe(self, columns: Columns) -> Columns:
        with self._connection() as connection:
            self._types(connection, columns)
        return columns

    def records(self, columns: Columns | None) -> Iterator[tuple[int, dict[str, Any]]]:
        with self._connection() as connection:
            types = self._types(connection, columns)
            names, nested = list(types), [name for name in types if _is_nested(types[name])]
            cells = ", ".join(_bounded(_as_text(name, kind)) for name, kind in types.items())
            result, read = self._run(connection, f"SELECT {cells} FROM {_TABLE}"), 0
            while batch := result.fetchmany(_BATCH):
                records = [dict(zip(names, row, strict=False)) for row in batch]
                for name in nested:
                    for record in records:
                        record[name] = _NESTED.decode(record[name] or "null")
                yield from enumerate(records, read + 1)
                read += len(batch)

    def _types(self, connection: Any, columns: Columns | None) -> dict[str, str]:
        """Of the columns that are needed."""
        described = self._run(connection, f"DESCRIBE SELECT * FROM {_TABLE}").fetchall()
        types = {name: kind for name, kind, *_ in described}
        if columns is None:
            return types
        paths = list(filter(None, [*columns.texts, columns.rank]))
        nested = [name for name in types if _is_nested(types[name])]
        inside = {path: name for path in paths for name in nested if after(name, path)}
        spelled = columns.among([*types, *(inside.keys() - types.keys())])
        needed = {*spelled.texts, spelled.rank, *inside.values()}
        return {name: kind for name, kind in types.items() if name in needed}

    def _run(self, connection: Any, sql: str) -> Any:
        return connection.execute(sql, {"file": glob.escape(str(self.file))})

    @contextmanager
    def _connection(self) -> Iterator[Any]:
        require_extra("parquet", "duckdb", f"reading {self.file.name}")
        import duckdb

        try:
            with duckdb.connect(config=_SETTINGS) as connection:
                connection.execute("SET enable_progress_bar = false")
                yield connection
        except (duckdb.Error, UnicodeError) as error:
            if _TOO_LONG in str(error):
                raise SourceFailure(f"{self.file}: {_TOO_LONG}") from None
            problem = f"{self.file} is damaged, is not Parquet, or takes over 512 MiB to read"
            raise SourceFailure(problem, detail=str(error).partition("\n")[0][:300]) from None


def _is_nested(kind: str) -> bool:
    return kind.endswith("]") or kind.startswith(("STRUCT", "MAP", "JSON", "VARIANT"))


def _as_text(name: str, kind: str) -> str:
    """SQL for the text that a CSV file would hold: `42` for 42.0, and a date for its midnight."""
    column = '"' + name.replace('"', '""') + '"'
    if _is_nested(kind):
        return f"CAST(to_json({column}) AS VARCHAR)"
    if kind in ("FLOAT", "DOUBLE"):
        return rf"nullif(regexp_replace(CAST({column} AS VARCHAR), '\.0$|^-?nan$', ''), '')"
    if kind.startswith("TIMESTAMP"):
        in_utc = f"make_timestamp(epoch_us({column}))" if "ZONE" in kind else column
        return f"regexp_replace(CAST({in_utc} AS VARCHAR), ' 00:00:00$', '')"
    # Some writers do not mark their text as text.
    return f"try(decode({column}))" if kind == "BLOB" else f"CAST({column} AS VARCHAR)"


def _bounded(text: str) -> str:
    return f"CASE WHEN strlen({text}) > {MAX_CELL_LENGTH} THEN error('{_TOO_LONG}') ELSE {text} END"
