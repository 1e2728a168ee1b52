"""A field holds what the user chose, and only the user changes it."""

import re

import pytest
import pytest_asyncio
from playwright.async_api import expect

from support.browser import Form, form_site
from support.form_project import write_project

pytestmark = pytest.mark.asyncio(loop_scope="module")

LONG = "Symphony No. 9 in D minor, Op. 125, the fourth movement"
FILE = f"""
databases: {{d: "sqlite:///data.db"}}
sources:
  repo: {{values: [api, web, docs]}}
  issue:
    values: [{{value: "1", title: Crash, of: api}}, {{value: "1", title: Typo, of: web}},
             {{value: "1", title: Crash, of: docs}}, {{value: "2", title: Slow, of: web}}]
    depends_on: {{repo: of}}
  tag: {{values: [release-v1.2, Melanie]}}
  land: {{values: [Austria, Australia, "Bonaire, Saba"]}}
  song:
    values: [{{value: "40", title: Perfect}}, {{value: "7", title: '"40"'}}, {{value: "8", title: '"Heroes'}},
             {{value: "9", title: Intro, description: Muse}}, {{value: "10", title: Intro, description: The xx}},
             {{value: "11", title: "{LONG}"}}, {{value: "12", title: "40"}}]
prompts:
  fix:
    arguments: {{repo: repo, issue: {{source: issue, strict: false}}, issues: {{source: issue, multiple: true}}}}
    template: "{{{{ repo }}}}#{{{{ issue }}}}{{{{ issues | join('+') }}}}."
  play:
    arguments:
      tag: {{source: tag, strict: true, allow: [v1.2, me]}}
      lands: {{source: land, strict: true, multiple: true}}
      song: {{source: song, strict: false}}
      songs: {{source: song, multiple: true}}
    template: "{{{{ tag }}}};{{{{ lands | join('+') }}}};{{{{ song }}}};{{{{ songs | join('+') }}}}."
tools:
  wide:
    arguments: {{song: song}}
    query: SELECT :song AS id, {", ".join(f"'{LONG}' AS c{n}" for n in range(8))}
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    file = write_project(tmp_path_factory.mktemp("form"), FILE)
    with form_site(file, "--claim", f"about={LONG}", "--claim", "tenant=acme") as site:
        yield site


@pytest_asyncio.fixture(loop_scope="module")
async def form(page, site):
    await page.goto(site.url("/"))
    return Form(page)


async def switch_to(page, name):
    await page.get_by_label("Form", exact=False).first.select_option(name)


async def enter(form, name, text):
    await form.field(name).fill(text)
    await form.field(name).press("Enter")


async def test_a_choice_does_not_become_a_row_of_another_parent(form, page):
    issue, moved = form.field("issue"), re.compile("chosen under another repo")
    await enter(form, "repo", "API")
    await form.pick("issue", "cra", "Crash")
    await expect(form.parts).to_have_text("api#1.")
    for repo in ("web", "docs"):  # the same id, and then the same title too
        await form.pick("repo", repo, repo)
        await expect(issue).to_have_accessible_description(moved)
        await expect(issue).to_have_value("Crash")
        await expect(page.get_by_text("Choose issue to go on.")).to_be_visible()
        await form.pick("repo", "api", "api")
        await expect(form.parts).to_have_text("api#1.")

    await enter(form, "issue", "Slow")
    await enter(form, "issues", "Crash")
    await expect(form.parts).to_have_text("api#Slow1.")
    await form.pick("repo", "web", "web")
    await expect(page.get_by_text("Choose issue and issues to go on.")).to_be_visible()
    await switch_to(page, "play")
    await switch_to(page, "fix")
    await expect(issue).to_have_accessible_description(moved)
    await expect(form.chips).to_have_text(["Crash"])
    await form.pick("issue", "slo", "Slow")
    await form.pick("issues", "typ", "Typo")
    await expect(form.parts).to_have_text("web#21.")


async def test_a_pick_stays_when_its_own_parent_is_filled_in(form):
    await form.pick("issue", "slo", "Slow")
    await form.pick("repo", "web", "web")
    await expect(form.parts).to_have_text("web#2.")


async def test_enter_keeps_what_is_valid(form, page):
    await switch_to(page, "play")
    for text, taken in [("v1.2", "v1.2"), ("me", "me"), ("mel", "Melanie")]:
        await form.type("tag", text, shows="1 of 1")
        await page.keyboard.press("Enter")
        await expect(form.parts).to_have_text(f"{taken};;;.")
    for text in ("Austria", "Austria", "bon"):
        await enter(form, "lands", text)
        await expect(form.field("lands")).to_have_value("")
    await expect(form.parts).to_have_text("Melanie;Austria+Bonaire, Saba;;.")

    await form.field("tag").fill("rel")
    await form.field("tag").blur()
    await expect(form.field("tag")).to_have_attribute("aria-invalid", "true")
    await form.field("tag").focus()
    await expect(form.status).to_have_text("1 of 1")
    await page.keyboard.press("Enter")
    await expect(form.status).to_be_hidden()
    await expect(form.field("tag")).to_have_value("rel")


async def test_each_pasted_cell_is_a_chip_that_can_be_edited(form, page):
    await switch_to(page, "play")
    table = "<table><tr><td>Bonaire, Saba</td></tr></table>"
    for text, html, chips in [
        ("Bonaire, Saba\r\n", table, ["Bonaire, Saba"]),
        ("Bonaire, Saba", table, ["Bonaire, Saba"]),
        ('"Bonaire, Saba",\n  "Austria"\n', "", ["Bonaire, Saba", "Austria"]),
        ('"two\nlines"\t"""a"" b"\r\n\t"40"\r\n', table, ["two lines", '"a" b', '"40"']),
    ]:
        await form.paste("lands", text, html)
        await expect(form.chips).to_have_text(chips)
        for _ in chips:
            await page.keyboard.press("Backspace")

    await form.paste("songs", '"Heroes\r\nPerfekt, I think\r\n"40"\r\n', table)
    await expect(page.locator(".chip.unknown bdi")).to_have_text("Perfekt, I think")
    await page.get_by_role("button", name="Edit Perfekt").click()
    await expect(form.field("songs")).to_have_value("Perfekt, I think")
    await enter(form, "songs", "Perfect")
    await form.paste("song", '"""Heroes"\r\n', table)
    await page.keyboard.press("Enter")
    await expect(form.parts).to_have_text(";;8;8+40+7.")

    await form.paste("lands", "".join(f"land {n}\r\n" for n in range(120)), table)
    await expect(page.locator(".chip.pending")).to_have_count(120)
    await expect(page.locator(".stack .refused")).to_contain_text("100")


async def test_an_ambiguous_text_offers_its_candidates(form, page):
    await switch_to(page, "play")
    await enter(form, "songs", "Intro, Perfect")
    await expect(form.field("songs")).to_have_accessible_description(re.compile("several"))
    await page.keyboard.press("ArrowDown")
    await expect(form.options).to_have_text(["Intro9Muse", "Intro10The xx"])
    await form.options.last.click()
    await expect(form.parts).to_have_text(";;;10+40.")

    await enter(form, "song", "40")
    await expect(page.get_by_text("Choose song to go on.")).to_be_visible()
    await page.keyboard.press("ArrowDown")
    await expect(form.options).to_have_text(["Perfect40", "4012"])
    await form.options.first.click()
    await expect(form.parts).to_have_text(";;40;10+40.")


async def test_a_click_keeps_the_text_that_waits_for_a_slow_network(form, page):
    await form.type("repo", "", shows="3 of 3")
    await page.evaluate("""() => {
        const plain = fetch, held = new Promise((resolve) => { window.letGo = resolve; });
        window.fetch = (...request) => held.then(() => plain(...request));
    }""")
    await page.keyboard.type("web")
    for key in ("ArrowDown", "Tab", "Tab", *"Slow"):
        await page.keyboard.press(key)
    await page.get_by_role("heading", name="fix").click()
    await page.evaluate("letGo()")
    await expect(form.parts).to_have_text("web#2.")


async def test_long_texts_can_be_read_on_a_phone(form, page):
    await page.set_viewport_size({"width": 360, "height": 740})
    await switch_to(page, "tool:wide")
    await form.pick("song", "sym", LONG)
    await expect(page.locator(".full-text")).to_have_text(LONG)
    await expect(page.locator("td").first).to_have_text("11")
    assert (await page.locator("td").last.bounding_box())["width"] > 200
    assert await page.locator(".caller").evaluate("(line) => line.scrollWidth <= line.clientWidth")
    assert await page.evaluate("document.documentElement.scrollWidth") <= 360
