"""Picks the requests that `attach` and `wrap` step into, and amends handshakes and lists."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from mcp import MCPError
from mcp_types import INVALID_PARAMS
from pydantic import ValidationError

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.errors import nearest
from mcp_typeahead.completion.graph import Ref
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.dispatch import METHODS, Dispatcher
from mcp_typeahead.server.list_changes import ListChanges
from mcp_typeahead.server.lookup import LOOKUP, lookup_tool
from mcp_typeahead.server.wire import RICH_VALUES, Json

from .host import ProxiedHost, list_method, private
from .lists import LISTINGS, LONGEST_LISTING, Entries, HostLists

log = logging.getLogger("mcp_typeahead")

LISTEN = "subscriptions/listen"
_forwarded = ContextVar[object]("forwarded")


class Interceptor:
    def __init__(self, reloading: ReloadingProject, lists_max_age: float) -> None:
        self.lists = HostLists(lists_max_age, self._warn_of_unlisted)
        self.has_seen_requests = False  # not in a server that another one has mounted
        self._warned: set[str] = set()
        self._reloading = reloading
        self._changes = ListChanges(reloading)
        self._has_lookup = reloading.settings.lookup_tool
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
            return self._has_lookup and params.get("name") == LOOKUP
        if method == "tools/list":
            return self._has_lookup
        if method in LISTINGS:
            return bool(self._refs_in(method))
        return method in self._handlers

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
        project, inline = self._reloading.project, host.wants_inline_values
        dispatcher = Dispatcher(project, host, host.caller, host.is_modern, inline)
        return await dispatcher.answer(host.method, params)

    async def _advertise(self, host: ProxiedHost) -> Json:
        result = await host.forward(host.params)
        theirs = result.get("capabilities") or {}
        ours: Json = {"completions": {}} | ({"tools": {}} if self._has_lookup else {})
        theirs = {name: offer for name, offer in theirs.items() if offer is not None}
        extensions = {**(theirs.get("extensions") or {}), RICH_VALUES: {}}
        return {**result, "capabilities": {**ours, **theirs, "extensions": extensions}}

    async def _initialize(self, host: ProxiedHost) -> Json:
        """A legacy client hears of changes for as long as it is connected."""
        result = await self._advertise(host)
        capabilities = result["capabilities"]
        lists = [name for name in self._changes.lists if isinstance(capabilities.get(name), dict)]
        capabilities |= {name: {**capabilities[name], "listChanged": True} for name in lists}
        host.connection.enter_context(self._changes.sending_to(host.notify, lists))
        return result

    async def _listen(self, host: ProxiedHost) -> Json:
        """A modern client hears of changes on the stream that the host holds open."""
        wanted = host.params.get("notifications")
        wanted = wanted if isinstance(wanted, dict) else {}
        lists = [name for name in self._changes.lists if wanted.get(f"{name}ListChanged")]
        with self._changes.sending_to(host.notify, lists):
            return await host.forward(host.params)

    async def _list(self, host: ProxiedHost) -> Json:
        listing = LISTINGS[host.method]
        adds_lookup = self._has_lookup and host.method == "tools/list"
        uncached = {"ttlMs": 0, "cacheScope": "private"} if host.is_modern else {}
        result = await (
            host.forward_or({"tools": [], **uncached}) if adds_lookup else host.forward(host.params)
        )
        page, is_last = listing.entries_in(result), result.get("nextCursor") is None
        if is_last and host.params.get("cursor") is None:
            self.lists.keep(host.method, host.whose_lists, page)
        elif is_last:
            self.lists.forget()
            await host.entries(host.method, LONGEST_LISTING)
        refs = self._refs_in(host.method)
        if not (adds_lookup or any(ref.scopes for ref in refs)):
            return result
        hidden = self.hidden_in(host.method, host.caller)
        kept = [e for e in result.get(listing.entries) or [] if e.get(listing.name) not in hidden]
        if adds_lookup and is_last and not await host.has_tool(LOOKUP):
            visible = self._reloading.project.catalog.visible(host.caller)
            kept.append(lookup_tool(await host.listed(visible)))
        return private({**result, listing.entries: kept})

    def hidden_in(self, method: str, caller: Caller) -> set[str]:
        return {ref.name for ref in self._refs_in(method) if not ref.exists_for(caller)}

    def _refs_in(self, method: str) -> list[Ref]:
        refs = self._reloading.project.catalog.refs.values()
        return [ref for ref in refs if list_method(ref) == method]

    def _warn_of_unlisted(self, method: str, entries: Entries) -> None:
        for ref in self._refs_in(method):
            if ref.name not in entries:
                meant = nearest(ref.name, entries)
                advice = f'did you mean "{meant}"?' if meant else "check its name in the file"
                self._warn_once(f'the host does not list the {ref.kind} "{ref.name}"; {advice}')

    def _warn_once(self, problem: str) -> None:
        if problem not in self._warned:
            self._warned.add(problem)
            log.warning("%s", problem)


def _target(params: Json) -> object:
    return params.get("name"), params.get("uri"), params.get("arguments") or {}
