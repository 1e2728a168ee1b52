"""What a filled-in form gives."""

import json
from typing import Any, NamedTuple, assert_never

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.graph import RefKind
from mcp_typeahead.completion.resolved import Resolved
from mcp_typeahead.project.project import Project


class Part(NamedTuple):
    role: str | None  # of a prompt's message
    text: str
    table: list[list[str]] | None = None  # a query's column names, then its rows


async def own_outcome(
    project: Project, caller: Caller, resolved: Resolved, hosts_own: dict[str, str]
) -> list[Part]:
    """From the file's templates and queries. A file for `wrap` has none, and gives the values."""
    ref = resolved.ref
    match ref.kind:
        case RefKind.PROMPT:
            if said := await project.reader_of(ref).prompt_messages(resolved, caller):
                return [Part(*message) for message in said]
        case RefKind.RESOURCE:
            resource = project.config.resources[ref.name]
            uri = Part(None, resource.uri_of(resolved.texts))
            if not resource.has_content:
                return [uri]
            text = await project.reader_of(ref).resource_text(resolved, caller)
            if text and resource.spec.template is None:
                return [uri, _table(json.loads(text))]
            return [uri, Part(None, text or "not found")]
        case RefKind.TOOL:
            if (tool := project.config.tools.get(ref.name)) and tool.has_content:
                text, content = await project.reader_of(ref).tool_result(resolved, caller)
                return [_table(content["rows"]) if tool.spec.template is None else Part(None, text)]
        case _:
            assert_never(ref.kind)
    return [Part(None, f"{name} = {text}") for name, text in resolved.texts.items()]


def _table(rows: list[dict[str, Any]]) -> Part:
    count = "1 row" if len(rows) == 1 else f"{len(rows):,} rows"
    cells = [list(map(_cell, row.values())) for row in rows]
    return Part(None, count, [list(rows[0]), *cells] if rows else None)


def _cell(value: object) -> str:
    """Written out here, since a browser would round a long id."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
