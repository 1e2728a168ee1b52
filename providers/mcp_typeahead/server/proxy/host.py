"""The host under `attach` and `wrap`: another server, to which we forward resolved requests."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple, assert_never

from mcp import MCPError
from mcp_types import METHOD_NOT_FOUND

from mcp_typeahead.completion.answer import NOTHING
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.errors import RequestError, UnknownRefError
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.server.dispatch import UriMatch, Values
from mcp_typeahead.server.list_changes import Notify
from mcp_typeahead.server.wire import Json, completion_result, with_result_type

_MAX_PAGES = 1000


class Listing(NamedTuple):
    entries: str  # the key of the result that holds the entries
    name: str  # the key of an entry that names it
    kind: RefKind | None


LISTINGS = {
    "prompts/list": Listing("prompts", "name", RefKind.PROMPT),
    "resources/templates/list": Listing("resourceTemplates", "uriTemplate", RefKind.RESOURCE),
    "resources/list": Listing("resources", "uri", RefKind.RESOURCE),
    "tools/list": Listing("tools", "name", None),
}


@dataclass
class ProxiedHost:
    """One request, and the ways to reach its host and client. The host's errors are `MCPError`."""

    method: str
    params: Json
    caller: Caller
    is_modern: bool
    wants_inline_values: bool
    forward: Callable[[Json], Awaitable[Json]]  # sends this request on, with the given params
    ask: Callable[[str, Json], Awaitable[Json]]  # sends a request of our own, as this caller
    notify: Notify
    connection: AsyncExitStack  # closed when the client leaves

    async def listed(self, refs: list[Ref]) -> list[Ref]:
        names = {method: await self._names(method) for method in set(map(_list_method, refs))}
        return [ref for ref in refs if ref.name in names[_list_method(ref)]]

    async def has_tool(self, name: str) -> bool:
        return name in await self._names("tools/list")

    def check_guards(self, ref: Ref, resolved: Values | None) -> None:
        if resolved is not None:
            # We cannot know what the host would fetch when a guarded argument is unset.
            if unset := ref.guarded - resolved.keys():
                raise RequestError(f'"{ref.name}" needs the argument "{min(unset)}"')
        elif ref.scopes or ref.guarded:
            raise UnknownRefError(f"{ref.kind} not found")

    async def complete(self, ref: Ref | None, argument: str) -> Json | None:
        if ref and not ref.exists_for(self.caller):
            return with_result_type(completion_result(NOTHING), self.is_modern)
        declared = ref and ref.arguments.get(argument)
        if ref and declared and declared.source and await self.listed([ref]):
            return None
        return await self.forward_or(completion_result(NOTHING))

    async def render_prompt(self, name: str, resolved: Values) -> Json:
        if not resolved:
            return await self.forward(self.params)
        return await self.forward({**self.params, "arguments": self.params["arguments"] | resolved})

    async def read_resource(self, uri: str, match: UriMatch | None) -> Json:
        if match and match.typed | match.resolved != match.typed:
            values: dict[str, Any] = match.typed | match.resolved
            for variable in match.resource.uri.variables:
                if variable.explode and variable.name in values:
                    values[variable.name] = values[variable.name].split("/")
            uri = match.resource.uri.expand(values)
        return await self.forward({**self.params, "uri": uri})

    async def call_tool(self) -> Json:
        return await self.forward(self.params)

    async def forward_or(self, default: Json) -> Json:
        """The host's result, or the default if the host lacks the method."""
        try:
            return await self.forward(self.params)
        except MCPError as error:
            if error.code != METHOD_NOT_FOUND:
                raise
            return with_result_type(default, self.is_modern)

    async def _names(self, method: str) -> set[str]:
        """Not cached, since the host's lists may differ by caller and change at any time."""
        listing = LISTINGS[method]
        meta = {k: v for k, v in (self.params.get("_meta") or {}).items() if k != "progressToken"}
        params: Json = {"_meta": meta} if meta else {}
        names: set[str] = set()
        for _ in range(_MAX_PAGES):
            try:
                page = await self.ask(method, params)
            except MCPError as error:
                if error.code != METHOD_NOT_FOUND:
                    raise
                break
            names.update(entry.get(listing.name) for entry in page.get(listing.entries, []))
            if not page.get("nextCursor"):
                break
            params = {**params, "cursor": page["nextCursor"]}
        return names


def _list_method(ref: Ref) -> str:
    match ref.kind:
        case RefKind.PROMPT:
            return "prompts/list"
        case RefKind.RESOURCE:
            return "resources/templates/list" if ref.arguments else "resources/list"
        case _:
            assert_never(ref.kind)
