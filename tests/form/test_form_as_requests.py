"""The form checks, renders and explains through the code of the real request."""

import json
import re
import runpy
import sys
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from mcp import Client
from playwright.async_api import expect

from mcp_typeahead import Completer
from support.browser import Form, form_site
from support.form_project import SHOWS_APPS
from support.product import TYPEAHEAD, sqlite
from support.programs import free_port
from support.terminal import Terminal
from support.tokens import auth, web_server

in_browser = pytest.mark.asyncio(loop_scope="module")
HOST = Path(__file__).parents[1] / "hosts" / "music_host.py"
MUSIC = """
server: {form_tool: true}
sources:
  song: {values: [{value: "1979", title: Zero}, {value: "7", title: "1979"}, {value: mp3}]}
prompts: {review: {arguments: {song: song}}}
resources: {"lyrics://{song}": {variables: {song: song}}}
tools:
  "song_*": {arguments: {song: song}}
  queue: {arguments: {songs: song, first.song: song}}
"""
WITH_HOST = f"{MUSIC}host: {json.dumps({'command': [sys.executable, str(HOST)]})}"
PICKED = {"value": "1979", "is_picked": True}


@asynccontextmanager
async def app_of(file):
    server = runpy.run_path(HOST)["server"]
    Completer.from_file(file).attach(server)
    async with Client(server, extensions=SHOWS_APPS) as client:
        yield client


async def asked(client, action, tool, values):
    request = {"action": action, "ref": f"tool:{tool}", "values": values}
    return (await client.call_tool("form_page", request)).structured_content


@pytest.mark.parametrize(
    ("tool", "values", "result"),
    [
        ("song_play", {"song": PICKED, "volume": " 0.50"}, "played 1979 at 0.5"),
        ("song_play", {"song": "zero"}, "played 1979 at 1"),
        ("song_erase", {"song": PICKED}, "erased 1979"),
        ("queue", {"songs": [PICKED, "7"], "first.song": PICKED}, "queued 1979, then 1979+7"),
    ],
)
async def test_what_the_app_sends_passes_the_real_call(write, tool, values, result):
    async with app_of(write(MUSIC)) as client:
        [message] = (await asked(client, "preview", tool, values))["parts"]
        arguments = json.loads(message["text"].partition("arguments: ")[2])
        assert (await client.call_tool(tool, arguments)).content[0].text.startswith(result)


@pytest.mark.parametrize(
    ("tool", "values", "cause"),
    [
        ("song_play", {"song": "7", "volume": "36,90"}, "takes only number"),
        ("song_play", {"song": "1979"}, "fits more than one value"),
        ("song_erase", {"song": "mp3"}, "takes only integer"),
    ],
)
async def test_the_app_sends_nothing_that_the_call_would_refuse(write, tool, values, cause):
    async with app_of(write(MUSIC)) as client:
        assert cause in (await asked(client, "preview", tool, values))["problem"]["message"]
        assert (await client.call_tool(tool, values)).is_error


@pytest.mark.parametrize(
    ("argument", "tool", "values", "state"),
    [
        ("song", "song_play", {"song": "MP3"}, "known"),
        ("song", "song_erase", {"song": "MP3"}, "unknown"),
        ("{source: song, rewrite: nothing}", "song_play", {"song": "Zero"}, "unknown"),
        (
            "{source: song, unless: {is_new: true}}",
            "song_play",
            {"song": "Mine", "is_new": "true"},
            "unchecked",
        ),
    ],
)
async def test_a_field_follows_hints_rewrite_and_unless(write, argument, tool, values, state):
    text = MUSIC.replace('*": {arguments: {song: song', f'*": {{arguments: {{song: {argument}')
    async with app_of(write(text)) as client:
        checked = await asked(client, "check", tool, values)
        assert checked["choices"]["song"][0]["state"] == state
        assert (await client.call_tool(tool, values)).is_error == bool(checked["to_choose"])


@in_browser
async def test_a_number_field_takes_only_a_number(page, write, tmp_path):
    sqlite(tmp_path / "d.db", "CREATE TABLE wines (price real); INSERT INTO wines VALUES (9), (40)")
    file = write("""
        databases: {d: "sqlite:///d.db"}
        tools:
          under:
            arguments: {most: {type: number, required: true}}
            query: SELECT price FROM wines WHERE price < :most
    """)
    with form_site(file) as site:
        await page.goto(site.url("/"))
        for text in ("36,90", "1,000"):
            await page.get_by_role("textbox", name="most").fill(text)
            await expect(page.locator(".refused")).to_contain_text(f'"{text}", but the tool takes')
        await page.get_by_role("textbox", name="most").fill("36.90")
        await expect(page.get_by_role("table", name="1 row")).to_contain_text("9.0")


@in_browser
async def test_before_a_host_the_page_shows_its_prompt_resource_and_tools(page, write):
    form, picker = Form(page), page.get_by_label("Form")
    with form_site(write(WITH_HOST)) as site:
        await page.goto(site.url("/"))
        await expect(picker.locator("option")).to_have_text(
            ["review", "lyrics://{song}", "tool:queue", "tool:song_play", "tool:song_erase"]
        )
        await expect(page.get_by_text("Write a review")).to_be_visible()
        await expect(page.get_by_text("How it should sound")).to_be_visible()
        await page.get_by_role("textbox", name="tone").fill("kind")
        await form.pick("song", "zero", "Zero")
        await expect(form.parts).to_have_text("A kind review of 1979")
        await picker.select_option(index=1)
        await form.pick("song", "zero", "Zero")
        await expect(form.parts).to_have_text(["lyrics://1979", "The words of 1979"])
        await picker.select_option(index=4)
        await form.pick("song", "zero", "Zero")
        await expect(form.parts).to_have_text(
            'The tool song_erase is not run here. It would get {"song": 1979}'
        )


def test_before_a_host_the_terminal_shows_its_prompt(write):
    with Terminal([*TYPEAHEAD, "try", write(WITH_HOST), "review"]) as terminal:
        terminal.type("", until=["3 of 3"])
        terminal.type("zero\r", until=["tone:"])
        terminal.type("kind\r", until=["user: A kind review of 1979"])


def test_a_file_whose_host_is_missing_says_so(write):
    def ask(site, **request):
        return site.post("typeahead/form", request).text

    with form_site(write(MUSIC)) as site:
        for ref in ("review", "lyrics://{song}"):
            assert "Add `host`" in ask(site, action="preview", ref=ref, values={"song": "7"})
        values = {"songs": "7", "first.song": "zero"}
        assert "not run here" in ask(site, action="preview", ref="tool:queue", values=values)
    with form_site(write(MUSIC + "host: {command: [./no-such-program]}")) as site:
        assert re.search(
            r":\d+: cannot use `host`: .*no-such-program", ask(site, action="describe")
        )


@pytest.mark.parametrize("cache", ["1h", "0s"])
def test_explain_tells_of_the_keystroke_and_fetches_nothing(write, cache):
    fetches, port = [], free_port()

    def slowly(_):
        fetches.append(time.sleep(0.4))  # longer than the keystroke's `timeout`
        return b'["red", "rose"]'

    file = write(f"""
        sources: {{colour: {{url: "http://127.0.0.1:{port}/", cache: {cache}, timeout: 200ms}}}}
        prompts: {{p: {{arguments: {{colour: colour}}, template: x}}}}
    """)
    keystroke = {"ref": "p", "argument": "colour", "text": "r"}
    with web_server(port, slowly), form_site(file) as site:
        site.post("typeahead/form", {"action": "complete", **keystroke})
        explained = site.post("typeahead/form", {"action": "explain", **keystroke})
    lines = "\n".join(explained.json()["result"]["lines"])
    number, unit = re.match(r"Typed: 'r', which took ([\d.]+) (m?s)", lines).groups()
    assert float(number) >= {"ms": 400, "s": 0.4}[unit]
    assert "GET request to 127.0.0.1" in lines and "Answer: 2 of 2" in lines
    assert len(fetches) == 1


SHOP = """server: {name: shop}
databases: {d: "sqlite:///d.db"}
sources:
  colour: {file: colours.csv, value: name, rank: sold}
  size: {table: sizes}
prompts: {p: {arguments: {colour: colour, size: size}, template: "One {{ colour }}"}}
"""


@in_browser
async def test_a_cause_is_shown_with_its_line_while_it_is_true(page, write, tmp_path):
    database, colours = tmp_path / "d.db", tmp_path / "colours.csv"
    sqlite(database, "CREATE TABLE other (name text)")
    colours.write_text("name,sold\nred,1\n")
    file, alert = write(SHOP), page.get_by_role("alert")
    with form_site(file) as site:
        await page.goto(site.url("/"))
        colours.write_text("name,sold\nred,1\nblue,many\n")
        await expect(alert).to_contain_text(re.compile(r":5: .*no such table: sizes"))
        await expect(alert).to_contain_text("colours.csv:3: ")
        colours.write_text("name,sold\nred,1\nblue,2\n")
        sqlite(database, "CREATE TABLE sizes (name text)")
        await expect(alert).to_be_hidden()

        file.write_text(SHOP.replace("table: sizes", "table: fits").replace("One", "Two"))
        await expect(alert).to_contain_text(re.compile(r":5: .*no such table: fits"))
        sqlite(database, "CREATE TABLE fits (name text)")
        await expect(Form(page).parts).to_have_text("Two")
        await expect(alert).to_be_hidden()


@in_browser
async def test_an_edit_of_auth_is_shown_with_its_line(page, write):
    text = "prompts: {p: {template: Hello}}\nserver: {name: shop}\n"
    file, alert = write(text), page.get_by_role("alert")
    with form_site(file) as site:
        await page.goto(site.url("/"))
        await expect(Form(page).parts).to_have_text("Hello")
        file.write_text(text.replace("name: shop", auth().replace("issuer", "isuer", 1)))
        await expect(alert).to_contain_text(re.compile(r":2: .*isuer"))
        from_afar = site.post("typeahead/form", {"action": "describe"}, {"Via": "a proxy"})
        assert from_afar.status_code == 503 and "isuer" not in from_afar.text
        file.write_text(text.replace("name: shop", auth()))
        await page.reload()
        await expect(alert).to_contain_text(f"{file}:2: server.auth has changed")
        file.write_text(text)
        await expect(Form(page).parts).to_have_text("Hello")
        await expect(alert).to_be_hidden()


@in_browser
async def test_rows_that_need_any_claim_say_so_plainly(page, write):
    file = write(f"""
        databases:
          d: {{url: "postgresql://a@127.0.0.1:{free_port()}/d", session: {{app.claims: ":claims"}}}}
        sources: {{town: {{table: towns}}}}
        prompts: {{p: {{arguments: {{town: town}}, template: x}}}}
    """)
    with form_site(file) as site:
        await page.goto(site.url("/"))
        await Form(page).type("town", "z", shows=re.compile("^Nothing to choose without a token"))
