"""Finds names in the file that the host lacks, since these guard nothing."""

from collections.abc import Iterator

from mcp_typeahead.completion.errors import nearest, remedy
from mcp_typeahead.completion.graph import Ref, RefKind
from mcp_typeahead.server.tools.schemas import ToolSchema

from .lists import Entries


def mismatches(refs: list[Ref], entries: Entries) -> Iterator[str]:
    for ref in refs:
        if ref.name not in entries:
            meant = nearest(ref.name, entries)
            advice = f'did you mean "{meant}"?' if meant else "check its name in the file"
            yield f'the host does not list the {ref.kind} "{ref.name}"; {advice}'
        elif ref.kind is RefKind.TOOL:
            schema = ToolSchema(entries[ref.name].get("inputSchema"))
            for name in ref.arguments:
                if not schema.argument(name).is_declared:
                    advice = remedy(name, schema.names_beside(name))
                    yield f'the host\'s tool "{ref.name}" has no argument "{name}"; {advice}'
