"""Checks one call of a tool, and lets the host run it."""

from contextlib import suppress
from dataclasses import dataclass

from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.errors import Declined, RequestError, SourceError, UnknownRefError
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.hosts.patterns import meet_tool
from mcp_typeahead.server.protocol import ProtocolError
from mcp_typeahead.server.tools.checking import CallChecker, CheckedCall
from mcp_typeahead.server.tools.hints import may_destroy
from mcp_typeahead.server.tools.picks import InputRequired, Picks
from mcp_typeahead.server.tools.schemas import schema_of
from mcp_typeahead.server.tools.verdicts import Verdicts
from mcp_typeahead.server.wire import Json, object_at, tool_error, with_result_type

from .guard import Guard
from .params import ToolCall


class _EntryChanged(Exception):  # noqa: N818
    """The host no longer lists the tool as it was checked."""


@dataclass
class ToolGuard:
    """Many hosts let no list be kept, and asking for it would double the time of each call.

    So a call that fits the last list and needs nothing from us goes on: the host has the last word.
    Before we change or refuse anything, we get the current list.
    """

    guard: Guard
    call: ToolCall
    has_lookup: bool
    _is_assuming: bool = False

    async def result(self) -> Json:
        await self.guard.refuse_namesake(RefKind.TOOL, self.call.name)
        last_seen = self.guard.host.assume_tools_unchanged()
        self._is_assuming = bool(last_seen)
        if not self._fits(last_seen.get(self.call.name)):
            self._stop_assuming()
        has_failed = True
        try:
            try:
                result = await self._result()
            except _EntryChanged:
                self.guard.record.verdicts = Verdicts()
                result = await self._result()
            has_failed = bool(result.get("isError"))
            return result
        finally:
            if has_failed and self._is_assuming:  # the tool may have changed
                self.guard.host.stop_assuming(also_later=True)

    def _fits(self, entry: Json | None) -> bool:
        declared = object_at(object_at(entry, "inputSchema"), "properties")
        sent = self.call.arguments or {}
        return entry is not None and isinstance(sent, dict) and sent.keys() <= declared.keys()

    def _stop_assuming(self) -> None:
        if self._is_assuming:
            self._is_assuming = False
            self.guard.host.stop_assuming()

    async def _require_current(self, entry: Json | None) -> None:
        if self._is_assuming:
            self._stop_assuming()
            if await self.guard.host.tool(self.call.name) != entry:
                raise _EntryChanged

    async def _checked_by_current(self, ref: Ref, entry: Json | None, picks: Picks) -> CheckedCall:
        try:
            call = await self._checked(ref, entry, picks)
        except (RequestError, SourceError, InputRequired):
            await self._require_current(entry)
            raise
        if repr(call.arguments) != repr(self.call.arguments or {}):
            await self._require_current(entry)
        return call

    async def _result(self) -> Json:
        guard, name = self.guard, self.call.name
        ref = await self._ref()
        if ref and (ref.per_caller or ref.scopes) and self._is_assuming:
            self._stop_assuming()  # who may call it is never decided by an old list
            ref = await self._ref()
        if ref and guard.is_watching and ref.exists_for(guard.caller):
            with suppress(RequestError, SourceError, ProtocolError):
                await self._checked(ref, await guard.host.tool(name), Picks(Client(), None, None))
        if ref is None or guard.only_watches(ref):
            guard.record.has_reached_host = True
            return await guard.host.call_other_tool(name)
        return with_result_type(await self._enforce(guard.enforced(ref)), guard.client.is_modern)

    async def _ref(self) -> Ref | None:
        project, name = self.guard.project, self.call.name
        named = project.catalog.refs.get((RefKind.TOOL, name))
        if self.guard.host.is_ours or not project.tool_rules.patterns_for(name):
            return named
        with suppress(ProtocolError):  # a check that needs the list meets that failure again
            if entry := await self.guard.host.tool(name):
                return meet_tool(project, entry)
        # A host may run a tool that it does not list, and that could have any of the arguments.
        if named and not named.by_pattern:
            return named
        unlisted = project.tool_rules.fitted(name)
        return unlisted.ref if unlisted else None

    async def _checked(self, ref: Ref, entry: Json | None, picks: Picks) -> CheckedCall:
        guard = self.guard
        guard.begin(ref)
        guard.refuse_misspelt(ref, entry)
        if not isinstance(self.call.arguments, dict | None):
            raise RequestError("the arguments must be an object")
        checker = CallChecker(
            guard.project.catalog,
            ref,
            schema_of(entry),
            guard.caller,
            picks,
            self.has_lookup,
            guard.host.is_ours,
            may_destroy(entry),
            guard.record.verdicts,
        )
        return await checker.check(self.call.arguments or {})

    def _check_guards(self, ref: Ref, call: CheckedCall) -> None:
        try:
            self.guard.host.check_guards(ref, call.resolved)
        except RequestError:
            for name in sorted(ref.per_caller.difference(call.resolved.meanings)):
                self.guard.record.verdicts.blame(ref.arguments[name])
            raise

    async def _enforce(self, ref: Ref) -> Json:
        host, client, record = self.guard.host, self.guard.client, self.guard.record
        entry = await host.tool(ref.name) if ref.exists_for(self.guard.caller) else None
        if entry is None and (ref.scopes or ref.per_caller or host.is_ours):
            raise UnknownRefError(f'unknown tool "{ref.name}"')
        picks = Picks(
            client if entry else Client(), self.call.request_state, self.call.input_responses
        )
        try:
            call = await self._checked_by_current(ref, entry, picks)
            self._check_guards(ref, call)
            record.has_reached_host = True
            result = await host.run_tool(ref, call, picks.for_host)
            return picks.carried_in(call.noted_in(result))
        except InputRequired as asking:
            record.ref = None  # the call comes again with the answer
            return asking.result
        except (RequestError, SourceError) as error:
            if entry is None:  # the host hides this tool, and our error could reveal values
                raise UnknownRefError(f'unknown tool "{ref.name}"') from None
            record.has_refused = isinstance(error, RequestError)
            text = f'"{ref.name}" was not run: {error}{_whose_fault(ref, error)}'
            runs_tasks = object_at(entry, "execution").get("taskSupport") not in (None, "forbidden")
            if runs_tasks and self.call.task is not None and not client.is_modern:
                raise RequestError(text) from None  # the client accepts only a task as a result
            return tool_error(text)


def _whose_fault(ref: Ref, error: Exception) -> str:
    if isinstance(error, RequestError):
        return ""
    parents = {name for each in ref.arguments.values() for name in each.parent_arguments.values()}
    if parents and isinstance(error.__cause__, Declined):
        return (
            f". It answered with an error, so a parent may be wrong: {', '.join(sorted(parents))}."
        )
    return ". The arguments may be right."
