"""`init` judges columns by their data."""

import pytest
import yaml

from mcp_typeahead import Completer
from mcp_typeahead.authoring.drafting.draft import draft
from mcp_typeahead.authoring.drafting.files import draft_from_file
from mcp_typeahead.completion.columns import Columns
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.config.sql.urls import parse_url
from mcp_typeahead.origins.files.reader import FileRows
from support.product import sqlite, typeahead

CURRENCIES = """Entity,Currency,AlphabeticCode,NumericCode
SWITZERLAND,Swiss Franc,CHF,756
LIECHTENSTEIN,Swiss Franc,CHF,756
SWITZERLAND,WIR Euro,CHE,947
FRANCE,Euro,EUR,978
SPAIN,Euro,EUR,978
ALBANIA,Lek,ALL,008
"""
WITH_A_GAP = (
    CURRENCIES + "ANTARCTICA,No universal currency,,\nSPAIN,Peseta,ESP,724\nFRANCE,Franc,FRF,250\n"
)
COUNTIES = """Area Code,Area Title,County/Equivalent,State Name,FIPS State Code,FIPS County Code
10100,"Aberdeen, SD",Brown County,South Dakota,46,013
10100,"Aberdeen, SD",Edmunds County,South Dakota,46,045
43620,"Sioux Falls, SD",Lincoln County,South Dakota,46,083
43620,"Sioux Falls, SD",Turner County,South Dakota,46,125
10180,"Abilene, TX",Jones County,Texas,48,013
15220,"Brownwood, TX",Brown County,Texas,48,049
10180,"Abilene, TX",Callahan County,Texas,48,059
10180,"Abilene, TX",Taylor County,Texas,48,441
"""
TOWNS = "codigo_ibge,nome,codigo_uf,siafi_id\n" + "".join(
    f"{5200 + n},{'Bonito' if n < 2 else 'Vila ' + chr(95 + n)},{50 + n % 3},{100 + n}\n"
    for n in range(15)
)


def drafted(folder, text):
    (file := folder / "list.csv").write_text(text)
    result = draft_from_file(FileRows(file, "utf-8", Columns()), folder)
    (folder / "draft.yaml").write_text(result.text)
    return result


@pytest.mark.parametrize(
    ("text", "prompt", "argument", "typed", "parents", "expected"),
    [
        (CURRENCIES, "find_entity", "currency", "CHF", {}, ("CHF", "Swiss Franc", None)),
        (WITH_A_GAP, "find_list", "list", "756", {}, ("CHF", "Swiss Franc", None)),
        (CURRENCIES, "find_entity", "entity", "", {"currency": "008"}, ("ALBANIA", None, None)),
        (
            COUNTIES,
            "find_county",
            "county",
            "tay",
            {"state": "texas"},
            ("Taylor County", None, None),
        ),
        (COUNTIES, "find_county", "area", "ab", {"state": "texas"}, ("10180", "Abilene, TX", None)),
        (TOWNS, "find_list", "list", "bonito", {"uf": "51"}, ("5201", "Bonito 51", None)),
    ],
    ids=["currency", "gap", "alias", "county", "area", "not English"],
)
async def test_a_flat_sheet(tmp_path, text, prompt, argument, typed, parents, expected):
    assert drafted(tmp_path, text).notes == []
    async with Completer.from_file(tmp_path / "draft.yaml") as completer:
        first = (await completer.complete(prompt, argument, typed, parents)).items[0]
    assert (first.value, first.title, first.description) == expected


@pytest.mark.parametrize("text", ["US,United States\nDE,Germany\n", "1,Bolt,0.5\n2,Nut,0.25\n"])
def test_a_missing_header_is_said(tmp_path, text):
    assert "The header looks like a row" in drafted(tmp_path, text).notes[-1]


def test_a_text_table_with_any_extension(tmp_path):
    (tmp_path / "parts.dat").write_text("sku|name\nB1|Bolt\nN1|Nut\n")
    typeahead("init", "parts.dat", cwd=tmp_path)
    source = yaml.safe_load((tmp_path / "typeahead.yaml").read_text())["sources"]["part"]
    assert (source["value"], source["title"]) == ("sku", "name")


async def test_codes_names_and_secrets_in_a_database(tmp_path):
    url = sqlite(
        tmp_path / "d.db",
        """CREATE TABLE states (state_id integer PRIMARY KEY, state_name text, state_abbr text);
        CREATE TABLE customers (id integer PRIMARY KEY, company_name text, contact_name text, city text);
        CREATE TABLE gift_cards (code text PRIMARY KEY);
        CREATE TABLE links (id text PRIMARY KEY);
        CREATE TABLE uses (id integer PRIMARY KEY, name text, card text REFERENCES gift_cards);
        INSERT INTO states VALUES (1, 'Texas', 'TX'), (2, 'Ohio', 'OH');
        INSERT INTO customers VALUES (1, 'Birch Bakery', 'Any Buyer', 'Bern');
        INSERT INTO gift_cards VALUES ('QWER-TYUI'); INSERT INTO uses VALUES (1, 'Gift', 'QWER-TYUI');
        INSERT INTO links VALUES ('x7k2p9q4m1')""",
    )
    result = await draft(parse_url(f"sqlite:///{url}", tmp_path), tmp_path, [], [], False)
    sources = yaml.safe_load(result.text)["sources"]
    assert set(sources) == {"state", "customer", "use"}
    assert sources["state"]["aliases"] == "state_abbr"
    assert sources["customer"]["search"] == ["contact_name", "city"]
    assert sources["customer"]["description"] == ["contact_name", "city"]
    assert result.notes[1].endswith("private: gift_cards.code, links.id, uses.card")


@pytest.mark.parametrize(
    ("argument", "source", "is_mistake"),
    [
        ("", "", True),
        ("", "team: {file: t.csv}", False),
        ("team_id: {}", "team: {file: t.csv}", True),
        ("", "team: {file: t.csv, depends_on: {claim_x: x}}", True),
    ],
)
def test_a_parent_that_no_argument_fills(write, argument, source, is_mistake):
    file = write(
        f"sources: {{s: {{file: s.csv, depends_on: {{team: team}}}}, {source}}}\n"
        f"prompts: {{p: {{arguments: {{a: s, {argument}}}, template: x}}}}"
    )
    assert ("which is no argument" in str(load_config(file).mistakes)) == is_mistake
