"""What the checks of tools, prompts and resources share, for one request."""

from contextlib import suppress
from dataclasses import dataclass, field

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.completion.refusal import Refusal
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.errors import RequestError, SourceError, UnknownRefError
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.hosts.base import Host, Values
from mcp_typeahead.server.hosts.lists import list_method
from mcp_typeahead.server.hosts.mismatches import misspelt_arguments, namesake_refusal, namesakes
from mcp_typeahead.server.protocol import ProtocolError
from mcp_typeahead.server.wire import Json

from .call_record import CallRecord


@dataclass
class Guard:
    project: Project
    host: Host
    caller: Caller
    client: Client
    record: CallRecord = field(default_factory=CallRecord)

    @property
    def is_watching(self) -> bool:
        return self.project.config.server.watch and not self.host.is_ours

    def enforced(self, ref: Ref) -> Ref:
        return ref.enforced if self.is_watching else ref

    def only_watches(self, ref: Ref) -> bool:
        """Whether the request goes to the host just as it came."""
        return self.is_watching and not ref.per_caller and ref.exists_for(self.caller)

    def begin(self, ref: Ref) -> None:
        """A second check, of what `watch` enforces, replaces the verdicts of the first."""
        self.record.ref, self.record.is_watched = self.record.ref or ref, self.is_watching
        self.record.verdicts.forget(ref.reaching_sources)

    async def watch(self, ref: Ref, typed: Values) -> None:
        """Under `watch`, notes what would become of the texts."""
        if self.is_watching and ref.exists_for(self.caller):
            with suppress(RequestError, SourceError, ProtocolError):
                await self._resolved(ref, typed)

    async def resolve(self, ref: Ref, typed: Values) -> Resolved | None:
        """As far as it is enforced. None if the ref is not offered to this caller."""
        ref, resolved = self.enforced(ref), None
        if self.is_watching and not ref.can_refuse:
            return Resolved(ref, {})
        if ref.exists_for(self.caller) and await self.host.listed([ref]):
            resolved = await self._resolved(ref, typed)
        elif not (ref.scopes or ref.per_caller) and any(a.strict for a in ref.arguments.values()):
            # A host may serve what it does not list, so check the values all the same.
            # Say only "not found", since our usual refusal could reveal values.
            try:
                resolved = await self._resolved(ref, typed)
            except RequestError:
                raise UnknownRefError(f"{ref.kind} not found") from None
        self.host.check_guards(ref, resolved)
        return resolved

    async def _resolved(self, ref: Ref, typed: Values) -> Resolved:
        self.begin(ref)
        try:
            resolved = await self.project.catalog.resolve(ref, typed, self.caller)
        except Refusal as refusal:
            self.record.verdicts.add_refusal(refusal, ref.arguments)
            raise
        except SourceError as error:
            self.record.verdicts.add_failure(ref, typed, error)
            raise
        self.record.verdicts.add_resolved(resolved)
        return resolved

    async def refuse_namesake(self, kind: RefKind, name: str) -> None:
        """Refuses a name that the file may have misspelt, since its checks would be skipped."""
        near = namesakes(self.project, kind, name)
        listed = await self.host.listed(near)
        if missing := [ref for ref in near if ref not in listed]:
            if name not in await self.host.entries(list_method(missing[0])):
                raise UnknownRefError(f"{kind} not found")
            raise namesake_refusal(self.project, missing[0], name, self.caller)

    def refuse_misspelt(self, ref: Ref, entry: Json | None) -> None:
        if entry and not self.host.is_ours:
            for problem in misspelt_arguments(self.project, ref, entry):
                raise RequestError(str(problem))
