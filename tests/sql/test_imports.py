"""A file loads the libraries of its own databases, and no others."""

import os
import re
import sys

from support.product import over_stdio, sqlite, typeahead, values

LIBRARIES = {"sqlalchemy", "aiosqlite", "asyncpg", "asyncmy", "duckdb"}
LOGGING_IMPORTS = [sys.executable, "-X", "importtime", "-m", "mcp_typeahead"]
PROMPTS = "prompts: {p: {arguments: {a: s}, template: x}}"


def loaded(log):
    return LIBRARIES & set(re.findall(r"^import time:.*\| +(\w+)$", log, re.MULTILINE))


async def test_a_file_without_a_database_loads_no_database_library(write, tmp_path):
    file, log = write("sources: {s: {values: [one]}}\n" + PROMPTS), tmp_path / "log"
    async with over_stdio(
        "serve", file, log=log, command=LOGGING_IMPORTS, env=dict(os.environ)
    ) as client:
        assert await values(client, "p", "a") == ["one"]
    assert "mcp_typeahead.project" in log.read_text()
    checked = typeahead("check", file, command=LOGGING_IMPORTS)
    assert loaded(log.read_text()) == loaded(checked.stderr) == set()


def test_sqlite_loads_no_other_driver(write, tmp_path):
    sqlite(tmp_path / "d.db", "CREATE TABLE t AS SELECT 'one' AS value")
    file = write("databases: {d: 'sqlite:///d.db'}\nsources: {s: {table: t}}\n" + PROMPTS)
    completed = typeahead("complete", file, "p", "a", command=LOGGING_IMPORTS)
    assert loaded(completed.stderr) == {"sqlalchemy", "aiosqlite"}
