"""The same rows, held in every way that the product offers."""

import asyncio
import csv
import itertools
import json
import sqlite3
from contextlib import asynccontextmanager, closing

import asyncpg
from sqlalchemy import make_url

from mcp_typeahead import Completer

from . import index_only, mysql
from .internals import build_indexes
from .product import sqlite
from .sql_text import literal

LIVE = ["sqlite", "postgresql"]
INDEXED = ["values", "file", "sqlite-index", "postgresql-index"]
MYSQL = ["mariadb", "mysql"]
INDEX_ONLY = ["duckdb", "firebird"]
COLUMNS = ["name", "label", "about", "alias", "score", "land", "kind"]
_numbers = itertools.count()


class Backend:
    def __init__(self, name, folder, server_url):
        self.name = name
        self.is_live = name in LIVE + MYSQL
        self._folder = folder
        self._url = server_url

    @asynccontextmanager
    async def holding(self, rows, multiple=False, **keys):
        """Yields `ask(text, **parents)`. A row is a dict of COLUMNS, or just a name."""
        rows = [{"name": row} if not isinstance(row, dict) else row for row in rows]
        table = [[row.get(column) for column in COLUMNS] for row in rows]
        folder = self._folder / f"rows{next(_numbers)}"
        folder.mkdir()
        source, databases = await self._store(table, folder)
        # A list without a rank keeps its written order, so the others' order needs one.
        source |= {"value": "name", "rank": "score", **keys}
        claims = [name for name in keys.get("depends_on", ()) if name.startswith("claim_")]
        child = {"handler": "echo:parent", "depends_on": ["item", *claims]}
        (folder / "echo.py").write_text("def parent(request): return [request.parents['item']]")
        arguments = {
            "land": {},
            "kind": {},
            "item": {"source": "item", "strict": True, "multiple": multiple},
            "child": "child",
        }
        document = {
            "server": {"index_dir": "index"},
            "databases": databases,
            "sources": {"item": source, "child": child},
            "prompts": {"p": {"arguments": arguments}},
        }
        file = folder / "typeahead.yaml"
        file.write_text(json.dumps(document, ensure_ascii=False))
        if "index" in source:
            await build_indexes(file)
        async with Completer.from_file(file) as completer:
            yield Asker(completer, databases.get("main"), folder.name)

    async def _store(self, table, folder):
        if self.name == "values":
            cells = (
                {c: "" if v is None else str(v) for c, v in zip(COLUMNS, r, strict=True)}
                for r in table
            )
            return {"values": list(cells)}, {}
        if self.name == "file":
            with (folder / "rows.csv").open("w", newline="") as file:
                csv.writer(file).writerows([COLUMNS, *table])
            return {"file": "rows.csv"}, {}
        source = {"table": folder.name, "timeout": "30s", "count_timeout": "30s"}
        source |= {} if self.is_live else {"index": True}
        typed = ", ".join(f"{c} {'integer' if c == 'score' else 'text'}" for c in COLUMNS)
        if self.name.startswith("sqlite"):
            with closing(sqlite3.connect(folder / "rows.db")) as database, database:
                database.execute(
                    f"CREATE TABLE {folder.name} ({typed.replace('text', 'text COLLATE NOCASE')})"
                )
                database.executemany(
                    f"INSERT INTO {folder.name} VALUES (?, ?, ?, ?, ?, ?, ?)", table
                )
            return source, {"main": f"sqlite:///{folder}/rows.db"}
        create = f"CREATE TABLE {folder.name} ({typed})"
        if self.name in INDEX_ONLY:
            url = index_only.create(self.name, folder, create.replace("text", "varchar(200)"))
            index_only.run(url, f"INSERT INTO {folder.name} VALUES (?, ?, ?, ?, ?, ?, ?)", table)
            return source, {"main": url}
        tuples = ", ".join(f"({', '.join(map(literal, row))})" for row in table)
        await run_as_owner(
            self._url, f"{create}; INSERT INTO {folder.name} VALUES {tuples}" if table else create
        )
        return source, {"main": self._url}


async def run_as_owner(url, script):
    """In one transaction."""
    if url.startswith("sqlite"):
        await asyncio.to_thread(sqlite, url.removeprefix("sqlite:///"), f"BEGIN; {script}; COMMIT")
    elif url.startswith(tuple(INDEX_ONLY)):
        await asyncio.to_thread(index_only.run, url, script)
    elif url.startswith(tuple(MYSQL)):
        await mysql.run(make_url(url).port, make_url(url).database, script)
    else:
        connection = await asyncpg.connect(url.replace("reader", "owner"))
        try:
            await connection.execute(script)
        finally:
            await connection.close()


class Asker:
    def __init__(self, completer, url, table):
        self.completer = completer
        self._url, self._table = url, table

    async def set_score(self, name, score):
        """Only rows in a database can be written to. The others stay as they are."""
        if self._url:
            change = f"UPDATE {self._table} SET score = {score} WHERE name = {literal(name)}"
            await run_as_owner(self._url, change)

    async def __call__(self, text="", caller=None, **parents):
        extra = {"caller": caller} if caller else {}
        return await self.completer.complete("p", "item", text, parents, **extra)

    async def values(self, text="", **parents):
        return (await self(text, **parents)).values

    async def resolved(self, text, **parents):
        """What a child is given for this text."""
        answer = await self.completer.complete("p", "child", "", {"item": text, **parents})
        return answer.values[0]
