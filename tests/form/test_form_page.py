"""`try --web`, in Chromium and Firefox."""

import re

import pytest
import pytest_asyncio
from playwright.async_api import expect

from support.browser import Form, chromium_only, form_site
from support.form_project import FILE, MARKUP, write_project
from support.tokens import auth, token

pytestmark = pytest.mark.asyncio(loop_scope="module")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with form_site(write_project(tmp_path_factory.mktemp("form"))) as site:
        yield site


@pytest_asyncio.fixture(loop_scope="module")
async def form(page, site):
    await page.goto(site.url("/"))
    return Form(page)


async def test_a_form_is_filled_in_by_keyboard_alone(form, page):
    await expect(page.get_by_role("heading", name="Plan a trip")).to_be_visible()
    await page.keyboard.press("Tab")
    await page.keyboard.press("Tab")
    await expect(form.status).to_have_text("4 of 4")
    await page.keyboard.type("bra")
    await expect(form.options).to_have_text(["BrazilBRSouth America"])
    await page.keyboard.press("ArrowDown")
    await page.keyboard.press("Tab")
    await expect(form.field("country")).to_have_value("Brazil")
    await page.keyboard.press("Tab")
    await expect(form.status).to_have_text("100 of 4,312")
    await expect(form.options).to_have_count(100)
    await page.keyboard.type("sao p")
    await expect(form.options.locator("mark")).to_have_text(["São P"])
    await page.keyboard.press("Escape")
    await expect(form.field("city")).to_have_attribute("aria-expanded", "false")
    await page.keyboard.type("aulo")
    await page.keyboard.press("Enter")  # with nothing selected, the text is resolved
    await expect(form.field("city")).to_have_value("São Paulo")
    await expect(form.parts).to_have_text("To 1 in BR; ; ;")
    await expect(page.locator(".graph > li").first).to_have_text("countrycity")
    await form.type("city", "vi", shows="100 of 4,311")
    await expect(page.locator("details pre")).to_contain_text("Typed: 'vi'")


async def test_a_child_that_no_longer_fits_is_flagged(form, page):
    await form.type("city", "", shows="Choose country first.")
    await form.pick("country", "braz", "Brazil")
    await form.pick("city", "sao", "São Paulo")
    await form.pick("country", "jap", "Japan")
    await expect(form.field("city")).to_have_attribute("aria-invalid", "true")
    await expect(form.field("city")).to_have_accessible_description(
        "“São Paulo” is not in the list under this country. Pick one from the list."
    )
    await expect(form.parts).to_have_count(0)
    await form.pick("country", "braz", "Brazil")
    await expect(form.field("city")).to_have_attribute("aria-invalid", "false")
    await expect(form.parts).to_contain_text("To 1 in BR")


async def test_several_values_are_chips_and_paths_drill_down(form, page):
    await form.pick("country", "braz", "Brazil")
    for text, label in [("jap", "Japan"), ("braz", "Brazil"), ("مص", "مصر")]:
        await form.pick("also", text, label)
    await form.field("also").press("ArrowDown")
    await expect(form.status).to_have_text("1 of 1")
    await form.field("also").press("Escape")
    await page.get_by_role("button", name="Remove Brazil").click()
    await expect(page.locator(".chip bdi")).to_have_text(["Japan", "مصر"])
    await form.field("also").press("Escape")
    await form.field("path").click()
    for name in ("src/", "src/web/", "src/web/page.js"):
        await page.get_by_role("option", name=name, exact=True).click()
    await expect(form.parts).to_have_text("To in BR; JP+EG; src/web/page.js;")
    await form.field("also").press("Backspace")
    await expect(form.parts).to_contain_text("; JP;")


@chromium_only
async def test_each_state_says_what_it_is_and_a_slow_answer_is_dropped(form, page, site):
    await form.type("country", "zzz", shows="No match.")
    await form.type("mood", "x" * 2000, shows=re.compile("^Refused: .*1,024 characters"))
    await form.type("mood", "down", shows=re.compile("^Not available: .*its source failed"))
    # Without this, the browser would abort the slow request, and its answer would never come.
    await page.evaluate("""() => {
        const plain = fetch;
        window.fetch = (url, options) => plain(url, {...options, signal: null});
    }""")
    async with page.expect_response(lambda r: '"text":"slow"' in r.request.post_data):
        await form.type("mood", "slow", shows="Searching…")
        await form.type("mood", "quick", shows="1 of 1")
        site.log.with_name("go").touch()
    await expect(page.locator("details pre")).to_contain_text("quick mood")
    await expect(form.options).to_have_text(["quick mood"])


async def test_keys_take_effect_in_order_on_a_slow_network(form, page):
    held = []
    await form.type("country", "", shows="4 of 4")
    await page.route("**/mcp", lambda route: held.append(route))
    for text, keys in [
        ("jap", ["ArrowDown", "Enter", "Tab"]),
        ("kyx", ["Backspace", "Enter", "Tab"]),
        ("brazil", ["Enter"]),
        ("japan", ["Enter"]),
        ("EG", ["Enter"]),
    ]:
        await page.keyboard.type(text)
        for key in keys:
            await page.keyboard.press(key)
    await expect(form.status).to_have_text("Searching…")
    await page.unroute_all()  # lets the held requests go on
    await expect(form.parts).to_contain_text("To 3 in JP; BR+JP+EG;")

    await page.keyboard.type("bra")
    await page.get_by_role("button", name="Remove Japan").click()
    await expect(page.locator(".chip bdi")).to_have_text(["Brazil", "مصر"])
    await form.field("country").click()
    await page.keyboard.type("braz")
    await expect(form.field("country")).to_have_value("braz")


async def test_the_only_match_a_pasted_list_and_free_text(form, page):
    await form.type("country", "br", shows="1 of 1")
    await page.keyboard.press("Enter")
    await expect(form.field("country")).to_have_value("Brazil")
    await form.field("also").fill("japan, EG")
    await page.keyboard.press("Enter")
    await page.get_by_role("textbox", name="note").fill("soon")
    await expect(form.parts).to_have_text("To in BR; JP+EG; ; soon")
    await form.type("city", "vila 431", shows="14 of 14")
    await page.keyboard.press("Enter")
    await form.field("city").fill("vil")
    await page.keyboard.press("Enter")
    await expect(form.field("city")).to_have_attribute("aria-invalid", "true")
    await page.keyboard.press("ArrowDown")  # the search is kept
    await expect(form.status).to_have_text("100 of 4,311")


async def test_a_list_with_one_match_keeps_and_names_its_wrong_values(form, page):
    await form.type("also", "qqq, japan, zzz", shows="1 of 1")
    await page.keyboard.press("Enter")
    await expect(form.field("also")).to_have_accessible_description(
        re.compile("“qqq” and “zzz” are not in the list")
    )


@chromium_only
async def test_an_input_method_keeps_its_keys(form, page):
    await form.pick("country", "jap", "Japan")
    await form.field("city").focus()
    session = await page.context.new_cdp_session(page)
    await session.send(
        "Input.imeSetComposition", {"text": "東", "selectionStart": 1, "selectionEnd": 1}
    )
    await expect(form.options).to_have_text(["東京2"])
    for key in ("ArrowDown", "Enter"):
        await session.send(
            "Input.dispatchKeyEvent",
            {"type": "rawKeyDown", "key": key, "windowsVirtualKeyCode": 229},
        )
    await session.send("Input.insertText", {"text": "東"})
    await expect(form.field("city")).to_have_value("東")
    await form.pick("city", "東京", "東京")
    await expect(form.parts).to_contain_text("To 2 in JP")


async def test_text_stays_text_and_fits_a_phone(form, page):
    await page.set_viewport_size({"width": 320, "height": 640})
    await form.pick("country", "<img", MARKUP)
    await form.pick("also", "<img", MARKUP)
    await page.get_by_role("textbox", name="note").fill(MARKUP)
    await page.keyboard.press("Enter")
    await expect(form.parts).to_contain_text(MARKUP)
    assert await page.locator("img").count() == 0
    await form.type("country", "مص", shows="1 of 1")
    await expect(form.field("country")).to_have_css("direction", "rtl")
    assert await page.evaluate("document.documentElement.scrollWidth") <= 320
    loaded = await page.evaluate("performance.getEntriesByType('resource').map((r) => r.name)")
    assert {url.rpartition("/")[2] for url in loaded} == {"mcp"}


@chromium_only
async def test_a_dark_theme_is_followed(form, page):
    await page.emulate_media(color_scheme="dark")
    await expect(page.locator("body")).to_have_css("background-color", "rgb(19, 20, 25)")


@chromium_only
async def test_edits_a_bad_edit_and_a_stopped_server_show(page, tmp_path):
    file, form = write_project(tmp_path), Form(page)
    with form_site(file) as site:
        await page.goto(site.url("/"))
        await form.pick("country", "braz", "Brazil")
        await form.field("city").fill("half typ")
        file.write_text(FILE.replace("path: path", "path: pathh"))
        await expect(page.get_by_role("alert")).to_contain_text(f"{file}:24: ")
        file.write_text(FILE.replace("Plan a trip", "Go away").replace("To {{", "Off to {{"))
        await expect(page.get_by_role("heading", name="Go away")).to_be_visible()
        await expect(form.parts).to_contain_text("Off to in BR")
        await expect(page.get_by_role("alert")).to_be_hidden()
        await expect(form.field("city")).to_have_value("half typ")
        await expect(form.field("city")).to_be_focused()
        file.write_text(FILE.replace("name: trips", "name: tours"))
        await expect(page.get_by_role("alert")).to_have_text(
            "Restart the server to apply server.name."
        )
        await page.reload()
        await expect(form.field("city")).to_have_value("half typ")
    await expect(page.get_by_role("alert")).to_contain_text("the server does not answer")


@chromium_only
async def test_another_token_gets_an_empty_form(page, tmp_path):
    async def sign_in(**claims):
        await page.get_by_label("Bearer token").fill(token(**claims))
        await page.keyboard.press("Enter")
        await expect(page.get_by_text(f"as someone tenant={claims['tenant']}")).to_be_visible()

    file, form = write_project(tmp_path, FILE.replace("name: trips", auth())), Form(page)
    with form_site(file, "tool:bill") as site:
        await page.goto(site.url("/"))
        await sign_in(tenant="acme")
        await expect(page.get_by_label("Form").locator("option")).to_have_text(
            ["Plan a trip", "tool:bill"]
        )
        await form.pick("account", "ou", "ours")
        await expect(form.parts).to_have_text("Billed ours")
        await page.reload()
        await sign_in(tenant="acme", jti="a newer token", sid="a newer session")
        await expect(form.parts).to_have_text("Billed ours")
        await page.route("**/mcp", lambda route: route.fulfill(status=401))  # it has expired
        await expect(page.get_by_role("alert")).to_contain_text("has expired")
        await page.unroute_all()
        await sign_in(tenant="other")
        await expect(form.field("account")).to_have_value("")
        assert "ours" not in await page.locator("main").text_content()
        await form.pick("account", "th", "theirs")
        await page.get_by_role("button", name="Sign out").click()
        await expect(page.get_by_label("Bearer token")).to_be_visible()
        assert await page.evaluate("sessionStorage.length") == 0


@chromium_only
async def test_a_restart_keeps_the_form_only_for_the_same_caller(page, tmp_path):
    file, form, alert = write_project(tmp_path), Form(page), page.get_by_role("alert")
    as_acme = [file, "tool:bill", "--claim", "tenant=acme"]
    with form_site(*as_acme) as site:
        await page.goto(site.url("/"))
        await form.pick("account", "ou", "ours")
        await expect(form.parts).to_have_text("Billed ours")
    file.write_text(FILE.replace("Billed", "Charged"))
    with form_site(*as_acme, port=site.port) as site:
        await expect(form.parts).to_have_text("Charged ours")
        await page.route("**/mcp", lambda route: None)  # as if it were frozen
        await expect(alert).to_contain_text("the server does not answer")
        await page.unroute_all()
        await expect(alert).to_be_hidden()
    with form_site(file, "tool:bill", "--claim", "tenant=other", port=site.port):
        await expect(page.get_by_text("Signed in as tenant=other")).to_be_visible()
        await expect(form.field("account")).to_have_value("")
        await expect(form.parts).to_have_count(0)


LOOK_ALIKES = """
sources:
  land: {values: [US, JO, "Bonaire, Saba"]}
  town:
    values: [{value: Philadelphia, of: US}, {value: Amman, title: Philadelphia, of: JO}]
    depends_on: {land: {column: of, missing: error}}
  song: {values: [{value: "1979", title: Zero}, {value: "7", title: "1979"}]}
  late: {loader: "late:rows"}
prompts:
  p:
    arguments: {land: land, town: town, song: song, lands: {source: land, multiple: true}, late: late}
    template: "{{ town }}; {{ song }}; {{ lands | join('+') }}"
resources:
  "geo://{land}": {variables: {land: land}, template: "{{ land }}"}
"""
LATE = """
from pathlib import Path

def rows():
    return Path(__file__).with_name("rows").read_text().split()
"""


async def test_nothing_is_taken_for_something_else_and_a_loader_recovers(page, tmp_path):
    (tmp_path / "late.py").write_text(LATE)
    rows, form, alert = tmp_path / "rows", Form(page), page.get_by_role("alert")
    with form_site(write_project(tmp_path, LOOK_ALIKES)) as site:
        await page.goto(site.url("/"))
        await expect(alert).to_contain_text("FileNotFoundError")
        await form.type("late", "", shows=re.compile("^Not available"))
        rows.write_text("here")
        await expect(form.options).to_have_text(["here"])
        await expect(alert).to_be_hidden()

        await form.type("town", "", shows="Choose land first.")
        await form.pick("land", "us", "US")
        await form.pick("town", "phil", "Philadelphia")
        await form.pick("land", "jo", "JO")
        await expect(form.field("town")).to_have_attribute("aria-invalid", "true")
        await form.pick("land", "us", "US")
        await form.field("song").fill("1979")
        await page.keyboard.press("Tab")
        await expect(form.field("song")).to_have_accessible_description(re.compile("several"))
        await form.pick("song", "zero", "Zero")

        await form.field("lands").fill('"Bonaire, Saba", us')
        await page.keyboard.press("Enter")
        await expect(form.parts).to_have_text("Philadelphia; 1979; Bonaire, Saba+US")
        await page.get_by_role("button", name="Remove Bonaire").click()
        await form.paste("lands", "JO\r\nBonaire, Saba\r\n")
        await expect(form.parts).to_contain_text("; US+JO+Bonaire, Saba")
        await page.get_by_label("Form").select_option(index=1)
        await expect(page.get_by_text("Choose land to go on.")).to_be_visible()
