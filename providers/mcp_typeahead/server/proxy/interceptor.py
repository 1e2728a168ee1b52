"""Picks the requests that `attach` and `wrap` step into, and amends handshakes and lists."""

from collections.abc import Mapping
from typing import Any

from mcp import MCPError
from mcp_types import INVALID_PARAMS
from pydantic import ValidationError

from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.dispatch import METHODS, Dispatcher
from mcp_typeahead.server.list_changes import ListChanges
from mcp_typeahead.server.lookup import LOOKUP, lookup_tool
from mcp_typeahead.server.wire import RICH_VALUES, Json

from .host import LISTINGS, ProxiedHost

LISTEN = "subscriptions/listen"


class Interceptor:
    def __init__(self, reloading: ReloadingProject) -> None:
        self._reloading = reloading
        self._changes = ListChanges(reloading)
        self._has_lookup = reloading.settings.lookup_tool
        self._handlers = {
            **dict.fromkeys(METHODS, self._dispatch),
            **dict.fromkeys(LISTINGS, self._list_within_scopes),
            "tools/list": self._list_tools,
            "initialize": self._initialize,
            "server/discover": self._advertise,
            LISTEN: self._listen,
        }

    def intercepts(self, method: str, params: Mapping[str, Any]) -> bool:
        if method == "tools/call":
            return self._has_lookup and params.get("name") == LOOKUP
        if method == "tools/list":
            return self._has_lookup
        if method in LISTINGS:
            return any(ref.scopes for ref in self._reloading.project.catalog.refs.values())
        return method in self._handlers

    async def answer(self, host: ProxiedHost) -> Json:
        return await self._handlers[host.method](host)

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

    async def _list_within_scopes(self, host: ProxiedHost) -> Json:
        result = await host.forward(host.params)
        entries, name, kind = LISTINGS[host.method]
        refs = self._reloading.project.catalog.refs.values()
        hidden = {ref.name for ref in refs if ref.kind is kind and not ref.exists_for(host.caller)}
        kept = [entry for entry in result.get(entries, []) if entry.get(name) not in hidden]
        return _private({**result, entries: kept})

    async def _list_tools(self, host: ProxiedHost) -> Json:
        uncached = {"ttlMs": 0, "cacheScope": "private"} if host.is_modern else {}
        result = await host.forward_or({"tools": [], **uncached})
        if result.get("nextCursor") or await host.has_tool(LOOKUP):
            return result
        refs = await host.listed(self._reloading.project.catalog.visible(host.caller))
        return _private({**result, "tools": [*result["tools"], lookup_tool(refs)]})


def _private(result: Json) -> Json:
    """The list now depends on the caller, so no shared cache may keep it."""
    return {**result, "cacheScope": "private"} if "cacheScope" in result else result
