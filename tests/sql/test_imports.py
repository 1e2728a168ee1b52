"""A file loads the libraries of its own databases, and no others."""

import os
import re
import sys

import pytest

from support.product import over_stdio, sqlite, typeahead, values

LIBRARIES = {"sqlalchemy", "aiosqlite", "asyncpg", "asyncmy", "duckdb"}
LOGGING_IMPORTS = [sys.executable, "-X", "importtime", "-m", "mcp_typeahead"]
PROMPTS = "prompts: {p: {arguments: {a: s}, template: x}}"


def loaded(log, libraries=LIBRARIES):
    return libraries & set(re.findall(r"^import time:.*\| +(\w+)$", log, re.MULTILINE))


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
    assert loaded(completed.stderr) == {"aiosqlite"}


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_help_and_version_load_no_large_library(option):
    log = typeahead(option, command=LOGGING_IMPORTS).stderr
    assert loaded(log, {"typer", "mcp", "pydantic", "numpy", "jinja2", *LIBRARIES}) == {"typer"}


@pytest.mark.parametrize("command", ["index build {}", "check {}", "complete {} p a --json"])
def test_a_command_that_serves_no_client_loads_no_sdk(command, write, tmp_path):
    sqlite(tmp_path / "d.db", "CREATE TABLE t AS SELECT 'one' AS value")
    sources = "databases: {d: 'sqlite:///d.db'}\nsources: {s: {table: t, index: true}}\n"
    file = write("server: {index_dir: index}\n" + sources + PROMPTS)
    log = typeahead(
        *(word.format(file) for word in command.split()), command=LOGGING_IMPORTS
    ).stderr
    assert loaded(log, {"aiosqlite", "mcp", "mcp_types"}) == {"aiosqlite"}


def test_wrap_can_start_its_host_before_the_sdk_is_loaded():
    command = [sys.executable, "-X", "importtime", "-c", "import mcp_typeahead.server.wrap.serve"]
    assert loaded(typeahead(command=command).stderr, {"yaml", "mcp", "mcp_types"}) == {"yaml"}
