"""How requests share one listing of a host, and when its result is kept."""

import asyncio

import pytest

from mcp_typeahead.server.hosts.lists import HostLists
from mcp_typeahead.server.protocol import ProtocolError


class SlowHost:
    """Each listing has one tool, which is named after the number of that listing."""

    def __init__(self):
        self.lists = HostLists(60, lambda method, entries: None)
        self.lists.heeds_ttl = True
        self.listings, self.hints = 0, {}
        self.is_asked, self.may_answer = asyncio.Event(), asyncio.Event()

    async def tools(self, timeout=5):
        return list(await self.lists.entries("tools/list", "caller", self._page, timeout))

    async def begin_listing(self):
        request = asyncio.create_task(self.tools())
        await self.is_asked.wait()
        return request

    async def _page(self, _):
        self.listings += 1
        page = {"tools": [{"name": f"tool{self.listings}"}], **self.hints}
        self.is_asked.set()
        await self.may_answer.wait()
        return page


@pytest.mark.parametrize("hints", [{}, {"ttlMs": 0}])
async def test_a_listing_outlives_the_request_that_began_it(hints):
    host = SlowHost()
    host.hints = hints
    with pytest.raises(ProtocolError, match="in time"):
        await host.tools(timeout=0.01)
    host.may_answer.set()
    assert [await host.tools(), await host.tools()] == [["tool1"], ["tool1"]]


async def test_a_listing_from_before_a_change_is_not_kept():
    host = SlowHost()
    request = await host.begin_listing()
    host.lists.forget()
    host.may_answer.set()
    assert [await request, await host.tools()] == [["tool1"], ["tool2"]]


async def test_an_older_listing_does_not_replace_the_clients_own():
    host = SlowHost()
    request = await host.begin_listing()
    host.lists.keep("tools/list", "caller", {"tools": [{"name": "newer"}]})
    host.may_answer.set()
    assert [await request, await host.tools()] == [["tool1"], ["newer"]]


async def test_closing_one_connection_lets_anothers_request_finish():
    host = SlowHost()
    request = await host.begin_listing()
    await host.lists.close()
    host.may_answer.set()
    assert await request == ["tool1"]
