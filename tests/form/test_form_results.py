"""What a filled-in form gives, and the form in a terminal."""

import pytest
from playwright.async_api import expect

from mcp_typeahead.completion.caller import ANONYMOUS
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.trial import Trial
from support.browser import Form, chromium, form_site
from support.form_project import MARKUP
from support.product import TYPEAHEAD, numbers, over_stdio, sqlite
from support.terminal import Terminal

FILE = """
databases: {d: "sqlite:///d.db"}
sources:
  band: {values: [Pumpkins, Queen]}
  song:
    values: [{value: "1979", title: Zero, by: Pumpkins}, {value: "7", title: "1979", by: Pumpkins}]
    depends_on: {band: {column: by, missing: empty}}
  file: {values: ["notes/50% #1?.md", "a%20b.md"]}
prompts:
  play:
    arguments: {band: band, song: {source: song, required: true}, also: {source: band, multiple: true}}
    template: "Play {{ song }}, then {{ also }}."
resources:
  "file:///{+file}": {name: file, variables: {file: file}, template: "Read {{ file }}"}
tools:
  plays: {arguments: {band: {source: band, required: true}}, query: "SELECT id, place FROM plays WHERE band = :band"}
"""


@pytest.fixture
def file(write, tmp_path):
    sqlite(
        tmp_path / "d.db",
        f"""CREATE TABLE plays (id integer, place text, band text);
        INSERT INTO plays VALUES (9007199254740993, '{MARKUP}', 'Queen');
        INSERT INTO plays {numbers(20)} SELECT n, NULL, 'Queen' FROM numbers""",
    )
    return write(FILE)


async def test_rows_are_a_table_with_a_count_and_cells_stay_text(file):
    with form_site(file, "tool:plays") as site:
        async with chromium() as browser:
            await (page := await browser.new_page()).goto(site.url("/"))
            await Form(page).pick("band", "que", "Queen")
            rows = page.get_by_role("table", name="21 rows").get_by_role("row")
            await expect(rows).to_have_count(22)
            await expect(rows.first.locator("th")).to_have_text(["id", "place"])
            await expect(rows.nth(1).locator("td")).to_have_text(["9007199254740993", MARKUP])


def test_a_terminal_shows_rows_as_a_table(file):
    with Terminal([*TYPEAHEAD, "try", file, "tool:plays"], rows=40) as terminal:
        terminal.type("", until=["2 of 2"])
        terminal.type("Queen\r", until=["21 rows", f"id{' ' * 16}place", f"0993  {MARKUP}"])


def test_a_terminal_asks_until_each_text_is_clear(file):
    with Terminal([*TYPEAHEAD, "try", file, "play"], rows=40, columns=120) as terminal:
        terminal.type("", until=["2 of 2"])
        terminal.type("\r", until=["song:", "Choose band first."])
        terminal.type("\r", until=["Queen"])
        terminal.type("\r", until=["Choose band to go on."])
        terminal.type("pumpkins\r", until=["→ Pumpkins", "Zero"])
        terminal.type("198\r", until=["“198” is not in the list"])
        terminal.type("\x7f79\r", until=["  7 (1979)", "“1979” fits several rows."])
        terminal.type("\r", until=["→ 1979 (Zero)", "also:"])
        terminal.type('"Queen", Pumpkins\r', until=["user: Play 1979, then Queen, Pumpkins."])


@pytest.mark.parametrize(
    ("name", "uri"),
    [("notes/50% #1?.md", "file:///notes/50%25%20%231%3F.md"), ("a%20b.md", "file:///a%2520b.md")],
)
async def test_the_uri_of_an_odd_name_can_be_read(file, name, uri):
    assert load_config(file).resources["file:///{+file}"].uri_of({"file": name}) == uri
    async with over_stdio("serve", file) as client:
        assert (await client.read_resource(uri)).contents[0].text == f"Read {name}"


async def test_explain_shows_a_parents_statement_and_says_why_none_ran(file, write):
    cached = write("""
        databases: {d: "sqlite:///d.db"}
        sources:
          band: {table: plays, value: band, match: prefix, cache: 1h}
          play: {table: plays, value: id, match: prefix, cache: 1h, depends_on: {band: band}}
        prompts: {p: {arguments: {band: band, play: play}, template: x}}
    """)
    async with Project(load_config(cached)) as project:
        service = await Trial().forms(project, ANONYMOUS)
        keystroke = "p", "play", "2", {"band": "Queen"}
        await service.complete(*keystroke)
        first = await service.explain(*keystroke)
        await service.complete(*keystroke)
        again = await service.explain(*keystroke)
    assert first[0].startswith("Typed: '2', which took ")
    assert {line.split()[-1] for line in first if ", for source " in line} == {"band", "play"}
    assert "No statement ran, since `cache` had the answer." in again


def test_a_terminal_asks_for_the_variable_of_a_resource(file):
    with Terminal([*TYPEAHEAD, "try", file, "file:///{+file}"]) as terminal:
        terminal.type("", until=["2 of 2"])
        terminal.type("\r", until=["Choose file to go on."])
