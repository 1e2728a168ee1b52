"""Writes the README's picture: a real browser's screenshot of `typeahead try --web`."""

import asyncio
import sys

from playwright.async_api import expect
from tests.support.browser import Form, chromium, form_site
from tests.support.product import TYPEAHEAD


async def main(file, picture):
    with form_site(file, command=TYPEAHEAD) as site:
        async with chromium() as browser:
            size = {"width": 900, "height": 750}
            page = await browser.new_page(viewport=size, device_scale_factor=1.5)
            await page.goto(site.url("/"))
            await page.get_by_text("Explain").click()  # closes it: it names files on this machine
            form = Form(page)
            await form.pick("continent", "south", "South America")
            await form.pick("country", "braz", "Brazil")
            await form.pick("destination", "paulo sao", "São Paulo")
            await expect(form.parts).to_contain_text("São Paulo")
            await form.field("destination").fill("paulo sao")
            await expect(form.options.first).to_have_text("São Paulo")
            await form.field("destination").press("ArrowDown")
            await page.screenshot(path=picture)


asyncio.run(main(*sys.argv[1:]))
