"""The host under `attach` and `wrap`: another server, to which we forward resolved requests."""

import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from mcp_typeahead.completion.graph import DEFAULT_TIMEOUT, Ref
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.completion.tenants import require_guards
from mcp_typeahead.errors import UnknownRefError
from mcp_typeahead.search.answer import NOTHING
from mcp_typeahead.server.request import Request
from mcp_typeahead.server.tools.checking import CheckedCall
from mcp_typeahead.server.wire import (
    FORM_METHOD,
    Json,
    completion_result,
    object_at,
    private,
    with_result_type,
)

from .base import UriMatch, Values
from .lists import LISTINGS, LONGEST_LISTING, Entries, HostLists, in_time, list_method
from .tool_calls import Ask, call_for_source

HOSTS_COMPLETION_TIMEOUT = 10.0
# Keys of `_meta`, and headers, that name one request and say nothing of who sent it.
_PER_REQUEST = re.compile(
    r"(.*[-./])?(progress_?token|traceparent|tracestate|baggage|loglevel|rich-values|related-task"
    r"|turn-metadata|(tool[-_]?use|tool[-_]?call|call|request|correlation|trace|span)[-_]?id)",
    re.IGNORECASE,
)


def is_per_request(name: str) -> bool:
    return _PER_REQUEST.fullmatch(name) is not None


def stable_meta(meta: Mapping[str, Any] | None) -> Json:
    """`_meta` without the keys that belong to one request.

    The others may affect authorization: we forward them, and add them to the cache key.
    """
    return {key: value for key, value in (meta or {}).items() if not is_per_request(key)}


@dataclass
class ProxiedHost:
    """As one request sees it. The host's errors are `ProtocolError`."""

    request: Request
    ask: Ask
    lists: HostLists
    identity: Hashable = None  # all else by which the host may tell one client from another
    is_ours = False

    def __post_init__(self) -> None:
        self.request = replace(self.request, caller=replace(self.request.caller, host=self))
        self._listed: dict[str, Entries] = {}  # one request lists once, even what may not be kept

    async def call(self, tool: str, arguments: Json) -> Json:
        return await call_for_source(tool, arguments, self.tool, self._ask_with_meta)

    @cached_property
    def whose_lists(self) -> Hashable:
        return self.identity, repr((self.request.caller, self._meta))

    async def entries(self, method: str, timeout: float = DEFAULT_TIMEOUT) -> Entries:
        if method not in self._listed:
            ask = partial(self._ask_with_meta, method)
            self._listed[method] = await self.lists.entries(method, self.whose_lists, ask, timeout)
        return self._listed[method]

    async def note_last_page(self, page: Json) -> None:
        method = self.request.method
        self._listed.pop(method, None)
        if self.request.params.get("cursor") is None:
            self.lists.keep(method, self.whose_lists, page)
            self._listed[method] = LISTINGS[method].entries_in(page)
        else:
            self.lists.forget()
            await self.entries(method, LONGEST_LISTING)

    async def listed(self, refs: list[Ref]) -> list[Ref]:
        return [r for r in refs if r.name in await self.entries(list_method(r), r.timeout)]

    async def entry(self, ref: Ref) -> Json:
        return (await self.entries(list_method(ref), ref.timeout)).get(ref.name, {})

    async def tool(self, name: str) -> Json | None:
        return (await self.entries("tools/list", LONGEST_LISTING)).get(name)

    def assume_tools_unchanged(self) -> Entries:
        last_seen = self.lists.last_seen.get(("tools/list", self.whose_lists))
        if not last_seen or "tools/list" in self._listed:
            return {}
        self._listed["tools/list"] = last_seen
        return last_seen

    def stop_assuming(self, *, also_later: bool = False) -> None:
        self._listed.pop("tools/list", None)
        if also_later:
            self.lists.last_seen.pop(("tools/list", self.whose_lists), None)

    def check_guards(self, ref: Ref, resolved: Resolved | None) -> None:
        if resolved is not None:
            # We cannot know which arguments the host reads, so each per-caller one must be set.
            # The exception is a blank one whose children were checked against its own parents.
            needed = ref.per_caller - ref.inherited_by(resolved.meanings)
            require_guards(ref, needed, resolved.meanings)
        elif ref.scopes or ref.per_caller:
            raise UnknownRefError(f"{ref.kind} not found")

    async def complete(self, ref: Ref | None, argument: str) -> Json | None:
        if ref and not ref.exists_for(self.request.caller):
            return with_result_type(completion_result(NOTHING), self.request.client.is_modern)
        declared = ref and ref.arguments.get(argument)
        if ref and declared and declared.source and await self.listed([ref]):
            return None
        asking = self.request.forward_or(completion_result(NOTHING))
        return await in_time(asking, HOSTS_COMPLETION_TIMEOUT, self.request.method)

    async def render_prompt(self, name: str, resolved: Resolved | None, hosts_own: Values) -> Json:
        texts = hosts_own | (resolved.texts if resolved else {})
        if self.request.method != "prompts/get":  # it is a form's
            asking = self._ask_with_meta("prompts/get", {"name": name, "arguments": texts})
            return await in_time(asking, HOSTS_COMPLETION_TIMEOUT, "prompts/get")
        if not texts:
            return await self.request.forward(self.request.params)
        return await self.request.forward(
            {**self.request.params, "arguments": self.request.params["arguments"] | texts}
        )

    async def read_resource(self, uri: str, match: UriMatch | None) -> Json:
        if self.request.method == FORM_METHOD:
            asking = self._ask_with_meta("resources/read", {"uri": uri})
            return await in_time(asking, HOSTS_COMPLETION_TIMEOUT, "resources/read")
        params = self.request.params
        result = await self.request.forward(
            params if uri == params["uri"] else params | {"uri": uri}
        )
        if match and self.request.method == "resources/read":
            ref = match.resource.ref
            if ref.per_caller or ref.scopes:
                return private(result)
        return result

    async def run_tool(self, ref: Ref, call: CheckedCall, resuming: Json) -> Json:
        params = {**self.request.params, **resuming}
        if call.arguments:
            params["arguments"] = call.arguments
        for key, value in resuming.items():
            if value is None:
                del params[key]
        return await self.request.forward(params)

    async def call_other_tool(self, name: str) -> Json:
        return await self.request.forward(self.request.params)

    async def _ask_with_meta(self, method: str, params: Json) -> Json:
        if self._meta:
            params = {"_meta": self._meta, **params}
        return await self.ask(method, params)

    @cached_property
    def _meta(self) -> Json:
        return stable_meta(object_at(self.request.params, "_meta"))
