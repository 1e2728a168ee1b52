"""The page inside the official AppBridge, and under axe's accessibility rules."""

import subprocess
from pathlib import Path

import pytest
from playwright.async_api import expect

from support.browser import Form, chromium, form_site
from support.form_project import SHOWS_APPS, write_project
from support.product import over_stdio
from support.programs import ROOT

pytestmark = [pytest.mark.interop, pytest.mark.usefixtures("node")]
HERE = Path(__file__).parent


async def assert_accessible(frame):
    await frame.evaluate((HERE / "node_modules/axe-core/axe.min.js").read_text() + ";0")
    report = await frame.evaluate("axe.run(document, {iframes: false, preload: false})")
    assert "color-contrast" in [rule["id"] for rule in report["passes"]]
    assert [(v["id"], [n["html"] for n in v["nodes"]]) for v in report["violations"]] == []


@pytest.mark.parametrize("scheme", ["light", "dark"])
async def test_the_page_is_accessible(tmp_path, scheme):
    with form_site(write_project(tmp_path)) as site:
        async with chromium() as browser:
            page = await browser.new_page(color_scheme=scheme)
            await page.goto(site.url("/"))
            form = Form(page)
            await form.pick("country", "braz", "Brazil")
            await form.pick("also", "jap", "Japan")
            await form.type("city", "vila", shows="100 of 4,311")
            await page.keyboard.press("ArrowDown")
            await assert_accessible(page)
            await form.type("city", "nowhere", shows="No match under this country.")
            await assert_accessible(page)
            await page.keyboard.press("Enter")
            await expect(form.field("city")).to_have_attribute("aria-invalid", "true")
            await assert_accessible(page)
            await page.screenshot(path=tmp_path / "page.png")


def as_json(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def test_the_app_is_filled_in_and_sends_its_prompt(node, tmp_path):
    bundling = [node, HERE / "node_modules/esbuild/bin/esbuild", HERE / "app_host.mjs", "--bundle"]
    host = subprocess.check_output(bundling, text=True)
    serving = over_stdio("serve", write_project(tmp_path), extensions=SHOWS_APPS)
    async with serving as client, chromium() as browser:

        async def call_tool(name, arguments):
            return as_json(await client.call_tool(name, arguments))

        sent = {
            "ref": "trip",
            "arguments": {"country": "brazil", "city": "nowhere", "also": "JP, EG", "note": "a\nb"},
        }
        html = (await client.read_resource("ui://typeahead/form.html")).contents[0].text
        page, faults = await browser.new_page(viewport={"width": 460, "height": 800}), []
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("pageerror", lambda error: faults.append(error))
        await page.expose_function("callTool", call_tool)
        await page.add_script_tag(content=host)
        await page.evaluate("(all) => showApp(...all)", [html, sent, await call_tool("form", sent)])
        frame = page.frames[1]
        form, send = Form(frame), frame.get_by_role("button", name="Send")

        await expect(form.field("country")).to_have_value("Brazil")
        await expect(frame.locator(".chip bdi")).to_have_text(["Japan", "مصر"])
        await expect(frame.locator("body")).to_have_css("background-color", "rgb(28, 30, 36)")
        await send.click()
        await expect(form.field("city")).to_be_focused()
        assert await page.evaluate("messages") == []
        await form.type("city", "vila 1", shows="100 of 1,111")
        await page.screenshot(path=tmp_path / "app.png")
        await assert_accessible(frame)
        await form.pick("city", "sao", "São Paulo")
        await frame.get_by_role("textbox", name="note").press("Control+End")
        await page.keyboard.type("c")
        await send.click()
        await expect(frame.get_by_text("Sent.")).to_be_visible()
        content = [{"type": "text", "text": "To 1 in BR; JP+EG; ; a\nbc"}]
        assert await page.evaluate("messages") == [{"role": "user", "content": content}]
        await frame.get_by_role("button", name="Remove Japan").click()
        await expect(frame.get_by_text("Sent.")).to_be_hidden()

        theme = {
            "theme": "light",
            "styles": {"variables": {"--color-background-primary": "#fffff0"}},
        }
        await page.evaluate("(context) => bridge.setHostContext(context)", theme)
        await expect(frame.locator("body")).to_have_css("background-color", "rgb(255, 255, 240)")
        assert faults == []


def test_the_kept_libraries_are_those_of_npm(node, tmp_path):
    subprocess.run([node, HERE / "vendor.mjs", tmp_path], check=True)
    kept = ROOT / "providers/mcp_typeahead/form/static/vendor"
    assert {f.name: f.read_bytes() for f in tmp_path.iterdir()} == {
        f.name: f.read_bytes() for f in kept.iterdir()
    }
