"""Tells clients after a reload that the lists have changed."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.observability.unexpected import log_unexpected
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.request import Notify

from .added_tools import added_names

_LISTS = ("prompts", "resources", "tools")


class ListChanges:
    def __init__(self, reloading: ReloadingProject) -> None:
        self._reloading = reloading
        self._has_had_tools = self.offers_tools
        self.clients: dict[Notify, Collection[str]] = {}  # with the lists they follow
        reloading.on_change.append(self._announce)

    @property
    def offers_tools(self) -> bool:
        refs = self._reloading.project.catalog.refs
        adds_tools = bool(added_names(self._reloading.settings))
        return adds_tools or any(kind is RefKind.TOOL for kind, _ in refs)

    @property
    def lists(self) -> list[str]:
        """The lists that an edit can change. Tools stay among them after the last is removed."""
        self._has_had_tools |= self.offers_tools
        return [name for name in _LISTS if name != "tools" or self._has_had_tools]

    @contextmanager
    def sending_to(self, notify: Notify, lists: Collection[str] = _LISTS) -> Iterator[None]:
        self.clients[notify] = lists
        try:
            yield
        finally:
            del self.clients[notify]

    async def _announce(self) -> None:
        for name in self.lists:
            for notify in [client for client, lists in self.clients.items() if name in lists]:
                with log_unexpected("notifying a client"):
                    await notify(name)
