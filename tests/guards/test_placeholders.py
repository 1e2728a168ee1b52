"""What a placeholder in an author's SQL equals, on every database."""

import json
from contextlib import asynccontextmanager

import pytest
from mcp import Client

from mcp_typeahead import Caller, Completer, ConfigError, RequestError
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.standalone import TypeaheadServer

everywhere = pytest.mark.parametrize(
    "database", ["sqlite", "postgresql", "mariadb", "duckdb"], indirect=True
)
ROWS = """CREATE TABLE t (id varchar(9), tenant varchar(9) {}, n integer, amount integer);
    INSERT INTO t VALUES ('a', 'acme', 7, 5), ('b', 'ACME', 0, 9), ('c', 'bolt', 8, 5),
    ('twice', 'acme', 1, 1), ('twice', 'bolt', 1, 1)"""


@pytest.fixture
def tool(database, write):
    """Serves one tool, and gives a function that returns its first column, or its refusal."""
    url = database(ROWS.format("COLLATE NOCASE" * (database.kind in ("sqlite", "duckdb"))))

    @asynccontextmanager
    async def serving(query, arguments=None, **sources):
        document = {"server": {"index_dir": "index"}, "databases": {"d": url}, "sources": sources}
        document["tools"] = {"t": {"query": query, "arguments": arguments or {}}}
        served = ReloadingProject(write(json.dumps(document)))

        async def call(claim=None, **given):
            async with Client(
                TypeaheadServer(served, Caller(claims={"t": claim}), "off")
            ) as client:
                result = await client.call_tool("t", given)
            if result.is_error:
                return result.content[0].text
            return [next(iter(row.values())) for row in result.structured_content["rows"]]

        async with served.running():
            yield call

    return serving


@everywhere
async def test_a_claim_is_exact(tool):
    async with tool("SELECT id FROM t WHERE :claim_t = t.tenant AND n <> 1") as call:
        assert await call("acme") == ["a"]
    async with tool("SELECT id FROM t WHERE n = :claim_t ORDER BY id") as call:
        assert [await call(claim) for claim in ("7", "07", "7f3a", "acme")] == [["a"], [], [], []]
        assert await call(["8", "07", "x", "0"]) == ["b", "c"]


@pytest.mark.parametrize("database", ["postgresql", "mariadb", "duckdb"], indirect=True)
async def test_a_claim_is_exact_beside_a_function(tool):
    async with tool("SELECT id FROM t WHERE left(tenant, 2) = :claim_t AND n <> 1") as call:
        assert await call("ac") == ["a"]


@everywhere
async def test_a_list_loses_no_row(tool):
    arguments = {"c": {"multiple": True}}
    async with tool("SELECT amount FROM t WHERE id = :c ORDER BY id", arguments) as call:
        assert await call(c=["a", "b", "c"]) == [5, 9, 5]
    async with tool("SELECT id FROM t WHERE id <> :c AND n <> 1", arguments) as call:
        assert await call(c=["a", "b"]) == ["c"]


@everywhere
async def test_text_is_the_number_that_it_spells_or_none(tool, database):
    async with tool("SELECT id FROM t GROUP BY id HAVING count(*) > :n", {"n": {}}) as call:
        assert await call(n="1") == ["twice"]
    between = "SELECT id FROM t GROUP BY id HAVING count(*) BETWEEN :n AND 5"
    async with tool(between, {"n": {}}) as call:
        assert await call(n="2") == ["twice"]
    async with tool("SELECT id FROM t WHERE n = :n", {"n": {}}) as call:
        assert await call(n="7") == ["a"]
        for text in ("6.6", "7up", "7é", "7" + "x" * 300):
            assert (given := await call(n=text)) == [] or '"n"' in given
    async with tool("SELECT id FROM t WHERE DATE('2020-01-01') > :n", {"n": {}}) as call:
        if database.kind == "mariadb":
            assert '"n" must be a date' in await call(n="junk")


@everywhere
async def test_a_tenant_key_that_repeats_is_refused(tool, database):
    key = {"table": "t", "value": "id", "unique": True}
    if database.kind == "duckdb":
        key |= {"depends_on": {"claim_t": "tenant"}, "index": True}
    else:
        key["where"] = "tenant = :claim_t"
    async with tool("SELECT n FROM t WHERE id = :key", {"key": "key"}, key=key) as call:
        assert await call("acme", key="a") == [7]
        for text in ("twice", "b"):
            assert "is not a value" in await call("acme", key=text)


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("tenant LIKE :claim_t", "compared exactly"),
        ("tenant = lower(:claim_t)", "compared exactly"),
        ("tenant = :claim_t + 0", "compared exactly"),
        (":claim_t IS NOT DISTINCT FROM tenant", "compared exactly"),
        ("n > :c", "is a list"),
    ],
)
def test_what_cannot_be_exact_is_a_mistake(write, condition, words):
    tool = {"query": f"SELECT 1 FROM t WHERE {condition}", "arguments": {"c": {"multiple": True}}}
    document = {"databases": {"d": "postgresql://localhost/d"}, "tools": {"t": tool}}
    with pytest.raises(ConfigError, match=words):
        Completer.from_file(write(json.dumps(document)))


def test_a_list_that_repeats_a_tenant_key_is_a_mistake(write):
    file = write("""
        sources:
          customer:
            values: [{value: 1, tenant: north}, {value: 1, tenant: south}]
            unique: true
            depends_on: {claim_tenant: tenant}
          order: {values: [{value: o1, customer: 1}], depends_on: {customer: customer}}
        prompts: {p: {arguments: {customer: customer, order: order}, template: x}}
    """)
    with pytest.raises(ConfigError, match='"1" repeats'):
        Completer.from_file(file)


@pytest.mark.parametrize(
    ("tenant", "also"), [("east", "uno"), (["north", "east", "east"], ["one", "uno"])]
)
async def test_a_file_refuses_only_the_key_of_several_records(write, tenant, also):
    rows = [{"value": 1, "tenant": tenant, "also": also}]
    rows += [{"value": 2, "tenant": each, "also": "two"} for each in (tenant, "south")]
    write(json.dumps(rows), "customers.json")
    file = write("""
        sources:
          customer:
            {file: customers.json, aliases: also, unique: true, depends_on: {claim_t: tenant}}
          order: {values: [{value: o1, customer: 1}], depends_on: {customer: customer}}
        prompts: {p: {arguments: {customer: customer, order: order}, template: x}}
    """)
    async with Completer.from_file(file) as completer:
        east = Caller(claims={"t": "east"})
        assert await completer.resolve("p", {"customer": "uno"}, caller=east) == {"customer": "1"}
        assert (await completer.complete("p", "customer", "", caller=east)).values == ["1"]
        with pytest.raises(RequestError, match="is not a value"):
            await completer.resolve("p", {"customer": "2"}, caller=east)
