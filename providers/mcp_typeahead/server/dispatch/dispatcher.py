"""Answers complete, get, read and call, in the same way for `serve`, `attach` and `wrap`."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple, assert_never

import mcp_types as types
from mcp import MCPError
from pydantic import BaseModel, Field, ValidationError

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.errors import Declined, RequestError, SourceError, UnknownRefError
from mcp_typeahead.project.project import Project
from mcp_typeahead.search.answer import NOTHING
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.hosts.base import Host, UriMatch, Values
from mcp_typeahead.server.hosts.lists import list_method
from mcp_typeahead.server.hosts.mismatches import misspelt_arguments, namesake_refusal, namesakes
from mcp_typeahead.server.hosts.uris import fits, has_dot_segment, resembles, shares_scheme
from mcp_typeahead.server.tools.checking import CallChecker
from mcp_typeahead.server.tools.form_tool import (
    FORM,
    FORM_PAGE,
    FORM_URI,
    call_form,
    call_from_page,
    page_resource,
)
from mcp_typeahead.server.tools.hints import may_destroy
from mcp_typeahead.server.tools.lookup import LOOKUP, call_lookup
from mcp_typeahead.server.tools.picks import InputRequired, Picks
from mcp_typeahead.server.tools.schemas import ToolSchema
from mcp_typeahead.server.wire import (
    Json,
    completion_result,
    object_at,
    tool_error,
    with_result_type,
)

from .form_messages import conversation_forms

_LEGACY_RESOURCE_NOT_FOUND = -32002


class ToolCall(BaseModel):
    name: str
    arguments: Any = None  # bad ones are reported in a result, which a model can read
    task: Any = None
    request_state: Any = Field(default=None, alias="requestState")
    input_responses: Any = Field(default=None, alias="inputResponses")


@dataclass
class Dispatcher:
    """Handles one request."""

    project: Project
    host: Host
    caller: Caller
    client: Client
    added_tools: Collection[str] = ()  # the names of those that the `server` keys ask for
    has_refused: bool = False  # for the access log: we refused the call, and the tool never ran

    async def complete(self, params: types.CompleteRequestParams) -> Json:
        match params.ref.type:
            case "ref/prompt":
                kind, name = RefKind.PROMPT, params.ref.name
            case "ref/resource":
                kind, name = RefKind.RESOURCE, params.ref.uri
            case _:
                assert_never(params.ref)
        catalog, asked = self.project.catalog, params.argument
        from_host = await self.host.complete(catalog.refs.get((kind, name)), asked.name)
        if from_host is not None:
            return from_host
        answer = NOTHING
        unknown_ref = self.project.config.server.unknown_ref
        if ref := catalog.find_to_complete(name, self.caller, unknown_ref, kind):
            typed = (params.context and params.context.arguments) or {}
            answer = await catalog.complete(ref, asked.name, asked.value, typed, self.caller)
        result = completion_result(answer, inline=self.client.wants_inline_values)
        return with_result_type(result, self.client.is_modern)

    async def get_prompt(self, params: types.GetPromptRequestParams) -> Json:
        ref = self.project.catalog.refs.get((RefKind.PROMPT, params.name))
        if ref is None:
            await self._refuse_namesake(RefKind.PROMPT, params.name)
        elif ref.exists_for(self.caller):
            self._refuse_misspelt(ref, await self.host.entry(ref))
        resolved = await self._resolve(ref, params.arguments or {}) if ref else None
        return await self.host.render_prompt(params.name, resolved, {})

    async def read_resource(self, params: types.ReadResourceRequestParams) -> Json:
        uri = params.uri
        if uri == FORM_URI and FORM in self.added_tools:
            return page_resource(self.client)
        try:
            checked_uri, match = await self.checked_uri(uri)
            return await self.host.read_resource(checked_uri, match)
        except UnknownRefError as error:
            code = types.INVALID_PARAMS if self.client.is_modern else _LEGACY_RESOURCE_NOT_FOUND
            raise MCPError(code, str(error), {"uri": uri}) from None

    async def checked_uri(self, uri: str) -> tuple[str, UriMatch | None]:
        """What the host may be asked for. Raises `RequestError`."""
        match = None
        for resource, typed in self.project.resources_matching(uri):
            resolved = await self._resolve(resource.ref, typed)
            if resolved is not None:
                match = UriMatch(resource, typed, resolved)
                break
        if self.host.is_ours or (match and not match.resource.ref.arguments):
            return uri, match
        if match:
            uri = match.spelled(uri)
        resources = (each.ref for each in self.project.config.resources.values())
        checking = [ref for ref in resources if ref.can_refuse]
        if has_dot_segment(uri) and any(shares_scheme(uri, ref.name) for ref in checking):
            raise UnknownRefError("resource not found; send a URI without . or .. in its path")
        for ref in checking:
            if not (match and match.resource.ref is ref) and resembles(uri, ref.name):
                await self._check_as(ref, uri)
        if checking and match is None:
            await self._check_unnamed(uri, checking)
        return uri, match

    async def _check_as(self, ref: Ref, uri: str) -> None:
        """The host may choose this template too, so the URI must pass its checks as it stands."""
        for resource, typed in self.project.resources_matching(uri):
            if resource.ref is ref:
                resolved = await self._resolve(ref, typed)
                if resolved is None or typed | resolved.texts == typed:
                    return
        if not ref.exists_for(self.caller):
            raise UnknownRefError("resource not found")
        advice = f'send a URI that fits "{ref.name}" exactly, and no other template'
        raise UnknownRefError(f"resource not found; {advice}")

    async def _check_unnamed(self, uri: str, checking: list[Ref]) -> None:
        """A URI that the file does not name must be clearly meant for something else."""
        templates = await self.host.entries("resources/templates/list")
        is_near = any(shares_scheme(uri, ref.name) for ref in checking)
        has_fixed = is_near or any(not ref.arguments for ref in checking)
        fixed = await self.host.entries("resources/list") if has_fixed else {}
        listed = templates.keys() | fixed.keys()
        if any(ref.name not in listed for ref in checking):
            for name in listed:
                near = namesakes(self.project, RefKind.RESOURCE, name)
                missing = [ref for ref in near if ref.name not in listed]
                if missing and resembles(uri, name):
                    raise namesake_refusal(self.project, missing[0], name, self.caller)
        is_named = any(self.project.resources_matching(uri))  # checked, though the host hides it
        if is_near and not (is_named or uri in fixed or any(fits(uri, t) for t in templates)):
            raise UnknownRefError("resource not found")

    async def _refuse_namesake(self, kind: RefKind, name: str) -> None:
        """Refuses a name that the file may have misspelt, since its checks would be skipped."""
        near = namesakes(self.project, kind, name)
        listed = await self.host.listed(near)
        if missing := [ref for ref in near if ref not in listed]:
            if name not in await self.host.entries(list_method(missing[0])):
                raise UnknownRefError(f"{kind} not found")
            raise namesake_refusal(self.project, missing[0], name, self.caller)

    def _refuse_misspelt(self, ref: Ref, entry: Json | None) -> None:
        if entry and not self.host.is_ours:
            for problem in misspelt_arguments(self.project, ref, entry):
                raise RequestError(str(problem))

    async def call_tool(self, params: ToolCall) -> Json:
        catalog, name = self.project.catalog, params.name
        if ref := catalog.refs.get((RefKind.TOOL, name)):
            result = await self._call_checked(ref, params)
        elif name in self.added_tools and not await self.host.tool(name):
            result = await self._call_added(name, params.arguments)
        else:
            await self._refuse_namesake(RefKind.TOOL, name)
            return await self.host.call_other_tool(name)
        return with_result_type(result, self.client.is_modern)

    async def _call_added(self, name: str, sent: Any) -> Json:
        if name == LOOKUP:
            refs = await self.host.listed(self.project.catalog.visible(self.caller))
            return await call_lookup(self.project, refs, sent, self.caller)
        service = await conversation_forms(self.project, self.host, self.caller)
        if name == FORM_PAGE:
            return await call_from_page(service, sent)
        return await call_form(service, sent, self.client)

    async def _call_checked(self, ref: Ref, params: ToolCall) -> Json:
        entry = await self.host.tool(ref.name) if ref.exists_for(self.caller) else None
        if entry is None and (ref.scopes or ref.per_caller or self.host.is_ours):
            raise UnknownRefError(f'unknown tool "{ref.name}"')
        picks = Picks(
            self.client if entry else Client(), params.request_state, params.input_responses
        )
        checker = CallChecker(
            self.project.catalog,
            ref,
            ToolSchema(object_at(entry, "inputSchema")),
            self.caller,
            picks,
            LOOKUP in self.added_tools,
            self.host.is_ours,
            may_destroy(entry),
        )
        try:
            self._refuse_misspelt(ref, entry)
            if not isinstance(params.arguments, dict | None):
                raise RequestError("the arguments must be an object")
            call = await checker.check(params.arguments or {})
            self.host.check_guards(ref, call.resolved)
            result = await self.host.run_tool(ref, call, picks.for_host)
            return picks.carried_in(call.noted_in(result))
        except InputRequired as asking:
            return asking.result
        except (RequestError, SourceError) as error:
            if entry is None:  # the host hides this tool, and our error could reveal values
                raise UnknownRefError(f'unknown tool "{ref.name}"') from None
            self.has_refused = isinstance(error, RequestError)
            text = f'"{ref.name}" was not run: {error}{_whose_fault(ref, error)}'
            runs_tasks = object_at(entry, "execution").get("taskSupport") not in (None, "forbidden")
            if runs_tasks and params.task is not None and not self.client.is_modern:
                raise RequestError(text) from None  # the client accepts only a task as a result
            return tool_error(text)

    async def _resolve(self, ref: Ref, typed: Values) -> Resolved | None:
        """None if the ref is not offered to this caller."""
        resolved = None
        if ref.exists_for(self.caller) and await self.host.listed([ref]):
            resolved = await self.project.catalog.resolve(ref, typed, self.caller)
        elif not (ref.scopes or ref.per_caller) and any(a.strict for a in ref.arguments.values()):
            # A host may serve what it does not list, so check the values all the same.
            # Say only "not found", since our usual refusal could reveal values.
            try:
                resolved = await self.project.catalog.resolve(ref, typed, self.caller)
            except RequestError:
                raise UnknownRefError(f"{ref.kind} not found") from None
        self.host.check_guards(ref, resolved)
        return resolved


def _whose_fault(ref: Ref, error: Exception) -> str:
    if isinstance(error, RequestError):
        return ""
    parents = {name for each in ref.arguments.values() for name in each.parent_arguments.values()}
    if parents and isinstance(error.__cause__, Declined):
        return (
            f". It answered with an error, so a parent may be wrong: {', '.join(sorted(parents))}."
        )
    return ". The arguments may be right."


class Method(NamedTuple):
    params: type[BaseModel]
    handler: Callable[[Dispatcher, Any], Awaitable[Json]]

    def parse(self, params: Json) -> BaseModel | None:
        try:
            return self.params.model_validate(params, by_name=False)
        except ValidationError:
            return None


SUBSCRIBING = {"resources/subscribe", "resources/unsubscribe"}  # only another server has these
METHODS = {
    **dict.fromkeys(SUBSCRIBING, Method(types.ReadResourceRequestParams, Dispatcher.read_resource)),
    "completion/complete": Method(types.CompleteRequestParams, Dispatcher.complete),
    "prompts/get": Method(types.GetPromptRequestParams, Dispatcher.get_prompt),
    "resources/read": Method(types.ReadResourceRequestParams, Dispatcher.read_resource),
    "tools/call": Method(ToolCall, Dispatcher.call_tool),
}
