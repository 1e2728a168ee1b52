"""The front end before another server, with what we remember of that server between requests."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from mcp import MCPError

from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.hosts.lists import HostLists
from mcp_typeahead.server.hosts.mismatches import Mismatches
from mcp_typeahead.server.hosts.proxied import ProxiedHost
from mcp_typeahead.server.wire import Json

from .front_end import FrontEnd


class Proxy:
    def __init__(self, reloading: ReloadingProject, lists_max_age: float) -> None:
        self.front_end = FrontEnd(reloading)
        self.mismatches = Mismatches(reloading)
        self.lists = HostLists(lists_max_age, self.mismatches.warn)
        self.has_seen_requests = False  # not in a server that another one has mounted

    def intercepts(self, method: str, params: Mapping[str, Any]) -> bool:
        self.has_seen_requests = True
        is_ours = self.front_end.has_a_part_in(method, params)
        return is_ours or self.mismatches.are_unknown_at(method)

    async def answer(self, host: ProxiedHost) -> Json:
        request = host.request
        if self.mismatches.are_unknown_at(request.method):
            self.mismatches.mark_tools_compared()
            with suppress(MCPError):
                self.mismatches.warn("tools/list", await host.entries("tools/list"))
        return await self.front_end.answer(request, host)
