"""Files for DuckDB, and for Firebird, which runs inside the process that opens it."""

import os
from contextlib import closing
from pathlib import Path

import duckdb
from sqlalchemy import NullPool, create_engine

from .programs import lacking


def embed_firebird(folder):
    """Without `Providers`, a failure to load the engine would try a server on localhost."""
    home = next(Path("/usr/lib").glob("*/firebird/3.0"), None)
    if home is None:
        lacking("Firebird", "install Debian's firebird3.0-server-core and libfbclient2")
    for part in ("plugins", "intl", "firebird.msg", "plugins.conf"):
        (folder / part).symlink_to(home / part)
    # Classic mode lets several processes open one file.
    (folder / "firebird.conf").write_text("Providers = Engine12\nServerMode = Classic\n")
    os.environ |= {"FIREBIRD": str(folder), "FIREBIRD_LOCK": str(folder)}


def create(kind, folder, script):
    if kind == "duckdb":
        url = f"duckdb:///{folder}/data.duckdb"
    else:
        from firebird.driver import create_database

        create_database(f"{folder}/data.fdb", user="sysdba", charset="UTF8").close()
        url = f"firebird+firebird://sysdba@/{folder}/data.fdb?charset=UTF8"
    run(url, script)
    return url


def run(url, script, rows=None):
    """With `rows`, the script is one statement with ? for their cells."""
    if url.startswith("duckdb"):
        with duckdb.connect(url.removeprefix("duckdb:///")) as connection:
            connection.begin()
            connection.executemany(script, rows) if rows else connection.execute(script)
            connection.commit()
        return
    with closing(create_engine(url, poolclass=NullPool).raw_connection()) as connection:
        for statement in filter(str.strip, script.split(";")):
            with closing(connection.cursor()) as cursor:
                cursor.executemany(statement, rows) if rows else cursor.execute(statement)
            connection.commit()
