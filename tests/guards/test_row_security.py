"""`session`: PostgreSQL's own policies keep tenants apart."""

import json
from contextlib import asynccontextmanager, nullcontext

import pytest
from mcp import Client
from sqlalchemy import make_url

from mcp_typeahead import Caller
from mcp_typeahead.authoring.advise.advice import advise
from mcp_typeahead.authoring.check.checker import check
from mcp_typeahead.completion.session_settings import SessionSettings
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.config.sql.urls import Address
from mcp_typeahead.errors import RequestError, SourceFailure, Timeout
from mcp_typeahead.origins.sql.live.dialect import Statement
from mcp_typeahead.origins.sql.live.pool import Database
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.standalone import TypeaheadServer
from support.distance import Distance
from support.internals import build_indexes
from support.product import eventually, typeahead, values

ODD = "o'hara\\'; RESET ROLE; --"
TENANT = {"app.tenant": ":claim_tenant"}
OWN = "tenant = current_setting('app.tenant')"
CUSTOMER = {"table": "customers", "value": "name", "timeout": "20s"}
ORDER = {"table": "orders", "value": "id", "depends_on": {"customer": "customer"}, "timeout": "20s"}
NOWHERE = "postgresql://app@127.0.0.1/crm"  # only loaded


def schema(condition=OWN):
    return f"""
        CREATE TABLE customers (id int PRIMARY KEY, name text, tenant text);
        INSERT INTO customers VALUES (1, 'Acme', 'north'), (2, 'Apex', 'south'), (3, 'Odd', $${ODD}$$);
        CREATE TABLE orders AS SELECT 'o' || id AS id, name AS customer, tenant FROM customers;
        ALTER TABLE customers ENABLE ROW LEVEL SECURITY;
        CREATE POLICY own ON customers USING ({condition});"""


@pytest.fixture
def file_with(tmp_path):
    def write(url, session, pgbouncer=False, argument=None, query=None, **sources):
        sources = {"customer": CUSTOMER, **sources}
        arguments = {name: {"source": name} for name in sources}
        arguments["customer"] |= argument or {}
        query = query or "SELECT name FROM customers WHERE :id IS NULL OR id = :id"
        document = {
            "server": {"index_dir": "index"},
            "databases": {"d": {"url": url, "session": session, "pgbouncer": pgbouncer}},
            "sources": sources,
            "prompts": {"p": {"arguments": arguments, "template": "x"}},
            "tools": {"names": {"arguments": {"id": {}}, "query": query, "timeout": "20s"}},
        }
        (file := tmp_path / "typeahead.yaml").write_text(json.dumps(document))
        return file

    return write


@asynccontextmanager
async def serving(file):
    """Yields a function that asks as a caller: what is suggested, and what the tool gives."""
    served = ReloadingProject(file)

    async def ask(text="", argument="customer", **claims):
        async with Client(TypeaheadServer(served, Caller(claims=claims), "off")) as client:
            rows = (await client.call_tool("names", {})).structured_content["rows"]
            return await values(client, "p", argument, text), [row["name"] for row in rows]

    async with served.running():
        await eventually(lambda: served.is_ready)
        yield ask


async def warnings_of(file, **claims):
    found = await check(load_config(file), Caller(claims=claims))
    assert not found.errors
    return "\n".join(warning.message for warning in found.warnings)


@pytest.mark.parametrize("is_pooled", [False, True])
async def test_a_claim_is_bound_and_without_it_nothing_is_sent(postgres, file_with, is_pooled):
    name = postgres.create(schema())
    with (
        postgres.behind_pgbouncer() if is_pooled else nullcontext(postgres.port) as port,
        Distance(port, 0) as proxy,
    ):
        url = f"postgresql://reader@127.0.0.1:{proxy.port}/{name}"
        cached = CUSTOMER | {"cache": "5m", "match": "prefix"}
        async with serving(file_with(url, TENANT, is_pooled, customer=cached)) as ask:
            assert await ask(tenant="north") == (["Acme"], ["Acme"])
            assert await ask(tenant="south") == (["Apex"], ["Apex"])
            assert await ask(tenant=ODD) == (["Odd"], ["Odd"])
            sent = len(proxy.awaited())
            assert await ask() == await ask(tenant=" ") == await ask(tenant=[]) == ([], [])
            assert len(proxy.awaited()) == sent


@pytest.mark.parametrize("is_pooled", [False, True])
async def test_a_late_or_writing_statement_is_stopped_and_leaves_nothing(postgres, is_pooled):
    name = postgres.create("CREATE SEQUENCE counter")
    with postgres.behind_pgbouncer(1) if is_pooled else nullcontext(postgres.port) as port:
        url = make_url(f"postgresql://owner@127.0.0.1:{port}/{name}")
        database = Database(Address(url, 1, is_pooled, SessionSettings(tuple(TENANT.items()))))

        def run(sql, settings, seconds=10):
            return database.run_within(
                lambda s: s.fetch(Statement(sql)), seconds, settings=settings
            )

        north = (("app.tenant", "north"),)
        try:
            with pytest.raises(SourceFailure, match="needs the claims"):
                await run("SELECT 1", None)
            with pytest.raises(SourceFailure, match="read-only"):
                await run("SELECT nextval('counter')", north)
            await run("SELECT set_config('app.tenant', 'kept', false)", north)
            with pytest.raises(Timeout):
                await run("SELECT pg_sleep(60)", north, 0.2)
            [(left,)] = await run("SELECT current_setting('app.tenant', true)", ())
            assert not left
        finally:
            await database.close()


async def test_a_typo_finds_only_the_callers_own_rows(postgres, file_with):
    async with serving(file_with(postgres.url(postgres.create(schema())), TENANT)) as ask:
        await eventually(lambda: ask("acmee", tenant="north"), (["Acme"], ["Acme"]))
        assert await ask("acmee", tenant="south") == ([], ["Apex"])


async def test_a_blank_parent_stands_for_the_callers_own_values(postgres, file_with):
    order = ORDER | {"depends_on": {"customer": {"column": "customer", "missing": "inherit"}}}
    file = file_with(postgres.url(postgres.create(schema())), TENANT, order=order)
    async with serving(file) as ask:
        assert await ask(argument="order", tenant="south") == (["o2"], ["Apex"])


async def test_a_list_is_a_json_array(postgres, file_with):
    name = postgres.create(schema("current_setting('app.tenant')::jsonb ? tenant"))
    async with serving(file_with(postgres.url(name), TENANT)) as ask:
        assert (await ask(tenant=["south", "north"]))[0] == ["Acme", "Apex"]
        assert (await ask(tenant=["south"]))[0] == ["Apex"]
        assert (await ask(tenant=["south,north"]))[0] == []


async def test_all_claims_and_a_role_for_a_login_without_rights(postgres, file_with):
    name = postgres.create(f"""
        CREATE ROLE member; CREATE ROLE gate LOGIN NOINHERIT IN ROLE member;
        CREATE FUNCTION org() RETURNS text STABLE LANGUAGE sql
            AS $$ SELECT current_setting('request.jwt.claims')::jsonb #>> '{{org,id}}' $$;
        {schema("tenant = org()")}
        REVOKE ALL ON SCHEMA public FROM PUBLIC;
        GRANT USAGE ON SCHEMA public TO member; GRANT SELECT ON customers TO member""")
    url = postgres.url(name, "gate")
    file = file_with(url, {"role": ":claim_role", "request.jwt.claims": ":claims"})
    async with serving(file) as ask:
        assert await ask(role="member", org={"id": "north"}, exp=1) == (["Acme"], ["Acme"])
        assert await ask(role="member", org={"id": "south"}, exp=1) == (["Apex"], ["Apex"])
        assert await ask(role="none", org={"id": "south"}) == ([], [])
    assert await warnings_of(file, role="member", org={"id": "north"}) == ""
    assert "were not run; add --claim NAME=VALUE --claim role=VALUE" in await warnings_of(file)
    await advise(load_config(file), "d", Caller(claims={"role": "member"}))
    with pytest.raises(RequestError, match="--claim role=VALUE"):
        await advise(load_config(file), "d")
    found = await check(load_config(file_with(url, {"role": "member"})), Caller())
    assert "reads request.jwt.claims" in found.warnings[0].message


async def test_constants_are_shared_and_part_of_an_index(postgres, file_with):
    url, indexed = postgres.url(postgres.create(schema())), CUSTOMER | {"index": True}
    for tenant, name in [("north", "Acme"), ("south", "Apex")]:
        file = file_with(url, {"app.tenant": tenant}, customer=indexed)
        if tenant == "north":
            await build_indexes(file)
        async with serving(file) as ask:
            assert await ask() == ([name], [name])


def test_explain_shows_the_settings_and_the_policy(postgres, file_with):
    file = file_with(postgres.url(postgres.create(schema())), TENANT)
    printed = typeahead("explain", file, "p", "customer", "a", "--claim", "tenant=north").stdout
    assert "Setting: app.tenant = 'north'" in printed
    assert "current_setting" in printed
    assert "Acme" in printed


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"url": "mysql://app@127.0.0.1/crm"}, "is for PostgreSQL"),
        ({"session": {"Statement_Timeout": "0"}}, "cannot set"),
        ({"session": {"transaction_read_only": "off"}}, "cannot set"),
        ({"session": {"a b": "c"}}, "no name of a setting"),
        ({"session": {"app.tenant": ":tenant"}}, "no claim is filled"),
        ({"session": {"app.tenant": "t_:claim_tenant"}}, "no claim is filled"),
        ({"customer": CUSTOMER | {"index": True}}, "remove `index`"),
        ({"argument": {"allow": "me"}}, "is per-caller"),
        (
            {
                "customer": CUSTOMER | {"unique": True},
                "note": {"values": [{"value": "a", "of": "b"}], "depends_on": {"customer": "of"}},
            },
            "row security hides",
        ),
    ],
)
def test_mistakes(file_with, keys, problem):
    [mistake] = load_config(file_with(**{"url": NOWHERE, "session": TENANT} | keys)).mistakes
    assert problem in mistake.message


async def test_check_says_where_policies_and_the_file_do_not_fit(postgres, file_with):
    name = postgres.create(f"""{schema("tenant = current_setting('app.tenant', true)")}
        CREATE VIEW everyone AS SELECT * FROM customers;
        CREATE VIEW mine WITH (security_invoker = on) AS SELECT * FROM customers;
        CREATE ROLE passer LOGIN BYPASSRLS IN ROLE reader""")

    async def said(session=TENANT, role="reader", **sources):
        return await warnings_of(
            file_with(postgres.url(name, role), session, **sources), tenant="north"
        )

    assert await said() == await said(customer=CUSTOMER | {"table": "mine"}) == ""
    assert "security_invoker" in await said(customer=CUSTOMER | {"table": "everyone"})
    assert "is a superuser" in await said(role="owner")
    assert "has BYPASSRLS" in await said(role="passer")
    assert "reads app.tenant; add it" in await said({"app.org": ":claim_tenant"})
    assert 'add `session: {app.tenant: ":claim_NAME"}`' in await said({})
    assert 'per-caller "customer", but has no row security' in await said(order=ORDER)
    postgres.sql("ALTER TABLE customers OWNER TO reader", name)
    assert "FORCE ROW LEVEL SECURITY" in await said()
    postgres.sql("ALTER TABLE customers FORCE ROW LEVEL SECURITY", name)
    assert "bypassed" not in await said()
