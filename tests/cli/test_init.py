"""`init`: a draft that passes `check` and serves at once."""

import json
import os
import re

import pytest
import yaml

from support.postgres import PASSWORD
from support.product import numbers, over_stdio, sqlite, typeahead, values
from support.programs import free_port
from support.schemas import MUSIC, RENTALS, WEB_APP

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
INSERT INTO parts {numbers(5001)} SELECT 'part ' || n FROM numbers;
"""


async def test_a_draft_checks_and_serves(database, tmp_path):
    file = tmp_path / "drafts/shop.yaml"
    said = typeahead("init", database(SHOP), "-o", file).stdout
    assert "Corner Shops.owner_email, Corner Shops.password_hash, users.api_key" in said
    assert json.loads(typeahead("check", file, "--json").stdout)["errors"] == []
    draft = yaml.safe_load(file.read_text())
    assert set(draft["sources"]) == {"country", "state", "corner_shop", "part"}
    assert "no rows, unless --tables names them: users" in said
    assert [name for name, source in draft["sources"].items() if source.get("index")] == ["part"]
    assert list(draft["prompts"]["find_corner_shop"]["arguments"]) == [
        "country",
        "state",
        "corner_shop",
    ]
    assert "head_office narrows nothing" in file.read_text()
    async with over_stdio("serve", file, env=dict(os.environ)) as client:
        typed = {"country": "australia", "state": "western australia"}
        assert await values(client, "find_corner_shop", "corner_shop", "", typed) == ["2 (Perth)"]
        prompt = await client.get_prompt(
            "find_corner_shop", {"country": "australia", "corner_shop": "perth"}
        )
        assert (
            prompt.messages[0].content.text.strip()
            == "Tell me about the corner shop Perth (id 2).\nIts country is Australia.\n"
            "id: 2\nShop: Name: Perth\ncountry: AU\nstate: WA"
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


class Drafted:
    """A draft that has passed `check` without a warning."""

    def __init__(self, url, folder, *flags):
        self.file = folder / "draft.yaml"
        self.file.unlink(missing_ok=True)
        self.said = typeahead("init", url, "-o", self.file, *flags).stdout
        parsed = yaml.safe_load(self.file.read_text())
        self.sources, self.prompts = parsed["sources"], parsed["prompts"]
        found = json.loads(typeahead("check", self.file, "--json").stdout)
        # A query may be slow on a busy machine.
        assert [w for w in found["warnings"] if " took " not in w["message"]] == []

    def arguments(self, prompt):
        return list(self.prompts[prompt]["arguments"])

    def client(self):
        return over_stdio("serve", self.file, env=dict(os.environ))


async def test_a_music_shop(database, tmp_path):
    draft = Drafted(database(MUSIC), tmp_path)
    assert draft.arguments("find_track")[:2] == ["artist", "album"]
    assert draft.arguments("find_track_by_playlist") == ["playlist", "track"]
    assert draft.arguments("find_invoice") == ["support_rep", "customer", "invoice"]
    assert "title: [FirstName, LastName]  # personal data" in draft.file.read_text()
    assert "personal data: Employee.FirstName" in draft.said
    assert "typeahead check" in draft.said.splitlines()[-1]
    async with draft.client() as client:
        assert await values(client, "find_track", "track", "", {"artist": "ac/dc"}) == [
            "18 (Bad Boy Boogie)",
            "15 (Go Down)",
            "22 (Whole Lotta Rosie)",
        ]
        assert await values(client, "find_invoice", "invoice") == [
            "98 (2022-03-11 00:00:00 First Buyer)",
            "1 (2021-01-01 00:00:00 Second Buyer)",
        ]
        found = await client.call_tool("get_customer", {"customer": "second buyer"})
        [row] = found.structured_content["rows"]
        assert list(row) == ["CustomerId", "FirstName", "LastName", "Company", "SupportRepId"]
        assert row["CustomerId"] == 2
        assert await values(client, "find_track", "track", "rosie") == ["22 (Whole Lotta Rosie)"]
        assert await values(
            client, "find_track_by_playlist", "track", "", {"playlist": "grunge"}
        ) == ["2003 (Smells Like Teen Spirit)"]
        assert await values(
            client, "find_invoice", "invoice", "", {"support_rep": "jane peacock"}
        ) == ["98 (2022-03-11 00:00:00 First Buyer)"]


async def test_chosen_tables_are_linked_through_the_others(tmp_path):
    url = sqlite(tmp_path / "music.db", MUSIC)
    draft = Drafted(url, tmp_path, "--tables", "artist,Track", "--tables", "Play*", "--smart")
    assert set(draft.sources) == {"artist", "track", "playlist"}
    assert {(s.get("match"), s["index"]) for s in draft.sources.values()} == {(None, True)}
    assert "typeahead index build" in draft.said
    typeahead("index", "build", draft.file)
    async with draft.client() as client:
        assert await values(client, "find_track", "track", "wall blals", {"artist": "accept"}) == [
            "2 (Balls to the Wall)"
        ]
        assert await values(client, "find_track", "track", "wall", {"artist": "ac/dc"}) == []
    draft = Drafted(url, tmp_path, "--exclude", "invoice*,*Track", "--exclude", "[EM]*")
    assert set(draft.sources) == {"artist", "album", "genre", "playlist", "customer"}
    said = typeahead("init", url, "--tables", "Albun", cwd=tmp_path, status=1).stderr
    assert 'did you mean "Album"' in said


async def test_a_film_rental(database, tmp_path):
    url = database(RENTALS)
    draft = Drafted(url, tmp_path)
    assert {"customer_list", "film_category"}.isdisjoint(draft.sources)
    assert "manager_staff_id narrows nothing: it would close a cycle" in draft.file.read_text()
    assert draft.sources["rental"]["rank"] == "rental_date"
    async with draft.client() as client:
        for prompt, argument, context, expected in [
            ("find_address", "address", {"country": "canada"}, "1 (1 Pier Road)"),
            # The store is in Canada, which must not hide its Italian customer.
            ("find_customer", "customer", {"country": "italy"}, "2 (Far Buyer)"),
            ("find_payment", "payment", {"country": "italy"}, "2 (2020-01-03 Far Buyer)"),
            ("find_film", "film", {"language": "english"}, "1 (Sad Film)"),
            ("find_film", "film", {"original_language": "english"}, "2 (Glad Film)"),
            ("find_film_by_category", "film", {"category": "comedy"}, "2 (Glad Film)"),
            ("find_delivery", "delivery", {"origin_country": "italy"}, "2 (BACK)"),
            ("find_delivery", "delivery", {"destination_country": "italy"}, "1 (OUT)"),
        ]:
            assert await values(client, prompt, argument, "", context) == [expected]
    draft = Drafted(url, tmp_path, "--tables", "customer_list")
    assert "personal data: customer_list.name" in draft.said
    assert "private: customer_list.label\n" in draft.said


@pytest.mark.parametrize(
    "view",
    [
        "v (a, b) AS SELECT * FROM towns",
        "v AS SELECT name AS a, name AS b FROM towns UNION SELECT name, salt FROM towns",
        "v AS WITH t (x, y) AS (SELECT name, upper(salt) FROM towns) SELECT x AS a, y AS b FROM t",
    ],
)
def test_a_view_does_not_hide_what_a_column_holds(database, tmp_path, view):
    url = database(f"""
        CREATE TABLE towns (name text, salt text); INSERT INTO towns VALUES ('Bern', 'abc');
        CREATE VIEW {view}""")
    assert "private: v.b\n" in typeahead("init", url, "--tables", "v", cwd=tmp_path).stdout


async def test_a_web_application_shows_no_secret(database, tmp_path):
    draft = Drafted(
        database(WEB_APP), tmp_path, "--tables", "*,logins,accounts", "--exclude", "drafts"
    )
    assert {"django_migration", "auth_user_group", "follower"}.isdisjoint(draft.sources)
    async with draft.client() as client:
        for prompt in draft.prompts:
            for argument in draft.arguments(prompt):
                offered = await values(client, prompt, argument)
                assert offered and "hidden" not in str(offered), (prompt, argument)
        for prompt, argument, context, expected in [
            ("find_auth_user_by_auth_group", "auth_user", {"auth_group": "admins"}, "1 (root)"),
            ("find_task", "project", {"team": "blue"}, "2 (Tunnel)"),
            ("find_task_by_created_by", "task", {"created_by": "guest"}, "2 (Dig)"),
            ("find_copy", "copy", {"team": "blue"}, "2 (Photo)"),
        ]:
            assert await values(client, prompt, argument, "", context) == [expected]
        assert await values(client, "find_task", "task", "", {"team": "blue"}) == [
            "2 (Dig)",
            "3 (Dream)",
        ]
        prompt = await client.get_prompt("find_copy", {"copy": "2"})
        assert "the copy Photo" in prompt.messages[0].content.text


async def test_odd_names_and_a_chain_of_many_tables(database, tmp_path):
    names = [
        "order",
        "a.b",
        'say "x"',
        "${HOME}",
        "{{ 7 }}",
        "Größe: #1",
        "2020",
        "no",
        "顧客",
        "%s :x",
    ]
    names += [f"level{n}" for n in range(20)]
    quoted = ['"{}"'.format(name.replace('"', '""')) for name in names]
    script = "".join(
        f"""CREATE TABLE {table} ("Id" integer PRIMARY KEY, "na, me" text, {above} integer REFERENCES {above});
        INSERT INTO {table} VALUES (1, 'one', 1), (2, 'two', 2);"""
        for above, table in zip([quoted[0], *quoted], quoted, strict=False)
    )
    draft = Drafted(database(script), tmp_path)
    assert len(draft.sources) == len(names)
    async with draft.client() as client:
        tools = (await client.list_tools()).tools
        assert len(tools) == len(names) + 1  # and `lookup`
        for name in (n for tool in tools for n in [tool.name, *tool.input_schema["properties"]]):
            assert re.fullmatch("[a-zA-Z0-9_-]{1,64}", name)
        for prompt in draft.prompts:
            first, *_, last = draft.arguments(prompt)
            assert await values(client, prompt, last, "", {first: "two"}) == ["2 (two)"]


def test_shadow_tables_are_drafted_only_when_named(tmp_path):
    file = sqlite(
        tmp_path / "d.db",
        """CREATE TABLE notes_archive (title text); CREATE VIRTUAL TABLE notes USING fts5(title);
        INSERT INTO notes VALUES ('a'); INSERT INTO notes_archive VALUES ('b')""",
    )
    assert set(Drafted(file, tmp_path).sources) == {"notes_archive"}
    assert set(Drafted(file, tmp_path, "--tables", "notes").sources) == {"note"}


def test_partitions_are_drafted_only_when_named(postgres, tmp_path):
    url = postgres.url(
        postgres.create("""
        CREATE TABLE events (id integer PRIMARY KEY, name text) PARTITION BY RANGE (id);
        CREATE TABLE events_low PARTITION OF events FOR VALUES FROM (0) TO (10);
        CREATE TABLE tickets (id integer PRIMARY KEY, event_id integer REFERENCES events, seats json, tags text[]);
        INSERT INTO events VALUES (1, 'a'); INSERT INTO tickets VALUES (1, 1, '{}', '{a}')""")
    )
    draft = Drafted(url, tmp_path, "--tables", "event*,tickets")
    assert set(draft.sources) == {"event", "ticket"}
    assert draft.sources["ticket"]["depends_on"] == {"event": "event_id"}
    assert set(Drafted(url, tmp_path, "--tables", "public.events_low").sources) == {"events_low"}


async def test_a_join_table_in_another_schema(postgres, tmp_path):
    name = postgres.create(f"""CREATE SCHEMA "My Shop"; SET search_path = "My Shop"; {MUSIC}
        GRANT USAGE ON SCHEMA "My Shop" TO reader; GRANT SELECT ON ALL TABLES IN SCHEMA "My Shop" TO reader;
        CREATE TABLE public.tracks (name text); INSERT INTO public.tracks VALUES ('a')""")
    draft = Drafted(postgres.url(name), tmp_path, "--tables", "my shop.*")
    async with draft.client() as client:
        found = await values(client, "find_track_by_playlist", "track", "", {"playlist": "grunge"})
    assert found == ["2003 (Smells Like Teen Spirit)"]
