"""Picks the requests that `attach` and `wrap` step into, and amends handshakes and lists."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from mcp import MCPError
from mcp_types import INVALID_PARAMS
from pydantic import ValidationError

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.errors import nearest, remedy
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.project.project import Project
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.hosts.lists import LISTINGS, LONGEST_LISTING, Entries, HostLists
from mcp_typeahead.server.hosts.proxied import ProxiedHost, list_method, private
from mcp_typeahead.server.tools.added import added_entries, added_names, extensions
from mcp_typeahead.server.tools.listing import amended
from mcp_typeahead.server.tools.schemas import ToolSchema
from mcp_typeahead.server.wire import Json, uncached

from .dispatcher import METHODS, Dispatcher
from .list_changes import ListChanges

log = logging.getLogger("mcp_typeahead")

LISTEN = "subscriptions/listen"
_forwarded = ContextVar[object]("forwarded")


class Interceptor:
    def __init__(self, reloading: ReloadingProject, lists_max_age: float) -> None:
        self.lists = HostLists(lists_max_age, self.warn_of_unlisted)
        self.has_seen_requests = False  # not in a server that another one has mounted
        self._warned: set[str] = set()
        self._verified: Project | None = None  # whose tools were compared with the host's
        self._reloading = reloading
        self._changes = ListChanges(reloading)
        self._added_tools = added_names(reloading.settings)
        # What we offer even if the host does not. The form's page is a resource.
        self._offered = ["tools"] * bool(self._added_tools) + [
            "resources"
        ] * reloading.settings.form_tool
        self._handlers = {
            **dict.fromkeys(METHODS, self._dispatch),
            **dict.fromkeys(LISTINGS, self._list),
            "initialize": self._initialize,
            "server/discover": self._advertise,
            LISTEN: self._listen,
        }

    def intercepts(self, method: str, params: Mapping[str, Any]) -> bool:
        self.has_seen_requests = True
        if method == "tools/call":
            name = params.get("name")
            return (
                name in self._added_tools or self.checks_tool(name) or self._has_unverified_tools()
            )
        if method in LISTINGS:
            return self._offers(method) or bool(self._refs_in(method))
        return method in self._handlers

    def checks_tool(self, name: object) -> bool:
        return (
            isinstance(name, str) and (RefKind.TOOL, name) in self._reloading.project.catalog.refs
        )

    async def answer(self, host: ProxiedHost) -> Json:
        return await self._handlers[host.method](host)

    @contextmanager
    def forwarding(self, method: str, params: Json) -> Iterator[None]:
        """Marks a request that has passed the guards, for `has_passed` further inside the host."""
        token = _forwarded.set((self, method, _target(params)))
        try:
            yield
        finally:
            _forwarded.reset(token)

    def has_passed(self, method: str, params: Json) -> bool:
        return _forwarded.get(None) == (self, method, _target(params))

    async def _dispatch(self, host: ProxiedHost) -> Json:
        try:
            params = METHODS[host.method].params.model_validate(host.params, by_name=False)
        except ValidationError:
            raise MCPError(INVALID_PARAMS, "Invalid request parameters") from None
        if host.method == "tools/call" and self._has_unverified_tools():
            # The client may never list the tools, and a misspelt one would go unnoticed.
            self._verified = self._reloading.project
            with suppress(MCPError):
                self.warn_of_unlisted("tools/list", await host.entries("tools/list"))
        project = self._reloading.project
        dispatcher = Dispatcher(project, host, host.caller, host.client, self._added_tools)
        return await dispatcher.answer(host.method, params)

    def _offers(self, method: str) -> bool:
        return method.partition("/")[0] in self._offered

    def _has_unverified_tools(self) -> bool:
        return self._verified is not self._reloading.project and bool(self._refs_in("tools/list"))

    async def _advertise(self, host: ProxiedHost) -> Json:
        result = await host.forward(host.params)
        theirs = result.get("capabilities") or {}
        ours: Json = {name: {} for name in ["completions", *self._offered]}
        theirs = {name: offer for name, offer in theirs.items() if offer is not None}
        both = extensions(self._reloading.settings) | (theirs.get("extensions") or {})
        return {**result, "capabilities": {**ours, **theirs, "extensions": both}}

    async def _initialize(self, host: ProxiedHost) -> Json:
        """A legacy client hears of changes for as long as it is connected."""
        result = await self._advertise(host)
        capabilities = result["capabilities"]
        lists = [name for name in self._changes.lists if isinstance(capabilities.get(name), dict)]
        capabilities |= {name: {**capabilities[name], "listChanged": True} for name in lists}
        offered = [name for name, offer in capabilities.items() if isinstance(offer, dict)]
        host.connection.enter_context(self._changes.sending_to(host.notify, offered))
        return result

    async def _listen(self, host: ProxiedHost) -> Json:
        """A modern client hears of changes on the stream that the host holds open."""
        wanted = host.params.get("notifications")
        wanted = wanted if isinstance(wanted, dict) else {}
        lists = [name.removesuffix("ListChanged") for name, is_set in wanted.items() if is_set]
        with self._changes.sending_to(host.notify, lists):
            return await host.forward(host.params)

    async def _list(self, host: ProxiedHost) -> Json:
        listing = LISTINGS[host.method]
        adds_tools = bool(self._added_tools) and listing.kind is RefKind.TOOL
        empty = uncached({listing.entries: []}, host.client.is_modern)
        result = await (
            host.forward_or(empty) if self._offers(host.method) else host.forward(host.params)
        )
        page, is_last = listing.entries_in(result), result.get("nextCursor") is None
        if is_last and host.params.get("cursor") is None:
            self.lists.keep(host.method, host.whose_lists, page)
        elif is_last:
            self.lists.forget()
            await host.entries(host.method, LONGEST_LISTING)
        refs = self._refs_in(host.method)
        is_private = adds_tools or any(ref.scopes for ref in refs)
        if not (is_private or listing.kind is RefKind.TOOL):
            return result
        hidden = self.hidden_in(host.method, host.caller)
        kept = [e for name, e in page.items() if name not in hidden]
        if listing.kind is RefKind.TOOL:
            kept = [await self.amended_tool(entry) for entry in kept]
        if adds_tools and is_last:
            settings, catalog = self._reloading.settings, self._reloading.project.catalog
            kept += await added_entries(settings, catalog, host, host.caller, host.client)
        result = {**result, listing.entries: kept}
        return private(result) if is_private else result

    async def amended_tool(self, entry: Json) -> Json:
        project = self._reloading.project
        if (ref := project.catalog.refs.get((RefKind.TOOL, entry["name"]))) is None:
            return entry
        return {**entry, "inputSchema": await amended(project, ref, entry.get("inputSchema"))}

    def hidden_in(self, method: str, caller: Caller) -> set[str]:
        return {ref.name for ref in self._refs_in(method) if not ref.exists_for(caller)}

    def _refs_in(self, method: str) -> list[Ref]:
        refs = self._reloading.project.catalog.refs.values()
        return [ref for ref in refs if list_method(ref) == method]

    def warn_of_unlisted(self, method: str, entries: Entries) -> None:
        for ref in self._refs_in(method):
            if ref.name not in entries:
                meant = nearest(ref.name, entries)
                advice = f'did you mean "{meant}"?' if meant else "check its name in the file"
                self._warn_once(f'the host does not list the {ref.kind} "{ref.name}"; {advice}')
            elif ref.kind is RefKind.TOOL:
                self._warn_of_lacking(ref, ToolSchema(entries[ref.name].get("inputSchema")))

    def _warn_of_lacking(self, ref: Ref, schema: ToolSchema) -> None:
        for name in ref.arguments:
            if not schema.wanted(name).is_declared:
                advice = remedy(name, schema.names_beside(name))
                self._warn_once(f'the host\'s tool "{ref.name}" has no argument "{name}"; {advice}')

    def _warn_once(self, problem: str) -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            log.warning("%s", problem)


def _target(params: Json) -> object:
    return params.get("name"), params.get("uri"), params.get("arguments") or {}
