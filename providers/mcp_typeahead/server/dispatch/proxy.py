"""The front end before another server, with what we remember of that server between requests."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from typing import Any

from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.project.project import Project
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.hosts.base import Host
from mcp_typeahead.server.hosts.lists import LISTINGS, Entries, HostLists, refs_in
from mcp_typeahead.server.hosts.mismatches import mismatches, namesakes
from mcp_typeahead.server.hosts.proxied import ProxiedHost
from mcp_typeahead.server.protocol import ProtocolError
from mcp_typeahead.server.request import Request
from mcp_typeahead.server.tools.given import values_in
from mcp_typeahead.server.tools.hints import is_read_only, may_destroy
from mcp_typeahead.server.wire import Json, object_at

from .dispatcher import SUBSCRIBING
from .front_end import FrontEnd, as_protocol_errors
from .guard import Guard
from .resource_guard import ResourceGuard

log = logging.getLogger("mcp_typeahead")


class Proxy(FrontEnd):
    def __init__(self, reloading: ReloadingProject, lists_max_age: float) -> None:
        reloading.stand_before_host()
        super().__init__(reloading)
        self.methods |= SUBSCRIBING
        self.lists = HostLists(lists_max_age, self.warn_of_mismatches)
        self.has_seen_requests = False  # not in a server that another one has mounted
        self._warn_once = cache(partial(log.warning, "%s"))
        self._compared: Project | None = None
        self._last_compared: dict[str, tuple[Project, Entries]] = {}

    def intercepts(self, method: str, params: Mapping[str, Any]) -> bool:
        """If not, the host may get the request just as it came."""
        self.has_seen_requests = True
        if method == "tools/call":
            name = params.get("name")
            is_ours = name in self.added_tools or self.checks_tool(name)
            may_outdate_lists = bool(self._reloading.project.fetched_lists)
            return is_ours or may_outdate_lists or self._must_compare_tools()
        if method in LISTINGS:
            return self._offers(method) or bool(refs_in(self._reloading.project, method))
        return method in self.methods

    def checks_tool(self, name: object) -> bool:
        project = self._reloading.project
        return isinstance(name, str) and (
            (RefKind.TOOL, name) in project.catalog.refs
            or bool(project.tool_rules.patterns_for(name))
            or bool(namesakes(project, RefKind.TOOL, name))
        )

    async def answer_for(self, host: ProxiedHost) -> Json:
        if host.request.method == "tools/call":
            if self._must_compare_tools():
                self._compared = self._reloading.project
                with suppress(ProtocolError):
                    self.warn_of_mismatches("tools/list", await host.entries("tools/list"))
            if self._reloading.project.fetched_lists:
                forward = partial(self._forward_call, host, host.request.forward)
                host.request = replace(host.request, forward=forward)
        return await self.answer(host.request, host)

    @asynccontextmanager
    async def running_tool(self, host: ProxiedHost, arguments: object) -> AsyncIterator[None]:
        """A tool that may write outdates the fetched lists, even if it fails or is cancelled."""
        entry = None
        if self._reloading.project.fetched_lists:
            with suppress(ProtocolError):
                entry = await host.tool(host.request.params["name"])
        try:
            yield
        finally:
            if self._reloading.project.fetched_lists and not is_read_only(entry):
                in_doubt = values_in(arguments) if may_destroy(entry) else set()
                for lists in self._reloading.project.fetched_lists:
                    lists.forget(in_doubt)

    async def _forward_call(
        self, host: ProxiedHost, forward: Callable[[Json], Awaitable[Json]], params: Json
    ) -> Json:
        async with self.running_tool(host, params.get("arguments")):
            return await forward(params)

    def warn_of_mismatches(self, method: str, entries: Entries) -> None:
        project = self._reloading.project
        if self._last_compared.get(method) == (project, entries):
            return  # some hosts are asked for their list on each request
        self._last_compared[method] = project, entries
        for mismatch in mismatches(project, method, entries):
            self._warn_once(str(mismatch))

    async def _listen(self, request: Request, host: Host) -> Json:
        """To hear that a resource has changed, a caller must be allowed to read it."""
        wanted = object_at(request.params, "notifications")
        uris = wanted.get("resourceSubscriptions")
        if isinstance(uris, list):
            with self._reloading.project.in_use() as project, as_protocol_errors():
                guard = ResourceGuard(Guard(project, host, request.caller, request.client))
                checked = []
                for uri in uris:
                    checked_uri, _ = await guard.checked_uri(str(uri))
                    checked.append(checked_uri)
            wanted = {**wanted, "resourceSubscriptions": checked}
            request = replace(request, params={**request.params, "notifications": wanted})
        return await super()._listen(request, host)

    def _must_compare_tools(self) -> bool:
        """The client may never list the tools, so the first call compares them with the file's."""
        project = self._reloading.project
        return self._compared is not project and bool(refs_in(project, "tools/list"))
