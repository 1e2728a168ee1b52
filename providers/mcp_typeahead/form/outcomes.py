"""What a filled-in form gives."""

from typing import NamedTuple, assert_never

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.project.project import Project


class Part(NamedTuple):
    role: str | None  # of a prompt's message
    text: str


async def own_outcome(
    project: Project, caller: Caller, resolved: Resolved, hosts_own: dict[str, str]
) -> list[Part]:
    """From the file's templates and queries. A file for `wrap` has none, and gives the values."""
    ref, values, texts = resolved.ref, resolved.texts, list[str]()
    match ref.kind:
        case RefKind.PROMPT:
            if said := await project.reader_of(ref).prompt_messages(resolved, caller):
                return [Part(*message) for message in said]
        case RefKind.RESOURCE:
            resource = project.config.resources[ref.name]
            texts.append(resource.uri.expand(values))
            if resource.has_content:
                texts.append(
                    await project.reader_of(ref).resource_text(resolved, caller) or "not found"
                )
        case RefKind.TOOL:
            if project.config.tools[ref.name].has_content:
                texts.append((await project.reader_of(ref).tool_result(resolved, caller))[0])
        case _:
            assert_never(ref.kind)
    return [Part(None, text) for text in texts or (f"{n} = {v}" for n, v in values.items())]
