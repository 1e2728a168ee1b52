"""The same rows, held in every way that the product offers."""

import asyncio
import csv
import itertools
import json
import sqlite3
from contextlib import asynccontextmanager, closing

import asyncpg

from mcp_typeahead import Completer

from .internals import build_indexes
from .product import sqlite

LIVE = ["sqlite", "postgresql"]
INDEXED = ["values", "file", "sqlite-index", "postgresql-index"]
COLUMNS = ["name", "label", "about", "alias", "score", "land", "kind"]
_numbers = itertools.count()


class Backend:
    def __init__(self, name, folder, postgres_url):
        self.name = name
        self.is_live = name in LIVE
        self._folder = folder
        self._postgres_url = postgres_url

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
            await self._drop_table(folder)  # or live answers could pass for the index's
        async with Completer.from_file(file) as completer:
            yield Asker(completer)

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
            return source, {"main": "sqlite:///rows.db"}
        async with self._as_owner() as connection:
            await connection.execute(f"CREATE TABLE {folder.name} ({typed})")
            await connection.copy_records_to_table(folder.name, records=table)
        return source, {"main": self._postgres_url}

    async def _drop_table(self, folder):
        if self.name.startswith("sqlite"):
            sqlite(folder / "rows.db", f"DROP TABLE {folder.name}")
        else:
            async with self._as_owner() as connection:
                await connection.execute(f"DROP TABLE {folder.name}")

    @asynccontextmanager
    async def _as_owner(self):
        connection = await asyncpg.connect(self._postgres_url.replace("reader", "owner"))
        try:
            yield connection
        finally:
            await connection.close()


async def run_as_owner(url, script):
    """In one transaction."""
    if url.startswith("sqlite"):
        await asyncio.to_thread(sqlite, url.removeprefix("sqlite:///"), f"BEGIN; {script}; COMMIT")
    else:
        connection = await asyncpg.connect(url.replace("reader", "owner"))
        try:
            await connection.execute(script)
        finally:
            await connection.close()


class Asker:
    def __init__(self, completer):
        self.completer = completer

    async def __call__(self, text="", caller=None, **parents):
        extra = {"caller": caller} if caller else {}
        return await self.completer.complete("p", "item", text, parents, **extra)

    async def values(self, text="", **parents):
        return (await self(text, **parents)).values

    async def resolved(self, text, **parents):
        """What a child is given for this text."""
        answer = await self.completer.complete("p", "child", "", {"item": text, **parents})
        return answer.values[0]
