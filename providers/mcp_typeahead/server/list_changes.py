"""Tells clients after a reload that the lists have changed. Each protocol era has its own way."""

from collections.abc import Awaitable, Callable

from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ServerEvent,
    ToolsListChanged,
)

from mcp_typeahead.project.reloading import ReloadingProject

_EVENTS: dict[str, ServerEvent] = {
    "prompts": PromptsListChanged(),
    "resources": ResourcesListChanged(),
    "tools": ToolsListChanged(),
}


class ListChanges:
    def __init__(self, reloading: ReloadingProject) -> None:
        self._lists = [
            name for name in _EVENTS if name != "tools" or reloading.settings.lookup_tool
        ]
        self._bus = InMemorySubscriptionBus()
        self.listen = ListenHandler(self._bus)
        # Each takes the method of a notification, and sends it to one client of a legacy revision.
        self.legacy_clients: set[Callable[[str], Awaitable[None]]] = set()
        reloading.on_change.append(self._announce)

    async def _announce(self) -> None:
        for name in self._lists:
            await self._bus.publish(_EVENTS[name])
            for notify in list(self.legacy_clients):
                await notify(f"notifications/{name}/list_changed")
