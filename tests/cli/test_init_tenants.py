"""`init` on tables that hold several tenants' rows, with and without row security."""

import json

import pytest
import yaml

from mcp_typeahead import Caller, Completer
from support.product import sqlite, typeahead

CRM = """
CREATE TABLE tenants (id integer PRIMARY KEY, name text);
CREATE TABLE customers (
    id integer PRIMARY KEY, tenant_id integer REFERENCES tenants, name text, deleted_at timestamp);
CREATE TABLE sites (
    id integer PRIMARY KEY, customer_id integer REFERENCES customers, name text, is_deleted boolean);
CREATE TABLE tags (tenant_id integer REFERENCES tenants, id integer, name text, PRIMARY KEY (tenant_id, id));
CREATE TABLE colours (id integer PRIMARY KEY, name text);
INSERT INTO tenants VALUES (1, 'North'), (2, 'South');
INSERT INTO customers VALUES (1, 1, 'Ash', NULL), (2, 2, 'Birch', NULL), (3, 1, 'Cedar', '2024-01-01');
INSERT INTO sites VALUES (1, 1, 'Mill', false), (2, 2, 'Dock', NULL), (3, 1, 'Ruin', true);
INSERT INTO tags VALUES (1, 1, 'New'), (2, 1, 'Old');
INSERT INTO colours VALUES (1, 'Red');
"""
SECURED = f"{CRM} ALTER TABLE customers ENABLE ROW LEVEL SECURITY;"
OWN_ROWS = {
    "1": {"customer": ["Ash"], "site": ["Mill"], "tag": ["New"], "colour": ["Red"]},
    "2": {"customer": ["Birch"], "site": ["Dock"], "tag": ["Old"], "colour": ["Red"]},
}


def drafted(url, folder, *flags):
    said = typeahead("init", url, "-o", file := folder / "draft.yaml", *flags).stdout
    return file, yaml.safe_load(file.read_text()), said


async def titles(file, sources, **claims):
    caller = Caller("someone", [], claims)
    async with Completer.from_file(file) as completer:
        answers = {s: await completer.complete(f"tool:get_{s}", s, caller=caller) for s in sources}
    return {source: [item.title for item in answer.items] for source, answer in answers.items()}


async def assert_kept_apart(file, claim):
    for tenant, rows in OWN_ROWS.items():
        assert await titles(file, rows, **{claim: tenant}) == rows
    assert await titles(file, ["customer", "site"]) == {"customer": [], "site": []}
    found = json.loads(typeahead("check", file, "--json", "--claim", f"{claim}=1").stdout)
    assert found["errors"] == []


async def test_without_a_claim_the_draft_says_how_to_filter(database, tmp_path):
    file, draft, said = drafted(database(CRM), tmp_path, "--smart")
    assert "tenant" not in draft["sources"]
    assert "all tenants: customers.tenant_id, tags.tenant_id, sites." in said
    assert "--claim tenant=VALUE" in said
    assert "The index is one file with the rows of all tenants" in file.read_text()
    typeahead("index", "build", file)
    found = await titles(file, ["customer", "site"])
    assert found == {"customer": ["Ash", "Birch"], "site": ["Dock", "Mill"]}


async def test_a_claim_filters_a_table_and_its_children(database, tmp_path):
    file, draft, said = drafted(database(CRM), tmp_path, "--claim", "org=1")
    assert draft["sources"]["customer"]["depends_on"] == {"claim_org": "tenant_id"}
    assert "no claim filters them: colours\n" in said
    await assert_kept_apart(file, "org")


async def test_a_claim_filters_a_file(tmp_path):
    (data := tmp_path / "parts.csv").write_text("sku,name,shop_id\nB1,Bolt,1\nN1,Nut,2\n")
    file, *_ = drafted(data, tmp_path, "--claim", "shop=1")
    async with Completer.from_file(file) as completer:
        answer = await completer.complete(
            "find_part", "part", caller=Caller("a", [], {"shop": "2"})
        )
    assert [item.title for item in answer.items] == ["Nut"]


def test_a_claim_that_filters_nothing_is_refused(tmp_path):
    url = sqlite(tmp_path / "d.db", "CREATE TABLE parts (name text)")
    said = typeahead("init", url, "--claim", "tenant=1", cwd=tmp_path, status=1).stderr
    assert "no column says whose a row is" in said


@pytest.mark.parametrize("may_be_unset", ["true", "false"])
async def test_a_policy_that_reads_a_setting(postgres, tmp_path, may_be_unset):
    url = postgres.url(
        postgres.create(f"""{SECURED} CREATE POLICY own ON customers
            USING (tenant_id::text = current_setting('app.tenant_id', {may_be_unset}))""")
    )
    said = typeahead("init", url, cwd=tmp_path).stdout
    assert "row security shows us none of their rows: customers" in said
    assert "--claim tenant=VALUE" in said
    assert "with no rows" not in said
    assert "no policy guards them: sites" in said
    assert "site" not in yaml.safe_load((tmp_path / "typeahead.yaml").read_text())["sources"]
    file, draft, _ = drafted(url, tmp_path, "--claim", "tenant=1", "--smart")
    assert draft["databases"]["main"]["session"] == {"app.tenant_id": ":claim_tenant"}
    assert "depends_on" not in draft["sources"]["customer"]
    assert not any("index" in source for source in draft["sources"].values())
    await assert_kept_apart(file, "tenant")


async def test_a_policy_for_a_role_that_reads_all_claims_in_a_function(postgres, tmp_path):
    name = postgres.create(f"""{SECURED}
        CREATE ROLE draft_member; CREATE ROLE draft_admin;
        CREATE ROLE draft_login LOGIN NOINHERIT IN ROLE draft_member, draft_admin;
        GRANT SELECT ON ALL TABLES IN SCHEMA public TO draft_member, draft_admin;
        CREATE FUNCTION uid() RETURNS text STABLE LANGUAGE sql AS $$ SELECT coalesce(
            nullif(current_setting('request.jwt.claim.sub', true), ''),
            nullif(current_setting('request.jwt.claims', true), '')::jsonb ->> 'sub') $$;
        CREATE POLICY own ON customers TO draft_member USING (tenant_id::text = uid());
        CREATE POLICY everything ON customers TO draft_admin USING (true)""")
    file, draft, _ = drafted(postgres.url(name, "draft_login"), tmp_path, "--claim", "sub=1")
    session = draft["databases"]["main"]["session"]
    assert session == {"role": "draft_member", "request.jwt.claims": ":claims"}
    await assert_kept_apart(file, "sub")


async def test_a_role_that_bypasses_the_policies_filters_by_itself(postgres, tmp_path):
    name = postgres.create(f"""{SECURED} CREATE POLICY own ON customers
        USING (tenant_id::text = current_setting('app.tenant_id'))""")
    file, _, said = drafted(postgres.url(name, "owner"), tmp_path, "--claim", "tenant=1")
    assert "Row security does not hold" in said
    await assert_kept_apart(file, "tenant")


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("org_id,name\n7,Ash Club\n8,Elm Club\n", ["org_id"]),
        (
            "sku,name,tenant_id,tenant_name\nB1,Bolt,1,North\nN1,Nut,1,North\nP1,Pin,2,South\n",
            ["sku"],
        ),
    ],
    ids=["a list of organizations", "rows of tenants"],
)
def test_what_is_a_tenant_in_a_file(tmp_path, text, values):
    (data := tmp_path / "list.csv").write_text(text)
    _, draft, said = drafted(data, tmp_path)
    assert [source["value"] for source in draft["sources"].values()] == values
    assert ("--claim tenant=VALUE" in said) == ("tenant_id" in text)
