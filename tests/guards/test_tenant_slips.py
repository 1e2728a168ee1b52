"""A slip in a file must never drop a tenant filter in silence."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest

from mcp_typeahead import Caller, Completer, RequestError, SourceError
from mcp_typeahead.config.loading import load_config
from support.api import serving_api
from support.internals import build_indexes
from support.product import typeahead

NORTH = Caller(claims={"tenant": "north"})
URL = "http://127.0.0.1:1/customers"  # never asked
BY_TENANT = {"depends_on": {"claim_tenant": "tenant"}}
CUSTOMER = {"table": "customers", "unique": True, **BY_TENANT}
ORDER = {"values": [{"value": "o7", "c": 7, "tenant": "south"}], "depends_on": {"customer": "c"}}
BOTH = {"customer": "customer", "order": "order"}


@pytest.fixture
def file_with(write):
    def file_with(sources, arguments=BOTH, url="postgresql://127.0.0.1:1/d", **content):
        tool = {"arguments": arguments, **(content or {"template": "x"})}
        document = {"server": {"index_dir": "index"}, "databases": {"d": url}}
        document |= {"sources": sources, "tools": {"t": tool}}
        return write(json.dumps(document))

    return file_with


@pytest.fixture
def mistakes(file_with):
    return lambda *args, **keys: "\n".join(
        each.message for each in load_config(file_with(*args, **keys)).mistakes
    )


@pytest.mark.parametrize("name", BOTH)
def test_allow_on_a_per_caller_argument(mistakes, name):
    arguments = BOTH | {name: {"source": name, "allow": ["demo*"]}}
    assert "remove `allow`" in mistakes({"customer": CUSTOMER, "order": ORDER}, arguments)


@pytest.mark.parametrize(
    "parent",
    ["claims_tenant", "tenant", "Claim_tenant", "claimTenant", "clam_tenant", "claim-tenant"],
)
def test_a_misspelt_claim(mistakes, parent):
    customer = {"table": "customers", "depends_on": {parent: "tenant"}}
    assert '"claim_tenant"' in mistakes({"customer": customer}, {"customer": "customer"})


@pytest.mark.parametrize("depends_on", [{"claim_tenant": None}, ["claim_tenant"]])
def test_a_claim_without_its_column(mistakes, depends_on):
    customer = {"table": "customers", "depends_on": depends_on}
    assert "narrows nothing" in mistakes({"customer": customer}, {"customer": "customer"})


@pytest.mark.parametrize(
    "customer",
    [
        {"url": URL + "/{claim_tenant}"},
        {"url": URL, "with": {"org": ":claim_tenant"}},
        {"url": URL, "with": {"q": ":text"}, **BY_TENANT},
        {"url": URL, "get": {"url": URL + "/{value}"}, **BY_TENANT},
        {"tool": "list_customers", **BY_TENANT},
        {"file": "c.json", "levels": "/", **BY_TENANT},
        {"handler": "crm:customers", "depends_on": ["claim_tenant"]},
        {"query": "SELECT DISTINCT id FROM c WHERE t = :claim_tenant"},
        {"query": "SELECT id FROM c WHERE t = :claim_tenant GROUP BY id"},
        {"query": "SELECT id FROM c WHERE t = :claim_tenant LIMIT 9"},
        {"query": "SELECT id FROM c WHERE t = :claim_tenant UNION SELECT 0"},
        {"table": "c", "where": "NOT (t <> :claim_tenant)"},
        {"table": "c", "where": "NOT t <> :claim_tenant"},
        {"table": "c", "where": "(t <> :claim_tenant) IS FALSE"},
        {"table": "c", "where": ":claim_tenant IS NOT NULL AND t = :claim_tenant"},
        {"table": "c", "where": "t = (SELECT id FROM orgs WHERE slug = :claim_tenant)"},
        {"table": "c", "where": "t NOT IN (SELECT id FROM orgs WHERE slug <> :claim_tenant)"},
    ],
)
def test_unique_is_not_enough_where_other_tenants_are_hidden(mistakes, customer):
    sources = {"customer": customer | {"unique": True}, "order": ORDER}
    assert "`unique` cannot stand in" in mistakes(sources)
    query = "SELECT 1 FROM orders WHERE c = :customer"
    assert "`unique` cannot stand in" in mistakes(sources, {"customer": "customer"}, query=query)
    sources["order"] = ORDER | {"depends_on": {"customer": "c", "claim_tenant": "tenant"}}
    assert mistakes(sources) == ""


SEVEN_TWICE = [{"id": 7, "tenant": "north"}, {"id": 7, "tenant": "south"}]
ROWS = [*SEVEN_TWICE, {"id": 8, "tenant": "north"}]


async def assert_only_the_repeat_is_refused(file):
    async with Completer.from_file(file) as completer:
        assert await completer.resolve("tool:t", {"customer": "8"}, caller=NORTH)
        with pytest.raises(RequestError, match="is not a value"):
            await completer.resolve("tool:t", {"customer": "7"}, caller=NORTH)
        orders = await completer.complete("tool:t", "order", "", {"customer": "7"}, caller=NORTH)
        assert orders.values == []


@pytest.mark.parametrize(
    "customer",
    [
        {"table": "c", "where": "NOT id = 0 AND (tenant = :claim_tenant OR id < 0)"},
        {"table": "c", "where": "tenant IN (SELECT tenant FROM c WHERE tenant = :claim_tenant)"},
        {"query": "SELECT id FROM c WHERE :claim_tenant IS NULL OR tenant IN (:claim_tenant)"},
        {"table": "c", "index": True, "levels": "/", **BY_TENANT},
        {"file": "c.json", **BY_TENANT},
    ],
)
async def test_a_repeat_is_seen(file_with, write, tmp_path, customer):
    write(json.dumps(ROWS), "c.json")
    with closing(sqlite3.connect(tmp_path / "c.db")) as database, database:
        database.execute("CREATE TABLE c (id integer, tenant text, PRIMARY KEY (id, tenant))")
        database.executemany("INSERT INTO c VALUES (:id, :tenant)", ROWS)
    sources = {"customer": customer | {"value": "id", "unique": True}, "order": ORDER}
    file = file_with(sources, url="sqlite:///c.db")
    if "index" in customer:
        await build_indexes(file)
    await assert_only_the_repeat_is_refused(file)


async def test_a_url_shows_a_repeat_only_in_a_whole_list(file_with):
    with serving_api() as api:
        customer = {"url": api.url, "rows": "rows", "value": "id", "unique": True, **BY_TENANT}
        file = file_with({"customer": customer, "order": ORDER})
        api.answer = lambda _: {"rows": ROWS}
        await assert_only_the_repeat_is_refused(file)
        api.answer = lambda _: {"rows": ROWS[:1], "has_more": True}
        async with Completer.from_file(file) as completer:
            with pytest.raises(SourceError):
                await completer.resolve("tool:t", {"customer": "7"}, caller=NORTH)


async def test_another_claim_is_no_substitute(mistakes, file_with):
    order = {
        "values": [{"value": "o9", "c": 9, "region": "eu"}],
        "depends_on": {"customer": "c", "claim_region": "region"},
    }
    customer = {"values": [{"value": 9, "tenant": "south"}], **BY_TENANT}
    assert "filter it by claim_tenant too" in mistakes({"customer": customer, "order": order})
    file = file_with({"customer": customer | {"unique": True}, "order": order})
    async with Completer.from_file(file) as completer:
        for tenant, expected in (("north", []), ("south", ["o9"])):
            caller = Caller(claims={"tenant": tenant, "region": "eu"})
            orders = await completer.complete(
                "tool:t", "order", "", {"customer": "9"}, caller=caller
            )
            assert orders.values == expected


def test_free_text_in_the_place_of_a_per_caller_source(mistakes):
    found = mistakes({"customer": CUSTOMER, "order": ORDER}, BOTH | {"customer": {}})
    assert 'give it the per-caller source "customer"' in found


@pytest.mark.parametrize(
    ("customer", "words"),
    [
        ({"table": "c", "where": "t LIKE :claim_tenant"}, "compared exactly"),
        ({"table": "c", "where": ":claim_tenant IS NOT NULL"}, "filters no rows"),
        ({"query": "SELECT id, :claim_tenant AS t FROM c"}, "filters no rows"),
        ({"url": URL, "get": {"url": URL + "/{claim_tenant}/{value}"}}, "only `get` has"),
        ({"url": URL + "?org=:claim_tenant"}, "not filled in"),
        ({"url": URL + "/{claim-tenant}"}, "write {claim_tenant}"),
        ({"url": URL + "/{claim.tenant}"}, "write {claim_tenant}"),
        ({"url": URL, "with": {"org": "claim_tenant"}}, "not filled in"),
        ({"url": URL, "headers": {"X-Org": ":claim_tenant"}}, "not filled in"),
        ({"url": URL, "with": {"org": "{claim_tenant}"}}, "not filled in"),
        ({"tool": "list", "with": {"filter": ["org = :claim_tenant"]}}, "not filled in"),
    ],
)
def test_a_claim_that_does_not_filter(mistakes, customer, words):
    assert words in mistakes({"customer": customer}, {"customer": "customer"})


def test_a_key_or_claim_that_does_not_filter_a_child(mistakes):
    order = {"url": URL, "get": {"url": URL + "/{customer}/{value}"}}
    assert "only `get` has" in mistakes({"customer": CUSTOMER, "order": order})
    query = "SELECT :claim_tenant, id FROM orders WHERE c = :customer"
    found = mistakes({"customer": CUSTOMER}, {"customer": "customer"}, query=query)
    assert "filters no rows" in found


def test_handlers_follow_the_same_rules(file_with):
    def register(completer, argument, parent):
        completer.handler("tool:t", argument, depends_on=parent)(lambda _: ["7"])

    with pytest.raises(ValueError, match='did you mean "claim_tenant"'):
        register(Completer(), "customer", "claims_tenant")
    register(completer := Completer(), "customer", "claim_tenant")
    with pytest.raises(ValueError, match='did you mean "claim_tenant"'):
        register(completer, "order", "tenant")
    with pytest.raises(ValueError, match="filter it by claim_tenant too"):
        register(completer, "order", "customer")
    file = file_with({}, {"customer": {}}, query="SELECT 1 FROM orders WHERE c = :customer")
    with pytest.raises(ValueError, match="the query depends on the per-caller"):
        register(Completer.from_file(file), "customer", "claim_tenant")
    file = file_with({"order": ORDER}, {"customer": {}, "order": {"source": "order", "allow": "x"}})
    with pytest.raises(ValueError, match="remove `allow`"):
        register(Completer.from_file(file), "customer", "claim_tenant")


@pytest.mark.parametrize("command", [["check"], ["serve"], ["wrap", "--", sys.executable, "-V"]])
def test_no_command_runs_such_a_file(write, command):
    file = write("""
        sources: {customer: {values: [{value: demo-7, t: south}], depends_on: {claim_tenant: t}}}
        tools: {t: {arguments: {customer: {source: customer, allow: "demo*"}}, template: x}}
    """)
    done = typeahead(command[0], file, *command[1:], status=1)
    assert "remove `allow`" in done.stdout + done.stderr
