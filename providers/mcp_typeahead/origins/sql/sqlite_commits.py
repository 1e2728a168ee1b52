"""Tells when a SQLite file was last written to, also where the file's own times do not show it."""

import os
import sqlite3
import time
from pathlib import Path

from mcp_typeahead.config.sql.urls import read_only_uri


class SqliteCommits:
    """`data_version` changes with each commit, but can be compared only within one connection."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._connection: sqlite3.Connection | None = None
        self._inode = self._data_version = 0
        self._last_ns = 0

    def last_ns(self) -> int:
        """No commit came after this time, unless it also changed the file's times."""
        try:
            self._look()
        except (sqlite3.Error, OSError):  # such as while a writer has locked it
            self.close()
            self._last_ns = time.time_ns()
        return self._last_ns

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()

    def _look(self) -> None:
        is_new = self._connection is None or self._file.stat().st_ino != self._inode
        if is_new:
            self.close()
            self._inode = self._file.stat().st_ino
            uri = read_only_uri(self._file)
            self._connection = sqlite3.connect(uri, 0, uri=True, check_same_thread=False)
        assert self._connection
        [(data_version,)] = self._connection.execute("PRAGMA data_version")
        # Windows moves a file's write time only when its writer closes it.
        may_have_changed = os.name == "nt" if is_new else data_version != self._data_version
        if may_have_changed:
            self._last_ns = time.time_ns()
        self._data_version = data_version
