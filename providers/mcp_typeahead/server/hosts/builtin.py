"""The host under `serve`: prompts, resources and tools come from the file's templates and queries."""

from collections.abc import Hashable
from dataclasses import dataclass

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.errors import UnknownRefError
from mcp_typeahead.project.project import Project
from mcp_typeahead.server.tools.checking import CheckedCall
from mcp_typeahead.server.tools.listing import own_entry
from mcp_typeahead.server.wire import Json

from .base import UriMatch, Values
from .lists import LISTINGS, Entries, refs_in

_LABELS = {"title", "description"}


@dataclass
class BuiltinHost:
    project: Project
    caller: Caller
    identity: Hashable = None
    is_ours = True

    def page(self, method: str) -> Json:
        """All of one list. As for any host, the front end hides what needs a scope."""
        refs = filter(self._serves, refs_in(self.project, method))
        return {LISTINGS[method].entries: list(map(self._described, refs))}

    def _serves(self, ref: Ref) -> bool:
        return ref.kind is not RefKind.TOOL or ref.name not in self.project.config.package_guards

    def _described(self, ref: Ref) -> Json:
        config = self.project.config
        if ref.kind is RefKind.TOOL:
            return own_entry(config.tools[ref.name])
        if ref.kind is RefKind.PROMPT:
            spec = config.prompts[ref.name].spec
            arguments = [
                {"name": name, "description": argument.description, "required": argument.required}
                for name, argument in spec.arguments.items()
            ]
            return {"name": ref.name, "arguments": arguments} | spec.model_dump(include=_LABELS)
        resource = config.resources[ref.name]
        address = {"uriTemplate" if ref.arguments else "uri": ref.name}
        labels = resource.spec.model_dump(include=_LABELS)
        return address | {"name": resource.name, "mimeType": resource.mime_type} | labels

    async def note_last_page(self, page: Json) -> None:
        """We keep no copy of our own lists."""

    async def entries(self, method: str) -> Entries:
        return LISTINGS[method].entries_in(self.page(method))

    async def listed(self, refs: list[Ref]) -> list[Ref]:
        return list(filter(self._serves, refs))

    async def entry(self, ref: Ref) -> Json:
        return {}

    async def tool(self, name: str) -> Json | None:
        tool = self.project.config.tools.get(name)
        return own_entry(tool) if tool and self._serves(tool.ref) else None

    def assume_tools_unchanged(self) -> Entries:
        return {}

    def stop_assuming(self, *, also_later: bool = False) -> None:
        """Our own list is always at hand."""

    def check_guards(self, ref: Ref, resolved: Resolved | None) -> None:
        """The project checks them as it reads the rows, since the form reads them too."""

    async def complete(self, ref: Ref | None, argument: str) -> None:
        return None

    async def render_prompt(self, name: str, resolved: Resolved | None, hosts_own: Values) -> Json:
        self.project.catalog.find(name, self.caller, RefKind.PROMPT)  # raises if it is hidden
        assert resolved
        prompt = self.project.config.prompts[name]
        said = await self.project.reader_of(prompt.ref).prompt_messages(resolved, self.caller)
        messages = [
            {"role": role, "content": {"type": "text", "text": text}} for role, text in said
        ]
        return {"messages": messages} | prompt.spec.model_dump(
            include={"description"}, exclude_none=True
        )

    async def read_resource(self, uri: str, match: UriMatch | None) -> Json:
        if match:
            text = await self.project.reader_of(match.resolved.ref).resource_text(
                match.resolved, self.caller
            )
            if text is not None:
                content = {"uri": uri, "text": text, "mimeType": match.resource.mime_type}
                return {"contents": [content]}
        raise UnknownRefError("resource not found")

    async def run_tool(self, ref: Ref, call: CheckedCall, resuming: Json) -> Json:
        text, structured = await self.project.reader_of(ref).tool_result(call.resolved, self.caller)
        return {"content": [{"type": "text", "text": text}], "structuredContent": structured}

    async def call_other_tool(self, name: str) -> Json:
        raise UnknownRefError(f'unknown tool "{name[:128]}"')
