import pytest_asyncio

from support.browser import chromium, firefox


@pytest_asyncio.fixture(scope="module", loop_scope="module", params=[chromium, firefox])
async def browser(request):
    async with request.param() as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser):
    """A script's error, or one that the security policy refuses, fails the test."""
    async with await browser.new_page() as page:
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield page
        assert faults == []
