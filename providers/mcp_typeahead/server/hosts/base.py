"""What the dispatch needs of the server that owns the prompts, resources and tools."""

import re
from collections.abc import Hashable, Mapping
from typing import NamedTuple, Protocol

from mcp_typeahead.completion.graph import Ref
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.config.definitions import ResourceDefinition
from mcp_typeahead.server.tools.checking import CheckedCall
from mcp_typeahead.server.wire import Json

Values = dict[str, str]


class UriMatch(NamedTuple):
    resource: ResourceDefinition
    typed: Values
    resolved: Resolved

    def spelled(self, sent: str) -> str:
        """The URI with the resolved values, and without what hosts read in different ways."""
        values = self.typed | self.resolved.texts
        has_extras = self.resolved.ref.can_refuse and re.search(r"[?#\x00-\x20]", sent)
        if values == self.typed and not (has_extras and self.resource.ref.arguments):
            return sent
        return self.resource.uri_of(values)


class Host(Protocol):
    """The server that owns the prompts, resources and tools, as one request sees it."""

    is_ours: bool
    identity: Hashable  # beside the caller, what tells one client from another

    async def entries(self, method: str) -> dict[str, Json]:
        """One of the host's lists, by name."""

    async def listed(self, refs: list[Ref]) -> list[Ref]:
        """Those of our refs that the host offers to this caller."""

    async def note_last_page(self, page: Json) -> None:
        """The client has listed something to its end, so what we kept of that list is old."""

    async def entry(self, ref: Ref) -> Json:
        """How another server lists the ref. Empty for our own."""

    async def tool(self, name: str) -> Json | None:
        """How the host lists it. None if it is not offered to this caller."""

    def assume_tools_unchanged(self) -> Mapping[str, Json]:
        """Until `stop_assuming`, its last list of tools stands for the current one. Empty if none."""

    def stop_assuming(self, *, also_later: bool = False) -> None: ...

    def check_guards(self, ref: Ref, resolved: Resolved | None) -> None:
        """Raise if the request must not reach the host. None means the ref is not offered."""

    async def complete(self, ref: Ref | None, argument: str) -> Json | None:
        """None leaves the answer to our sources."""

    async def render_prompt(self, name: str, resolved: Resolved | None, hosts_own: Values) -> Json:
        """`resolved` is None for a prompt that the file does not name. A form adds `hosts_own`."""

    async def read_resource(self, uri: str, match: UriMatch | None) -> Json: ...

    async def run_tool(self, ref: Ref, call: CheckedCall, resuming: Json) -> Json:
        """`resuming` has the host's own `requestState` and `inputResponses`, or None for each."""

    async def call_other_tool(self, name: str) -> Json:
        """Just as the client sent it."""
