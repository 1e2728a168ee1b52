"""The form's page in a real browser."""

from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from .fork_server import forked_typeahead
from .product import HttpServer
from .programs import free_port, listening, program

expect.set_options(timeout=20_000)


@asynccontextmanager
async def chromium():
    command = program("chromium", "install Debian's chromium")
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=command, args=["--no-proxy-server"])


@asynccontextmanager
async def firefox():
    """The stock browser, over WebDriver BiDi. It resolves no names, so it reaches only our servers."""
    command = program("firefox-esr", "install Debian's firefox-esr")
    offline = {
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "network.trr.mode": 5,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "datareporting.policy.dataSubmissionEnabled": False,
        "datareporting.healthreport.uploadEnabled": False,
        "toolkit.telemetry.enabled": False,
    }
    async with async_playwright() as playwright:
        launching = playwright.firefox.launch(
            channel="moz-firefox", executable_path=command, firefox_user_prefs=offline
        )
        async with await launching as browser:
            yield browser


# For tests of the server's part, and for what we cannot drive in Firefox, such as an input method.
chromium_only = pytest.mark.parametrize("browser", [chromium], indirect=True)


@contextmanager
def form_site(file, *flags, host="127.0.0.1", command=None, port=None):
    port = port or free_port()
    log = Path(file).with_name(f"form-{port}.log")
    command = [*(command or forked_typeahead()), "try", file, "--web", f"{host}:{port}", *flags]
    with log.open("w") as errors, listening(command, port, stderr=errors) as process:
        yield HttpServer(port, process, log)


class Form:
    """What a user does and sees, in a page or a frame."""

    def __init__(self, frame):
        self.frame = frame
        self.options = frame.get_by_role("listbox").get_by_role("option")
        self.status = frame.locator(".drop-down:visible .status")
        self.chips = frame.locator(".chip bdi")
        self.parts = frame.locator(".part")

    def field(self, name):
        return self.frame.get_by_role("combobox", name=name, exact=True)

    async def type(self, name, text, shows):
        await self.field(name).fill(text)
        await expect(self.status).to_have_text(shows)

    async def paste(self, name, text, html=""):
        """Through the browser's own clipboard, in the formats that a spreadsheet puts there."""
        field = self.field(name)
        await field.evaluate(
            """(field, [text, html]) => field.addEventListener("copy", (event) => {
                event.clipboardData.setData("text/plain", text);
                if (html) event.clipboardData.setData("text/html", html);
                event.preventDefault();
            }, {once: true})""",
            [text, html],
        )
        await field.press("Control+c")
        await field.press("Control+v")

    async def pick(self, name, text, label):
        """By keyboard alone."""
        await self.field(name).fill(text)
        await expect(self.options.first).to_contain_text(label)
        await expect(self.options.first.locator("mark").first).to_be_visible()
        await self.field(name).press("ArrowDown")
        await self.field(name).press("Enter")
