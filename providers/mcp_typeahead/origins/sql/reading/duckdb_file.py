"""DuckDB. While we hold its file no other process can write, so it is open only during a read."""

import atexit
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb
from sqlalchemy import text
from sqlalchemy.dialects.postgresql.base import PGDialect

from mcp_typeahead.concurrency.deadline import NEVER
from mcp_typeahead.errors import SourceFailure, Timeout
from mcp_typeahead.origins.sql.live.dialect import BATCH_ROWS, Cells, Unreachable
from mcp_typeahead.origins.sql.live.relation import name_parts
from mcp_typeahead.origins.sql.live.via import Join

from .base import IndexOnlyDatabase, Reading
from .statements import AnySelect

_WRITES_SQL = PGDialect(paramstyle="qmark")  # type: ignore[no-untyped-call]
_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
# The messages of other errors can quote a row or a parameter.
_QUOTE_NO_DATA = (duckdb.CatalogException, duckdb.BinderException, duckdb.ParserException)
_CONSTRAINTS = """SELECT constraint_column_names, referenced_column_names FROM duckdb_constraints()
    WHERE constraint_type = :kind AND lower(schema_name) = :schema AND lower(table_name) = :table
    AND lower(coalesce(referenced_table, '')) = :referred"""
_open_inodes = defaultdict[Path, list[int]](list)  # one for each connection of this process
_has_closed = threading.Condition()
_is_exiting = threading.Event()
_SECONDS_TO_LEAVE = 10.0


class DuckDbFile(IndexOnlyDatabase):
    @contextmanager
    def reading(self, select: AnySelect, deadline: float) -> Iterator[Reading]:
        compiled = select.compile(dialect=_WRITES_SQL)
        values = [compiled.params[name] for name in getattr(compiled, "positiontup", None) or ()]
        file = self.address.file.resolve()
        with _after_readers_of_old_file(file, deadline), self._connection(deadline) as connection:
            if [each.type for each in connection.extract_statements(str(compiled))] != [
                duckdb.StatementType.SELECT
            ]:
                raise SourceFailure("the query is not one SELECT")
            try:
                connection.execute(str(compiled), values)
            except duckdb.ConversionException as error:
                if not any(
                    f"'{value}'" in str(error) or f'"{value}"' in str(error) for value in values
                ):
                    raise
                yield Reading([], iter(()))  # text that cannot be the wanted type matches nothing
                return
            yield Reading([column[0] for column in connection.description], _batches(connection))

    def primary_key(self, table: str) -> list[str]:
        return next((names for names, _ in self._constraints("PRIMARY KEY", table, "")), [])

    def foreign_keys(self, table: str, referred: str) -> list[Join]:
        keys = self._constraints("FOREIGN KEY", table, name_parts(referred)[-1])
        return [list(zip(ours, theirs, strict=True)) for ours, theirs in keys]

    def _constraints(self, kind: str, table: str, referred: str) -> list[Cells]:
        *_, schema, bare = "main", *name_parts(table.lower())
        names = {"kind": kind, "schema": schema, "table": bare, "referred": referred.lower()}
        return self.read(text(_CONSTRAINTS).bindparams(**names), None, NEVER)[1]

    @contextmanager
    def _connection(self, deadline: float) -> Iterator[duckdb.DuckDBPyConnection]:
        """Lends it weakly, since freeing it enters the driver, and so must happen here."""
        try:
            connection = duckdb.connect(str(self.address.file), read_only=True, config=_SETTINGS)
        except duckdb.Error as error:
            raise Unreachable(f"cannot open {self.address}: {_first_line(error)}") from None
        done = threading.Event()
        watch = threading.Thread(target=_interrupt, args=(connection, deadline, done), daemon=True)
        watch.start()
        try:
            yield weakref.proxy(connection)
        except duckdb.InterruptException:
            raise Timeout from None
        except _QUOTE_NO_DATA as error:
            raise SourceFailure(" ".join(str(error).partition("\n\n")[0].split())) from None
        except duckdb.Error as error:
            raise SourceFailure("DuckDB refused the query", detail=_first_line(error)) from None
        finally:
            done.set()
            watch.join()
            connection.close()
            del connection


@contextmanager
def _after_readers_of_old_file(file: Path, deadline: float) -> Iterator[None]:
    """DuckDB reuses an open file by its path, even once it is replaced. Wait until it is closed."""
    inode = 0
    with suppress(OSError):  # connecting will report it
        inode = file.stat().st_ino
    with _has_closed:
        others, seconds = _open_inodes[file], min(deadline - time.monotonic(), 1e6)
        if (
            not _has_closed.wait_for(lambda: set(others) <= {inode}, seconds)
            or _is_exiting.is_set()
        ):
            raise Timeout
        others.append(inode)
    try:
        yield
    finally:
        with _has_closed:
            others.remove(inode)
            _has_closed.notify_all()


@atexit.register
def _stop_readers() -> None:
    """Python ends daemon threads by force, and one that is inside DuckDB aborts the process."""
    with _has_closed:
        _is_exiting.set()
        _has_closed.wait_for(lambda: not any(_open_inodes.values()), _SECONDS_TO_LEAVE)


def _batches(connection: duckdb.DuckDBPyConnection) -> Iterator[list[Any]]:
    while batch := connection.fetchmany(BATCH_ROWS):
        yield batch
        if _is_exiting.is_set():
            raise Timeout


def _interrupt(connection: Any, deadline: float, done: threading.Event) -> None:
    """Again and again, since an interrupt is lost if it comes before the statement starts."""
    while not done.wait(0.02):
        if _is_exiting.is_set() or time.monotonic() > deadline:
            connection.interrupt()


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
