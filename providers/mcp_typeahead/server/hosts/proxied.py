"""The host under `attach` and `wrap`: another server, to which we forward resolved requests."""

import time
from collections.abc import Awaitable, Callable, Hashable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, assert_never

from mcp import MCPError
from mcp_types import INTERNAL_ERROR, METHOD_NOT_FOUND

from mcp_typeahead.completion.answer import NOTHING
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.deadline import until
from mcp_typeahead.completion.errors import RequestError, Timeout, UnknownRefError
from mcp_typeahead.completion.graph import DEFAULT_TIMEOUT, Ref, RefKind
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.dispatch.list_changes import Notify
from mcp_typeahead.server.tools.checking import CheckedCall
from mcp_typeahead.server.wire import Json, completion_result, with_result_type

from .base import UriMatch, Values
from .lists import LONGEST_LISTING, Entries, HostLists

HOSTS_COMPLETION_TIMEOUT = 10.0
# These differ from one request to the next, and do not change what a host lists.
_PER_REQUEST = {"progressToken", "traceparent", "tracestate", "baggage"}


@dataclass
class ProxiedHost:
    """One request, and the ways to reach its host and client. The host's errors are `MCPError`."""

    method: str
    params: Json
    caller: Caller
    client: Client
    forward: Callable[[Json], Awaitable[Json]]  # sends this request on, with the given params
    ask: Callable[[str, Json], Awaitable[Json]]  # sends a request of our own, as this caller
    notify: Notify
    connection: AsyncExitStack  # closed when the client leaves
    lists: HostLists
    identity: Hashable = None  # all else by which the host may tell one client from another
    is_ours = False

    @cached_property
    def whose_lists(self) -> Hashable:
        return self.identity, repr((self.caller, self._meta))

    async def entries(self, method: str, timeout: float = DEFAULT_TIMEOUT) -> Entries:
        ask = partial(self._ask_with_meta, method)
        return await self.lists.entries(method, self.whose_lists, ask, timeout)

    async def listed(self, refs: list[Ref]) -> list[Ref]:
        return [r for r in refs if r.name in await self.entries(list_method(r), r.timeout)]

    async def entry(self, ref: Ref) -> Json:
        return (await self.entries(list_method(ref), ref.timeout)).get(ref.name, {})

    async def has_tool(self, name: str) -> bool:
        return name in await self.entries("tools/list", LONGEST_LISTING)

    def check_guards(self, ref: Ref, resolved: Values | None) -> None:
        if resolved is not None:
            # We cannot know what the host would fetch when a guarded argument is unset.
            if unset := ref.guarded - resolved.keys() - ref.inherited_by(resolved):
                cause = "only then can we check that the caller may use it"
                raise RequestError(f'"{ref.name}" needs the argument "{min(unset)}"; {cause}')
        elif ref.scopes or ref.guarded:
            raise UnknownRefError(f"{ref.kind} not found")

    async def complete(self, ref: Ref | None, argument: str) -> Json | None:
        if ref and not ref.exists_for(self.caller):
            return with_result_type(completion_result(NOTHING), self.client.is_modern)
        declared = ref and ref.arguments.get(argument)
        if ref and declared and declared.source and await self.listed([ref]):
            return None
        return await _in_time(self.forward_or(completion_result(NOTHING)))

    async def render_prompt(self, name: str, resolved: Values) -> Json:
        if self.method != "prompts/get":  # it is for the form, whose requests are tool calls
            asked = {"name": name, "arguments": resolved}
            return await _in_time(self._ask_with_meta("prompts/get", asked))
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
        result = await self.forward({**self.params, "uri": uri})
        ref = match and match.resource.ref
        return private(result) if ref and (ref.guarded or ref.scopes) else result

    async def input_schema(self, ref: Ref) -> Json | None:
        entry = (await self.entries("tools/list", LONGEST_LISTING)).get(ref.name)
        return entry and (entry.get("inputSchema") or {"type": "object"})

    async def run_tool(self, ref: Ref, call: CheckedCall, resuming: Json) -> Json:
        params = {**self.params, **resuming}
        params |= {"arguments": call.arguments} if params.get("arguments") else {}
        unset = [key for key, value in resuming.items() if value is None]
        return await self.forward({key: v for key, v in params.items() if key not in unset})

    async def call_other_tool(self, name: str) -> Json:
        return await self.forward(self.params)

    async def forward_or(self, default: Json) -> Json:
        """The host's result, or the default if the host lacks the method."""
        try:
            return await self.forward(self.params)
        except MCPError as error:
            if error.code != METHOD_NOT_FOUND:
                raise
            return with_result_type(default, self.client.is_modern)

    async def _ask_with_meta(self, method: str, params: Json) -> Json:
        return await self.ask(method, ({"_meta": self._meta} if self._meta else {}) | params)

    @cached_property
    def _meta(self) -> Json:
        meta = self.params.get("_meta")
        sent = meta.items() if isinstance(meta, dict) else ()
        return {key: value for key, value in sent if key not in _PER_REQUEST}


async def _in_time(request: Awaitable[Json]) -> Json:
    try:
        async with until(time.monotonic() + HOSTS_COMPLETION_TIMEOUT):
            return await request
    except Timeout:
        raise MCPError(INTERNAL_ERROR, "the host did not answer in time") from None


def private(result: Json) -> Json:
    """For a result that depends on the caller, which no shared cache may keep."""
    return {**result, "cacheScope": "private"} if "cacheScope" in result else result


def list_method(ref: Ref) -> str:
    match ref.kind:
        case RefKind.PROMPT:
            return "prompts/list"
        case RefKind.RESOURCE:
            return "resources/templates/list" if ref.arguments else "resources/list"
        case RefKind.TOOL:
            return "tools/list"
        case _:
            assert_never(ref.kind)
