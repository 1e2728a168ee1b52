"""Decides which URI a host may be asked for. Hosts match a URI to a template in different ways."""

from dataclasses import dataclass

from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.errors import UnknownRefError
from mcp_typeahead.server.hosts.base import UriMatch
from mcp_typeahead.server.hosts.mismatches import namesake_refusal, namesakes
from mcp_typeahead.server.hosts.uris import fits, has_dot_segment, resembles, shares_scheme

from .guard import Guard


@dataclass
class ResourceGuard:
    guard: Guard

    async def checked_uri(self, uri: str) -> tuple[str, UriMatch | None]:
        """What the host may be asked for. Raises `RequestError`."""
        match = None
        for resource, typed in self.guard.project.resources_matching(uri):
            await self.guard.watch(resource.ref, typed)
            resolved = await self.guard.resolve(resource.ref, typed)
            if resolved is not None:
                match = UriMatch(resource, typed, resolved)
                break
        if self.guard.host.is_ours or (match and not match.resource.ref.arguments):
            return uri, match
        if match:
            uri = match.spelled(uri)
        resources = (each.ref for each in self.guard.project.config.resources.values())
        checking = [ref for ref in resources if self.guard.enforced(ref).can_refuse]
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
        for resource, typed in self.guard.project.resources_matching(uri):
            if resource.ref is ref:
                resolved = await self.guard.resolve(ref, typed)
                if resolved is None or typed | resolved.texts == typed:
                    return
        if not ref.exists_for(self.guard.caller):
            raise UnknownRefError("resource not found")
        advice = f'send a URI that fits "{ref.name}" exactly, and no other template'
        raise UnknownRefError(f"resource not found; {advice}")

    async def _check_unnamed(self, uri: str, checking: list[Ref]) -> None:
        """A URI that the file does not name must be clearly meant for something else."""
        templates = await self.guard.host.entries("resources/templates/list")
        is_near = any(shares_scheme(uri, ref.name) for ref in checking)
        has_fixed = is_near or any(not ref.arguments for ref in checking)
        fixed = await self.guard.host.entries("resources/list") if has_fixed else {}
        listed = templates.keys() | fixed.keys()
        if any(ref.name not in listed for ref in checking):
            for name in listed:
                near = namesakes(self.guard.project, RefKind.RESOURCE, name)
                missing = [ref for ref in near if ref.name not in listed]
                if missing and resembles(uri, name):
                    raise namesake_refusal(self.guard.project, missing[0], name, self.guard.caller)
        is_named = any(
            self.guard.project.resources_matching(uri)
        )  # checked, though the host hides it
        if is_near and not (is_named or uri in fixed or any(fits(uri, t) for t in templates)):
            raise UnknownRefError("resource not found")
