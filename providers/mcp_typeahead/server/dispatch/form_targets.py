"""What stands behind each form: the guards and the host of the real request.

In a conversation, a form gives the message that it sends. Under `try`, it gives the result.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, assert_never

from pydantic import ValidationError

from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.completion.resolved import Resolved, Typed
from mcp_typeahead.errors import RequestError, SourceError, UnknownRefError
from mcp_typeahead.form.outcomes import Part, Target, table_of
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.hosts.base import Values
from mcp_typeahead.server.hosts.patterns import meet_tools
from mcp_typeahead.server.protocol import INVALID_PARAMS, ProtocolError
from mcp_typeahead.server.tools.call_reader import CallReader
from mcp_typeahead.server.tools.checking import CallChecker, CheckedCall
from mcp_typeahead.server.tools.form_calls import as_call, values_to_send
from mcp_typeahead.server.tools.hints import may_destroy
from mcp_typeahead.server.tools.picks import Picks
from mcp_typeahead.server.tools.schemas import ToolSchema
from mcp_typeahead.server.tools.verdicts import Verdicts
from mcp_typeahead.server.wire import Json, object_at

from .guard import Guard
from .resource_guard import ResourceGuard

_NO_HOST = "Add `host` to the file to see what your server makes of this."


async def form_targets(guard: Guard, *, in_conversation: bool) -> list[Target]:
    project, host = guard.project, guard.host
    with _as_form_errors():
        if project.tool_rules.patterns and not host.is_ours:
            meet_tools(project, await host.entries("tools/list"))
        refs = project.catalog.visible(guard.caller)
        if in_conversation or not host.is_ours:  # without a host, all of the file can be tried
            refs = await host.listed(refs)
        return [await _target(guard, ref, in_conversation) for ref in refs]


async def _target(guard: Guard, ref: Ref, in_conversation: bool) -> Target:
    entry = await guard.host.entry(ref)
    match ref.kind:
        case RefKind.PROMPT:
            return _Prompt(guard, ref, entry, in_conversation)
        case RefKind.RESOURCE:
            return _Resource(guard, ref, entry, in_conversation)
        case RefKind.TOOL:
            if _is_served_by_the_file(guard, ref):
                entry = await guard.host.tool(ref.name) or {}
            schema = ToolSchema(entry.get("inputSchema"))
            entry = {**entry, "arguments": _arguments_with_a_field(ref, schema)}
            return _Tool(
                guard, _with_lists(ref, schema), entry, in_conversation, may_destroy(entry)
            )
        case _:
            assert_never(ref.kind)


@dataclass
class _Guarded:
    guard: Guard
    ref: Ref
    entry: Mapping[str, Any]
    in_conversation: bool
    may_destroy: bool = False

    def exempt(self, values: Typed) -> set[str]:
        return set()

    @property
    def _lacks_host(self) -> bool:
        """The file is for `attach` or `wrap`, and is tried without its server."""
        return self.guard.host.is_ours and not _is_served_by_the_file(self.guard, self.ref)

    async def _resolved(self, values: Typed) -> Resolved:
        guard = self.guard
        guard.refuse_misspelt(self.ref, await guard.host.entry(self.ref))
        resolved = await guard.project.catalog.resolve(self.ref, values, guard.caller)
        guard.host.check_guards(self.ref, resolved)
        return resolved


class _Prompt(_Guarded):
    async def outcome(self, values: Typed) -> list[Part]:
        with _as_form_errors():
            resolved = await self._resolved(values)
            if self._lacks_host:
                arguments = _as_text(resolved.texts)
                return [Part(None, f"The prompt gets {arguments}"), Part(None, _NO_HOST)]
            hosts_own: Values = {
                name: "".join(text)
                for name, text in values.items()
                if text and name not in self.ref.arguments
            }
            return self._parts(
                await self.guard.host.render_prompt(self.ref.name, resolved, hosts_own)
            )

    def _parts(self, result: Json) -> list[Part]:
        from mcp_types import GetPromptResult, TextContent  # slow to import

        name, parts = self.ref.name, []
        try:
            messages = GetPromptResult.model_validate(result).messages
        except ValidationError:
            raise SourceError(f'the host gave no messages for "{name}"') from None
        for message in messages:
            if isinstance(message.content, TextContent):
                parts.append(Part(message.role, message.content.text))
            elif self.in_conversation:
                raise RequestError(f'"{name}" holds more than text, which a form cannot send')
            else:
                parts.append(Part(message.role, f"({message.content.type}, not shown)"))
        return parts


class _Resource(_Guarded):
    async def outcome(self, values: Typed) -> list[Part]:
        resource = self.guard.project.config.resources[self.ref.name]
        with _as_form_errors():
            written = resource.uri_of((await self._resolved(values)).texts)
            uri, match = await ResourceGuard(self.guard).checked_uri(written)
            if self.in_conversation:
                return [Part(None, f"Use the resource {uri}")]
            if self._lacks_host:
                return [Part(None, uri), Part(None, _NO_HOST)]
            try:
                contents = (await self.guard.host.read_resource(uri, match))["contents"]
            except UnknownRefError:
                return [Part(None, uri), Part(None, "not found")]
        if self.guard.host.is_ours and match and match.resource.spec.template is None:
            return [Part(None, uri), table_of(json.loads(contents[0]["text"]))]
        texts = [each.get("text", "(binary, not shown)") for each in contents]
        return [Part(None, text) for text in [uri, *texts]]


class _Tool(_Guarded):
    """Only the file's own tools are run, and only under `try`. They cannot write."""

    def exempt(self, values: Typed) -> set[str]:
        try:
            arguments = as_call(self.ref, self._schema, values)
        except RequestError:  # the outcome says why
            return set()
        call = CallReader(self.ref, self._schema, self._is_ours).read(arguments)
        return {sent.argument.name for sent in call.exempt}

    async def outcome(self, values: Typed) -> list[Part]:
        name = self.ref.name
        with _as_form_errors():
            call = await self._checked(as_call(self.ref, self._schema, values))
            if self.in_conversation:
                arguments = _as_text(await self._arguments_to_send(values, call))
                return [Part(None, f"Call the tool {name} with these arguments: {arguments}")]
        if not self._is_ours:
            arguments = _as_text(call.arguments)
            return [Part(None, f"The tool {name} is not run here. It would get {arguments}")]
        result = await self.guard.host.run_tool(self.ref, call, {})
        if self.guard.project.config.tools[name].spec.template is None:
            return [table_of(result["structuredContent"]["rows"])]
        return [Part(None, result["content"][0]["text"])]

    @cached_property
    def _schema(self) -> ToolSchema:
        return ToolSchema(self.entry.get("inputSchema"))

    @property
    def _is_ours(self) -> bool:
        return _is_served_by_the_file(self.guard, self.ref)

    async def _checked(self, arguments: Json) -> CheckedCall:
        guard = self.guard
        guard.refuse_misspelt(self.ref, await guard.host.entry(self.ref))
        checker = CallChecker(
            guard.project.catalog,
            self.ref,
            self._schema,
            guard.caller,
            Picks(Client(), None, None),  # nobody is asked: the user picks in the form
            has_lookup=False,
            is_ours=self._is_ours,
            may_destroy=self.may_destroy,
            verdicts=Verdicts(),
        )
        call = await checker.check(arguments)
        guard.host.check_guards(self.ref, call.resolved)
        return call

    async def _arguments_to_send(self, values: Typed, chosen: CheckedCall) -> Json:
        """The model's call will not know what was picked, and must still reach the same rows."""
        catalog, caller = self.guard.project.catalog, self.guard.caller
        resolver = catalog.resolver(self.ref, caller, may_destroy=self.may_destroy)
        texts = await values_to_send(resolver, chosen.resolved, values)
        arguments = as_call(self.ref, self._schema, texts)
        reached = (await self._checked(arguments)).resolved
        for name in self.ref.reaching_sources:
            if reached.values_of(name) != chosen.resolved.values_of(name):
                raise RequestError(f'the tool would take "{name}" for another value; pick it again')
        return arguments


def _is_served_by_the_file(guard: Guard, ref: Ref) -> bool:
    definition = guard.project.config.contents.get((ref.kind, ref.name))
    return guard.host.is_ours and definition is not None and definition.has_content


def _with_lists(ref: Ref, schema: ToolSchema) -> Ref:
    """A tool's array is a field with several values."""
    arguments = dict(ref.arguments)
    for name, argument in ref.arguments.items():
        if "array" in schema.argument(name).types:
            arguments[name] = replace(argument, separator=argument.separator or ",")
    return replace(ref, arguments=arguments)


def _arguments_with_a_field(ref: Ref, schema: ToolSchema) -> list[Json]:
    """Listed as a prompt's are. A tool's other arrays and objects are left to the model."""
    properties, listed = object_at(schema.root, "properties"), []
    for name in dict.fromkeys([*ref.arguments, *properties]):
        expected = schema.argument(name)
        if name in ref.arguments or not expected.types & {"array", "object"}:
            about = object_at(properties, name).get("description")
            listed.append({"name": name, "required": expected.is_required, "description": about})
    return listed


def _as_text(arguments: Json) -> str:
    return json.dumps(arguments, ensure_ascii=False)


@contextmanager
def _as_form_errors() -> Iterator[None]:
    try:
        yield
    except ProtocolError as error:
        if error.code == INVALID_PARAMS:
            raise RequestError(error.message) from None
        raise SourceError(error.message) from None
