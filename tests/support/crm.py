"""Two tenants' customers, kept in any origin, and a record of whose each one is right now."""

import csv
import itertools
import json
import re
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from datetime import datetime, timedelta
from typing import NamedTuple

import duckdb
from mcp import Client, MCPError

from mcp_typeahead import Caller
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.standalone import TypeaheadServer

from .backends import run_as_owner
from .internals import build_indexes
from .product import complete, eventually
from .sql_text import literal
from .writes import writing

TENANTS = ["north", "south"]
NAMES = ["Heron", "Ibis", "Jackal", "Koala", "Lemur", "Marten", "Newt", "Otter", "Puffin", "Quail"]
NOON = datetime(2026, 1, 1, 12)
COPIES = {
    "index": {"index": True, "match": "smart"},
    "changed": {"index": {"changed": "stamp", "poll": "50ms"}},
    "cache": {"cache": "5m"},
    "live": {"match": "smart", "rank": "stamp"},
    "levels": {"index": True, "levels": "/", "title": None},
    "via": {
        "index": {"changed": "stamp", "poll": "50ms"},
        "depends_on": {"claim_tenant": {"column": "tenant", "via": "access"}},
    },
    "policy": {"cache": "5m", "unique": None, "depends_on": None},  # PostgreSQL's row security
    "file": {"table": None, "timeout": None, "file": "customers.csv"},
    "loader": {"table": None, "timeout": None, "loader": "crm_rows:customers"},
}
_LOADER = """
import csv, pathlib
def customers():
    with pathlib.Path(__file__).with_name("customers.csv").open() as file:
        return [dict(zip(["id", "tenant", "name"], row, strict=True)) for row in csv.reader(file)][1:]
"""
_POLICIES = """
    ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
    ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON customers USING (tenant = current_setting('app.tenant', true));
    CREATE POLICY own ON orders USING (customer IN (SELECT id FROM customers));"""
_NUMBERS = range(10, 30)  # customer c17 has the order o17, whoever owns it


class Customer(NamedTuple):
    tenant: str
    name: str


class Crm:
    """`database` is the fixture. `copy` is a key of COPIES. `customers` are by their number."""

    def __init__(self, database, folder, copy, customers, timeout="20s", pooler_port=None):
        self.database, self.folder, self.copy = database, folder, copy
        self.customers = {number: Customer(*row) for number, row in customers.items()}
        self.file, self.csv = folder / "typeahead.yaml", folder / "customers.csv"
        self.is_down = False
        self._pooler_port = pooler_port
        self._is_in_csv = copy in ("file", "loader")
        self._clock = (NOON + timedelta(seconds=n) for n in itertools.count(1000))
        self.url = database(self._script())
        self._write_csv()
        (folder / "crm_rows.py").write_text(_LOADER)
        self.file.write_text(json.dumps(self._document(timeout)))

    def id(self, number):
        return f"c{number}/main" if self.copy == "levels" else f"c{number}"

    def owned_by(self, tenant):
        return {n: row.name for n, row in self.customers.items() if row.tenant == tenant}

    @asynccontextmanager
    async def serving(self, *, builds=True):
        """Yields a client for each tenant. They share one project, and so its copies."""
        if builds:
            await build_indexes(self.file)
        self.served = ReloadingProject(self.file)
        async with self.served.running(), AsyncExitStack() as stack:
            await eventually(lambda: self.served.is_ready)
            servers = {
                t: TypeaheadServer(self.served, Caller(claims={"tenant": t}), "off")
                for t in TENANTS
            }
            yield [
                Tenant(self, tenant, await stack.enter_async_context(Client(server)))
                for tenant, server in servers.items()
            ]

    async def put(self, number, tenant, name, stamp=None):
        """Adds a customer, or changes one. The stamp is SQL, and by default the latest."""
        stamp, key = stamp or f"'{next(self._clock)}'", self.id(number)
        script = f"INSERT INTO customers VALUES ('{key}', '{tenant}', '{name}', {stamp})"
        if number in self.customers:
            script = f"UPDATE customers SET tenant = '{tenant}', name = '{name}', stamp = {stamp}"
            script += f" WHERE id = '{key}'"
        self.customers[number] = Customer(tenant, name)
        await self._store(script)
        if self.copy == "via":
            await self.sql(f"DELETE FROM access WHERE customer = '{key}'")
            await self.sql(f"INSERT INTO access VALUES ('{key}', '{tenant}')")

    async def move(self, number, tenant, stamp=None):
        await self.put(number, tenant, self.customers[number].name, stamp)

    async def delete(self, number):
        del self.customers[number]
        if self.copy == "via":
            await self.sql(f"DELETE FROM access WHERE customer = '{self.id(number)}'")
        await self._store(f"DELETE FROM customers WHERE id = '{self.id(number)}'")

    async def sql(self, script):
        async def has_run():
            try:
                await run_as_owner(self.url, script)
            except (duckdb.ConnectionException, duckdb.BinderException, duckdb.IOException):
                return False  # a poll has the file open
            return True

        await eventually(has_run, patience=10)

    @asynccontextmanager
    async def busy_with(self, *numbers):
        """Keeps writing to these customers, or to their file. Their names and owners stay."""

        async def touch(_):
            ids = ", ".join(literal(self.id(number)) for number in numbers)
            stamp = next(self._clock)
            await self._store(f"UPDATE customers SET stamp = '{stamp}' WHERE id IN ({ids})")

        # A DuckDB file cannot be read while a writer has it open.
        async with nullcontext() if self.database.kind == "duckdb" else writing(touch):
            yield

    @contextmanager
    def down(self):
        self.is_down = True
        with self._outage():
            yield
        self.is_down = False

    @contextmanager
    def _outage(self):
        if self._is_in_csv:
            self.csv.write_text(self.csv.read_text() + "a,row,with,too,many,cells\n")
            yield
            self._write_csv()
        elif self.database.kind in ("sqlite", "duckdb"):
            file = self.folder / self.url.rpartition("/")[2]
            away = file.rename(file.with_suffix(".away"))
            yield
            away.rename(file)
        else:
            with self.database.server.out_of_reach():
                yield

    async def _store(self, script):
        self._write_csv() if self._is_in_csv else await self.sql(script)

    def _write_csv(self):
        rows = [(self.id(number), *row) for number, row in self.customers.items()]
        draft = self.csv.with_suffix(".draft")  # so that no reader meets half a file
        with draft.open("w", newline="") as file:
            csv.writer(file).writerows([("id", "tenant", "name"), *rows, ("w", "west", "West")])
        draft.replace(self.csv)

    def _script(self):
        def insert(table, rows):
            tuples = (f"({', '.join(map(literal, row))})" for row in rows)
            return f"INSERT INTO {table} VALUES {', '.join(tuples)};"

        ours = [(self.id(n), *row, str(NOON)) for n, row in self.customers.items()]
        # Polls always watch the highest stamps. These rows take that place.
        others = [(f"w{n}", "west", "West", str(NOON + timedelta(seconds=n))) for n in range(150)]
        stamp = "datetime" if self.database.kind == "mariadb" else "timestamp"
        script = f"""
            CREATE TABLE customers
                (id varchar(20) PRIMARY KEY, tenant varchar(9), name varchar(40), stamp {stamp});
            CREATE TABLE orders (id varchar(9), customer varchar(20));
            {insert("customers", ours + others)}
            {insert("orders", [(f"o{n}", self.id(n)) for n in _NUMBERS])}"""
        if self.copy == "via":
            script += f"""CREATE TABLE access (customer varchar(20), tenant varchar(9),
                FOREIGN KEY (customer) REFERENCES customers (id));
                {insert("access", [row[:2] for row in ours])}"""
        return script + _POLICIES if self.copy == "policy" else script

    def _database_entry(self):
        if self.copy != "policy":
            return self.url
        # With one connection, each request follows another caller's on it.
        entry = {"url": self.url, "pool_size": 1, "session": {"app.tenant": ":claim_tenant"}}
        if self._pooler_port:
            url = self.url.replace(f":{self.database.server.port}/", f":{self._pooler_port}/")
            entry |= {"url": url, "pgbouncer": True}
        return entry

    def _document(self, timeout):
        customer = {"table": "customers", "value": "id", "title": "name", "timeout": timeout}
        customer |= {"unique": True, "depends_on": {"claim_tenant": "tenant"}, **COPIES[self.copy]}
        order = {"table": "orders", "value": "id", "timeout": timeout}
        indexed = {**order, "index": True}
        if self.copy == "policy":
            indexed = order  # no index can hold such rows
        order = indexed if self.database.kind == "duckdb" else {**order, "cache": "5m"}
        inherits = {"customer": {"column": "customer", "missing": "inherit"}}
        sources = {
            "customer": {key: value for key, value in customer.items() if value},
            "order": {**order, "depends_on": inherits},
            "indexed_order": {**indexed, "depends_on": inherits},
            "unguarded_order": indexed,
        }
        orders = {"customer": {"source": "customer", "required": True}}
        query = "SELECT id FROM orders WHERE customer = :customer"
        template = "{{ customer }} {{ titles.customer }} {{ order }} {{ indexed_order }}"
        return {
            "server": {"lookup_tool": True, "index_dir": "index"},
            "databases": {"d": self._database_entry()},
            "sources": sources,
            "prompts": {"p": {"arguments": {name: name for name in sources}, "template": template}},
            "resources": {
                "crm://orders/{customer}": {"variables": {"customer": "customer"}, "query": query}
            },
            "tools": {"orders": {"arguments": orders, "query": query}},
        }


class Tenant:
    """One caller. Each reply is checked against the rows that are theirs at that moment."""

    def __init__(self, crm, name, client):
        self._crm, self.name, self.client = crm, name, client

    async def offered(self, argument="customer", text="", **context):
        """The suggested values, or None for an error."""
        request = complete(self.client, "p", argument, text, context)
        if (result := await self._checked(request, text, *context.values())) is None:
            return None
        assert result.completion.total in (None, len(result.completion.values))
        return result.completion.values

    async def orders(self, text):
        """The orders that the tool gives for this customer, or the text of its refusal."""
        result = await self._checked(self.client.call_tool("orders", {"customer": text}), text)
        if result.is_error:
            return result.content[0].text
        return [row["id"] for row in result.structured_content["rows"]]

    async def tries(self, number, name):
        """Every way to reach a customer: by id, by name, by a slip, and by its order."""
        await self._lists()
        for text in (self._crm.id(number), name):
            await self._uses(text)
        await self.orders(name[:-1])  # a refusal, with near matches
        for argument in ("order", "indexed_order"):
            order = f"o{number}"
            ran = await self._checked(self.client.get_prompt("p", {argument: order}), order)
            self._expect(bool(ran), number in self._mine)

    @property
    def _mine(self):
        return self._crm.owned_by(self.name)

    async def _lists(self):
        for argument in ("customer", "order", "indexed_order"):
            assert await self.offered(argument) is not None or self._crm.is_down
        asked = {"ref": "p", "argument": "customer"}
        found = (await self._checked(self.client.call_tool("lookup", asked))).structured_content
        for row in found["values"] if found else ():
            assert row.get("title") in (None, self._mine[int(row["value"][1:3])])

    async def _uses(self, text):
        has_titles = self._crm.copy != "levels"
        meant = [
            number
            for number, name in self._mine.items()
            if text == self._crm.id(number) or (has_titles and text == name)
        ]
        orders = [f"o{meant[0]}"] if len(meant) == 1 else []
        given = await self.orders(text)
        self._expect(given if isinstance(given, list) else [], orders)
        uri = f"crm://orders/{text.replace('/', '%2F')}"
        for request in (
            self.client.get_prompt("p", {"customer": text}),
            self.client.read_resource(uri),
        ):
            self._expect(bool(await self._checked(request, text)), bool(orders))
        await self.offered("customer", text)
        for child in ("order", "indexed_order"):
            self._expect(await self.offered(child, customer=text) or [], orders)

    def _expect(self, given, right):
        """While the origin is down, nothing at all is right too."""
        assert given == right or (self._crm.is_down and not given)

    async def _checked(self, request, *typed):
        try:
            result = await request
            reply = result.model_dump_json()
        except MCPError as error:
            result, reply = None, error.error.model_dump_json()
        allowed = {f"{kind}{number}" for number in self._mine for kind in "co"}
        allowed |= {*self._mine.values(), *_rows_in(" ".join(typed))}
        assert _rows_in(reply) <= allowed, f"{self.name} has {self._mine}, and saw {reply}"
        return result


def _rows_in(text):
    return set(re.findall(rf"\b(?:[co]\d\d|{'|'.join(NAMES)})\b", text))
