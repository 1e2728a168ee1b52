"""`init -- COMMAND` where a schema does not tell enough."""

import pytest
import yaml

from mcp_typeahead.authoring.installing.store import Store
from support.fork_server import forked_python
from support.product import typeahead
from support.programs import ROOT


def draft(folder, part):
    command = [*forked_python(), ROOT / "tests/support/depot_to_draft.py", part]
    said = typeahead("init", "--", *command, cwd=folder).stdout
    return said, yaml.safe_load((folder / "typeahead.yaml").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def bugs(tmp_path_factory):
    return draft(tmp_path_factory.mktemp("bugs"), "bugs")


@pytest.fixture(scope="module")
def depot(tmp_path_factory):
    return draft(tmp_path_factory.mktemp("depot"), "depot")


def rules(data, tool):
    common, own = (data["tools"].get(name, {}).get("arguments", {}) for name in ("*", tool))
    return common | own


def test_a_default_is_widened_by_a_word_of_the_description(bugs):
    assert bugs[1]["sources"]["bug"]["with"]["state"] == "whichever"


def test_a_default_that_may_narrow_gives_no_guard(bugs):
    assert "sprint_id" not in rules(bugs[1], "create_bug")
    assert "the default of `phase` may narrow it: create_bug.sprint_id" in bugs[0]


def test_a_role_is_not_strictly_under_the_calls_parent(bugs):
    assert rules(bugs[1], "create_bug")["parent_id"] == {"source": "bug", "strict": False}
    assert "an unlisted value passes: create_bug.parent_id" in bugs[0]
    assert "Guarded arguments: 3," in bugs[0]


def test_the_tools_description_names_the_column(bugs):
    assert bugs[1]["sources"][rules(bugs[1], "create_bug")["assignee"]]["value"] == "login"


@pytest.mark.parametrize("tool", ["stan", "wydaj"])
def test_two_ids_are_found_together(depot, tool):
    assert rules(depot[1], tool) == {"magazyn": "magazyn", "indeks": "indeks"}


def test_what_may_be_new_or_is_unclear_is_told(depot):
    assert rules(depot[1], "wprowadz")["indeks"]["strict"] is False
    assert "it is unclear what it names: oznacz.indeks" in depot[0]


def test_a_title_is_chosen_by_its_cells(depot):
    assert [source["title"] for source in depot[1]["sources"].values()] == ["nazwa", "nazwa"]


@pytest.mark.parametrize("name", ["склад", "倉庫", "गोदाम"])
def test_an_installed_file_keeps_letters_of_any_script(tmp_path, name):
    assert Store(tmp_path / "mcp.json").file_for(("servers", name)).name == f"{name}.yaml"
