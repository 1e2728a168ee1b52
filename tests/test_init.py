"""`init`: a draft that passes `check` and serves at once."""

import json
import os

import pytest
import yaml

from support.postgres import PASSWORD
from support.product import numbers, over_stdio, typeahead, values
from support.programs import free_port

SHOP = f"""
CREATE TABLE countries (code text PRIMARY KEY, name text, population integer);
CREATE TABLE states (country text REFERENCES countries (code), code text, name text, PRIMARY KEY (country, code));
CREATE TABLE "Corner Shops" (
    id integer PRIMARY KEY, "Shop: Name" text, country text, state text, owner_email text, password_hash text,
    head_office integer REFERENCES "Corner Shops" (id),
    FOREIGN KEY (country, state) REFERENCES states (country, code));
CREATE TABLE users (id integer PRIMARY KEY, name text, api_key text);
CREATE TABLE parts (name text);
CREATE VIEW big_countries AS SELECT name FROM countries WHERE population > 100;
INSERT INTO countries VALUES ('US', 'United States', 300), ('AU', 'Australia', 25);
INSERT INTO states VALUES ('US', 'WA', 'Washington'), ('AU', 'WA', 'Western Australia');
INSERT INTO "Corner Shops" (id, "Shop: Name", country, state) VALUES (1, 'Seattle', 'US', 'WA'), (2, 'Perth', 'AU', 'WA');
INSERT INTO parts {numbers(100_001)} SELECT 'part ' || n FROM numbers;
"""


async def test_a_draft_checks_and_serves(database, tmp_path):
    file = tmp_path / "drafts/shop.yaml"
    said = typeahead("init", database(SHOP), "-o", file).stdout
    assert "Corner Shops.owner_email, Corner Shops.password_hash, users.name, users.api_key" in said
    assert json.loads(typeahead("check", file, "--json").stdout)["errors"] == []
    draft = yaml.safe_load(file.read_text())
    assert set(draft["sources"]) == {"country", "state", "corner_shop", "part", "big_country"}
    assert [name for name, source in draft["sources"].items() if source.get("index")] == ["part"]
    assert list(draft["prompts"]["find_corner_shop"]["arguments"]) == [
        "country",
        "state",
        "corner_shop",
    ]
    assert "head_office narrows nothing" in file.read_text()
    async with over_stdio("serve", file, env=dict(os.environ)) as client:
        typed = {"country": "australia", "state": "western australia"}
        assert await values(client, "find_corner_shop", "corner_shop", "", typed) == ["Perth"]
        prompt = await client.get_prompt(
            "find_corner_shop", {"country": "australia", "corner_shop": "perth"}
        )
        assert (
            prompt.messages[0].content.text.strip()
            == "Tell me about the corner shop Perth.\nIts country is Australia."
        )
    before = file.read_text()
    assert "exists" in typeahead("init", "sqlite:///any.db", "-o", file, status=1).stderr
    assert file.read_text() == before


def test_schemas_cycles_grants_and_a_password(postgres, tmp_path):
    name = postgres.create("""
        CREATE SCHEMA farm; GRANT USAGE ON SCHEMA farm TO reader;
        CREATE TABLE farm.hens (id uuid PRIMARY KEY, name text, egg uuid);
        CREATE TABLE farm.eggs (id uuid PRIMARY KEY, name text, hen uuid REFERENCES farm.hens);
        ALTER TABLE farm.hens ADD FOREIGN KEY (egg) REFERENCES farm.eggs;
        CREATE TABLE hens (name text); CREATE TABLE locked (name text); REVOKE ALL ON locked FROM reader""")
    url = postgres.url(name, "guest").replace("guest", "guest:p%40ss%3A%2F%23%250S")
    said = typeahead("init", url, cwd=tmp_path).stdout
    text = (tmp_path / "typeahead.yaml").read_text()
    assert "Set TYPEAHEAD_DB_PASSWORD" in said
    assert "p%40ss" not in said + text and PASSWORD not in said + text
    assert {s["table"] for s in yaml.safe_load(text)["sources"].values()} == {
        "farm.hens",
        "farm.eggs",
        "hens",
    }
    assert "would close a cycle" in text
    typeahead(
        "check", tmp_path / "typeahead.yaml", env={**os.environ, "TYPEAHEAD_DB_PASSWORD": PASSWORD}
    )


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("postgresql://u:hunter2@127.0.0.1:{port}/d", "cannot connect"),
        ("gone.db", "no SQLite file"),
        ("host=127.0.0.1 port={port} password=hunter2", "not a database URL"),
    ],
)
def test_a_bad_url_writes_nothing(tmp_path, url, words):
    said = typeahead("init", url.format(port=free_port()), cwd=tmp_path, status=1).stderr
    assert words in said
    assert "hunter2" not in said
    assert list(tmp_path.iterdir()) == []
