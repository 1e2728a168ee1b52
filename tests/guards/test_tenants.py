"""Whatever another tenant's rows are, a caller receives the same."""

import random

import pytest
from mcp import Client, MCPError

from mcp_typeahead import Caller, Completer, ConfigError
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.standalone import TypeaheadServer
from support.internals import build_indexes
from support.product import complete, sqlite

NAMES = ["Acme", "acme", "Acme Two", "Apex", "Ápex", "Bolt"] + [f"A{n}" for n in range(130)]
FILE = """
server: {{lookup_tool: true, index_dir: index}}
databases: {{d: "{url}"}}
sources:
  customer:
    {{table: customers, value: name, title: title, rank: size, depends_on: {{claim_tenant: tenant}}, {keys}}}
  account:
    {{table: customers, value: id, title: name, unique: true, depends_on: {{claim_tenant: tenant}}, {keys}}}
  note: {{query: SELECT title FROM customers WHERE id = :account, timeout: 20s}}
  size: {{table: customers, value: size, depends_on: {{claim_tenant: tenant, customer: name}}, {keys}}}
prompts:
  p:
    arguments: {{customer: customer, size: size, account: account, note: note}}
    template: "{{{{ customer }}}} {{{{ account }}}} {{{{ note }}}}"
resources:
  "crm://customers/{{customer}}":
    variables: {{customer: customer}}
    query: SELECT title FROM customers WHERE name = :customer AND tenant = :claim_tenant ORDER BY id
  "crm://accounts/{{account}}":
    variables: {{account: account}}
    query: SELECT title FROM customers WHERE id = :account
"""


def rows_of(tenant, seed):
    chance = random.Random(seed)
    return [
        f"('{tenant}{n}', '{tenant}', '{chance.choice(NAMES)}', '{chance.choice(NAMES)}', {chance.randrange(9)})"
        for n in range(chance.randrange(150, 300))
    ]


async def received(served, tenant):
    """Everything that one tenant gets for a seeded series of requests."""
    chance, log = random.Random(0), []
    texts = ["", "a", "ACME", "apex", "acmx", "A12", "a1", "a7", "b1", "b7", "b"]
    async with Client(TypeaheadServer(served, Caller(claims={"tenant": tenant}), "off")) as client:
        for _ in range(40):
            argument, text = (
                chance.choice(["customer", "size", "account", "note"]),
                chance.choice(texts),
            )
            context = {
                name: chance.choice(texts) for name in ("customer", "account", "claim_tenant")
            }
            for request in (
                complete(client, "p", argument, chance.choice(["", text]), context),
                client.call_tool("lookup", {"ref": "p", "argument": argument, "context": context}),
                client.get_prompt("p", {argument: text, "account": context["account"]}),
                client.read_resource(f"crm://{chance.choice(['customers', 'accounts'])}/{text}"),
            ):
                try:
                    log.append((await request).model_dump_json())
                except MCPError as error:
                    log.append(error.error.model_dump_json())
    return log


@pytest.mark.parametrize(
    "keys", ["timeout: 20s, count_timeout: 20s, cache: 1h", "index: true, typos: true"]
)
@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
@pytest.mark.more
async def test_other_tenants_rows_change_nothing(request, write, tmp_path, kind, keys):
    logs = []
    for world, others in enumerate([[], rows_of("b", 1), rows_of("b", 2) + rows_of("A", 3)]):
        script = (
            "CREATE TABLE customers (id text, tenant text, name text, title text, size integer);"
        )
        script += f"INSERT INTO customers VALUES {', '.join(others + rows_of('a', 0))}"
        if kind == "sqlite":
            url = f"sqlite:///{sqlite(tmp_path / f'{world}.db', script)}"
        else:
            postgres = request.getfixturevalue("postgres")
            url = postgres.url(postgres.create(script))
        file = write(FILE.format(url=url, keys=keys))
        if "index" in keys:
            await build_indexes(file)
        served = ReloadingProject(file)
        async with served.running():
            theirs = await received(served, "b")  # first, to fill the caches
            logs.append(await received(served, "a"))
        assert theirs != logs[-1]
    assert logs[0] == logs[1] == logs[2]
    for sign_of_life in (
        '"hasMore":true',
        "If one of these is meant",
        "rich-values",
        '"contents"',
        '"messages"',
    ):
        assert any(sign_of_life in entry.replace("has_more", "hasMore") for entry in logs[0])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("prompts: {p: {arguments: {customer: customer, order: order}}}", "would share its rows"),
        (
            "prompts: {p: {arguments: {claim_tenant: , customer: customer}}}",
            "cannot be an argument",
        ),
        (
            "prompts: {p: {arguments: {t: , c: {source: customer, bind: {claim_tenant: t}}}}}",
            "token only",
        ),
        (
            "resources: {'a://b/{c}': {variables: {c: customer}, query: 'SELECT :c'}}",
            "would share its rows",
        ),
    ],
)
def test_a_file_that_could_leak_is_refused(write, text, words):
    sources = """
databases: {d: "postgresql://localhost/d"}
sources:
  customer: {table: customers, depends_on: {claim_tenant: tenant}}
  order: {table: orders, depends_on: {customer: customer}}
"""
    with pytest.raises(ConfigError, match=words):
        Completer.from_file(write(sources + text))
