"""What a filled-in form gives, and whom it asks for that."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

from mcp_typeahead.completion.graph import Ref
from mcp_typeahead.completion.resolved import Typed


class Part(NamedTuple):
    role: str | None  # of a prompt's message
    text: str
    table: list[list[str]] | None = None  # a query's column names, then its rows


class Target(Protocol):
    """The prompt, resource or tool behind a form. The server checks it as it does a request."""

    ref: Ref
    entry: Mapping[str, Any]  # as a host lists it, or empty
    may_destroy: bool  # as a tool says of itself

    def exempt(self, values: Typed) -> set[str]:
        """The arguments that `unless` lets pass unchecked."""

    async def outcome(self, values: Typed) -> list[Part]:
        """Raises `RequestError` or `SourceError`, as the request would."""


def table_of(rows: list[dict[str, Any]]) -> Part:
    count = "1 row" if len(rows) == 1 else f"{len(rows):,} rows"
    cells = [list(map(_cell, row.values())) for row in rows]
    return Part(None, count, [list(rows[0]), *cells] if rows else None)


def _cell(value: object) -> str:
    """Written out here, since a browser would round a long id."""
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
