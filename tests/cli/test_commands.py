"""`complete`, `try`, `graph`, `schema` and what all commands share."""

import json
import subprocess
import sys

import jsonschema
import pytest
import yaml

from support.product import TYPEAHEAD, sqlite, typeahead
from support.programs import ROOT
from support.terminal import Terminal

STATIC = ROOT / "config/static.yaml"
TOWNS = ", ".join(f"{{value: Town {n}, land: FR}}" for n in range(342))
FILE = f"""
sources:
  land: {{values: [{{value: FR, title: France}}, {{value: IT, title: "Italy\\e]0;owned\\a"}}]}}
  town: {{values: [{{value: Turin, land: IT}}, {TOWNS}], depends_on: {{land: land}}}}
prompts:
  trip: {{arguments: {{land: land, town: town}}, template: "Off to {{{{ town }}}}, {{{{ land }}}}."}}
"""


@pytest.mark.parametrize(
    "arguments", [["--help"], ["--version"], ["complete", STATIC, "review", "language"]]
)
def test_quick_commands_never_import_the_sdk(arguments):
    command = [sys.executable, "-X", "importtime", *TYPEAHEAD[1:], *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {
        line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()
    }
    assert "typer" in imported
    assert not imported & {"mcp", "mcp_types"}


def test_complete_prints_the_wires_object_or_plain_text(write):
    printed = typeahead(
        "complete", write(FILE), "trip", "town", "t", "--with", "land=it", "--json"
    ).stdout
    assert json.loads(printed) == {"values": ["Turin"], "total": 1, "hasMore": False}
    assert (
        typeahead("complete", write(FILE), "trip", "land", "i").stdout
        == "IT  Italy\\x1b]0;owned\\x07\n"
    )
    assert (
        'did you mean "trip"?'
        in typeahead("complete", write(FILE), "tirp", "land", status=1).stderr
    )
    assert 'did you mean "land"?' in typeahead("complete", write(FILE), "trip", "lnad").stderr


def test_complete_builds_an_index_that_is_missing(write, tmp_path):
    sqlite(tmp_path / "d.db", "CREATE TABLE towns AS SELECT 'Zwolle' AS name")
    file = write("""
        server: {index_dir: index}
        databases: {d: "sqlite:///d.db"}
        sources: {town: {table: towns, index: true}}
        prompts: {p: {arguments: {town: town}}}
    """)
    assert typeahead("complete", file, "p", "town", "zwolel").stdout == "Zwolle\n"
    assert len(list(tmp_path.glob("index/*.index"))) == 1


def test_try_in_a_terminal(write):
    with Terminal([*TYPEAHEAD, "try", write(FILE)]) as terminal:
        terminal.type("", until=["land:", "France", "Italy\\x1b]0;owned", "2 of 2", " ms"])
        terminal.type("fra", until=["1 of 1"])
        terminal.type("\x1b[B", until=["land: FR"])
        terminal.type("\r", until=["town:", "100 of 342", "Town 0"])
        assert "Turin" not in terminal.text
        terminal.type("town 34", until=["3 of 3", "Town 341"])
        terminal.type("\x7f", until=["53 of 53"])
        terminal.type("\r", until=["user: Off to Town 3, FR."])
        assert terminal.child.wait() == 0
        assert terminal.screen.title == ""


def test_graph():
    tree = typeahead("graph", STATIC).stdout
    assert "├── language (language)\n│   └── framework (framework)\n└── code (free text)" in tree
    assert "r0a0 --> r0a1" in typeahead("graph", STATIC, "--mermaid").stdout


def test_the_kept_schema_is_fresh_described_and_fits_the_examples():
    schema = json.loads((ROOT / "config/typeahead.schema.json").read_text())
    assert json.loads(typeahead("schema").stdout) == schema, "run `make schema`"
    for model in [schema, *schema["$defs"].values()]:
        assert all("description" in key for key in model.get("properties", {}).values())
    for example in [*ROOT.glob("config/*.yaml"), *ROOT.glob("providers/*/src/*/provider.yaml")]:
        jsonschema.validate(yaml.safe_load(example.read_text()), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"sources": {"s": {"tabel": "t"}}}, schema)
