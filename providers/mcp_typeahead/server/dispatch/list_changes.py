"""Tells clients after a reload that the lists have changed. Each protocol era has its own way."""

from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager

from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    PromptsListChanged,
    ResourcesListChanged,
    ServerEvent,
    ToolsListChanged,
)

from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.observability.unexpected import log_unexpected
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.tools.added import added_names

Notify = Callable[[str], Awaitable[None]]  # tells one client that the named list has changed
_EVENTS: dict[str, ServerEvent] = {
    "prompts": PromptsListChanged(),
    "resources": ResourcesListChanged(),
    "tools": ToolsListChanged(),
}


class ListChanges:
    def __init__(self, reloading: ReloadingProject) -> None:
        self._reloading = reloading
        self._has_had_tools = self.offers_tools
        self._bus = InMemorySubscriptionBus()
        self.listen = ListenHandler(self._bus)  # for the modern clients of `serve`
        self.clients: dict[Notify, Collection[str]] = {}  # all others, with the lists they follow
        reloading.on_change.append(self._announce)

    @property
    def offers_tools(self) -> bool:
        refs = self._reloading.project.catalog.refs
        adds_tools = bool(added_names(self._reloading.settings))
        return adds_tools or any(kind is RefKind.TOOL for kind, _ in refs)

    @property
    def lists(self) -> list[str]:
        """Those that we have a part in. An edit that removes the last tool changes one too."""
        self._has_had_tools |= self.offers_tools
        return [name for name in _EVENTS if name != "tools" or self._has_had_tools]

    @contextmanager
    def sending_to(self, notify: Notify, lists: Collection[str] = _EVENTS) -> Iterator[None]:
        self.clients[notify] = lists
        try:
            yield
        finally:
            del self.clients[notify]

    async def _announce(self) -> None:
        for name in self.lists:
            await self._bus.publish(_EVENTS[name])
            for notify in [client for client, lists in self.clients.items() if name in lists]:
                with log_unexpected("notifying a client"):
                    await notify(name)
