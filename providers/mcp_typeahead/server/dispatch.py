"""Answers complete, get, read and call, in the same way for `serve`, `attach` and `wrap`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, assert_never

import mcp_types as types
from mcp import MCPError
from pydantic import BaseModel, Field

from mcp_typeahead.completion.answer import NOTHING
from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.errors import RequestError, SourceError, UnknownRefError
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.config.definitions import ResourceDefinition
from mcp_typeahead.project.project import Project

from .access_log import access_logged
from .client import Client
from .lookup import LOOKUP, call_lookup
from .tools.checking import CallChecker, CheckedCall
from .tools.picks import InputRequired, Picks
from .tools.schemas import ToolSchema
from .wire import (
    Json,
    completion_result,
    has_rich_values,
    tool_error,
    with_inline_values,
    with_result_type,
)

_LEGACY_RESOURCE_NOT_FOUND = -32002
Values = dict[str, str]


class UriMatch(NamedTuple):
    resource: ResourceDefinition
    typed: Values
    resolved: Values


class Host(Protocol):
    """The server that owns the prompts, resources and tools, as one request sees it."""

    is_ours: bool

    async def listed(self, refs: list[Ref]) -> list[Ref]:
        """Those of our refs that the host offers to this caller."""

    async def has_tool(self, name: str) -> bool: ...

    def check_guards(self, ref: Ref, resolved: Values | None) -> None:
        """Raise if the request must not reach the host. None means the ref is not offered."""

    async def complete(self, ref: Ref | None, argument: str) -> Json | None:
        """None leaves the answer to our sources."""

    async def render_prompt(self, name: str, resolved: Values) -> Json: ...

    async def read_resource(self, uri: str, match: UriMatch | None) -> Json: ...

    async def input_schema(self, ref: Ref) -> Json | None:
        """None if the tool is not offered to this caller."""

    async def run_tool(self, ref: Ref, call: CheckedCall, resuming: Json) -> Json:
        """`resuming` has the host's own `requestState` and `inputResponses`, or None for each."""

    async def call_other_tool(self, name: str) -> Json:
        """One that the file does not name."""


class ToolCall(BaseModel):
    name: str
    arguments: Any = None  # bad ones are reported in a result, which a model can read
    request_state: Any = Field(default=None, alias="requestState")
    input_responses: Any = Field(default=None, alias="inputResponses")


@dataclass
class Dispatcher:
    """Handles one request."""

    project: Project
    host: Host
    caller: Caller
    client: Client
    has_lookup: bool = False
    _outcome_of_error: str = "error"  # for the access log

    async def answer(self, method: str, params: BaseModel) -> Json:
        """`params` is of the type that `METHODS` names. Raises `MCPError`."""
        with access_logged(method, self.project, params) as entry, self.project.in_use():
            try:
                result = await METHODS[method].handler(self, params)
            except RequestError as error:
                raise MCPError(types.INVALID_PARAMS, str(error)) from None
            except SourceError as error:
                raise MCPError(types.INTERNAL_ERROR, str(error)) from None
            if result.get("isError"):
                entry["outcome"] = self._outcome_of_error
            return result

    async def complete(self, params: types.CompleteRequestParams) -> Json:
        match params.ref.type:
            case "ref/prompt":
                kind, name = RefKind.PROMPT, params.ref.name
            case "ref/resource":
                kind, name = RefKind.RESOURCE, params.ref.uri
            case _:
                assert_never(params.ref)
        catalog, asked, answer = self.project.catalog, params.argument, NOTHING
        from_host = await self.host.complete(catalog.refs.get((kind, name)), asked.name)
        if from_host is not None:
            return from_host
        unknown_ref = self.project.config.server.unknown_ref
        if ref := catalog.find_to_complete(name, self.caller, unknown_ref, kind):
            typed = (params.context and params.context.arguments) or {}
            answer = await catalog.complete(ref, asked.name, asked.value, typed, self.caller)
        result = with_result_type(completion_result(answer), self.client.is_modern)
        is_inline = has_rich_values(result) and self.client.wants_inline_values
        return with_inline_values(result) if is_inline else result

    async def get_prompt(self, params: types.GetPromptRequestParams) -> Json:
        ref = self.project.catalog.refs.get((RefKind.PROMPT, params.name))
        resolved = ref and await self._resolve(ref, params.arguments or {})
        return await self.host.render_prompt(params.name, resolved or {})

    async def read_resource(self, params: types.ReadResourceRequestParams) -> Json:
        uri = params.uri
        try:
            for resource, typed in self.project.resources_matching(uri):
                if (resolved := await self._resolve(resource.ref, typed)) is not None:
                    return await self.host.read_resource(uri, UriMatch(resource, typed, resolved))
            return await self.host.read_resource(uri, None)
        except UnknownRefError as error:
            code = types.INVALID_PARAMS if self.client.is_modern else _LEGACY_RESOURCE_NOT_FOUND
            raise MCPError(code, str(error), {"uri": uri}) from None

    async def call_tool(self, params: ToolCall) -> Json:
        catalog, name = self.project.catalog, params.name
        if ref := catalog.refs.get((RefKind.TOOL, name)):
            result = await self._call_checked(ref, params)
        elif self.has_lookup and name == LOOKUP and not await self.host.has_tool(LOOKUP):
            refs = await self.host.listed(catalog.visible(self.caller))
            result = await call_lookup(catalog, refs, params.arguments, self.caller)
        else:
            return await self.host.call_other_tool(name)
        return with_result_type(result, self.client.is_modern)

    async def _call_checked(self, ref: Ref, params: ToolCall) -> Json:
        schema = await self.host.input_schema(ref) if ref.exists_for(self.caller) else None
        if schema is None and (ref.scopes or ref.guarded):
            raise UnknownRefError(f'unknown tool "{ref.name}"')
        picks = Picks(
            self.client if schema else Client(), params.request_state, params.input_responses
        )
        checker = CallChecker(
            self.project.catalog,
            ref,
            ToolSchema(schema),
            self.caller,
            picks,
            self.has_lookup,
            self.host.is_ours,
        )
        try:
            if not isinstance(params.arguments, dict | None):
                raise RequestError("the arguments must be an object")
            call = await checker.check(params.arguments or {})
            self.host.check_guards(ref, call.values)
            return picks.carried_in(await self.host.run_tool(ref, call, picks.for_host))
        except InputRequired as asking:
            return asking.result
        except (RequestError, SourceError) as error:
            if schema is None:  # a host may run a tool that it hides, but no value may be named
                raise UnknownRefError(f'unknown tool "{ref.name}"') from None
            if isinstance(error, SourceError):
                return tool_error(f'"{ref.name}" was not run: {error}. The arguments may be right.')
            self._outcome_of_error = "refused"
            return tool_error(f'"{ref.name}" was not run: {error}')

    async def _resolve(self, ref: Ref, typed: Values) -> Values | None:
        """None if the ref is not offered to this caller."""
        resolved = None
        if ref.exists_for(self.caller) and await self.host.listed([ref]):
            resolved = await self.project.catalog.resolve(ref, typed, self.caller)
        elif not (ref.scopes or ref.guarded) and any(a.strict for a in ref.arguments.values()):
            # A host may serve what it does not list. If it hides the ref, no value may be named.
            try:
                resolved = await self.project.catalog.resolve(ref, typed, self.caller)
            except RequestError:
                raise UnknownRefError(f"{ref.kind} not found") from None
        self.host.check_guards(ref, resolved)
        return resolved


class Method(NamedTuple):
    params: type[BaseModel]
    handler: Callable[[Dispatcher, Any], Awaitable[Json]]


METHODS = {
    "completion/complete": Method(types.CompleteRequestParams, Dispatcher.complete),
    "prompts/get": Method(types.GetPromptRequestParams, Dispatcher.get_prompt),
    "resources/read": Method(types.ReadResourceRequestParams, Dispatcher.read_resource),
    "tools/call": Method(ToolCall, Dispatcher.call_tool),
}
