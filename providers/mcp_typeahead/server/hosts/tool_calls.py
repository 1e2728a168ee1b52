"""Calls one of the host's tools for a source, with arguments of the types that it wants."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from mcp_typeahead.config.document import Bare, as_json_data
from mcp_typeahead.errors import Declined, LoginNeeded, RequestError, SourceFailure
from mcp_typeahead.server.protocol import INVALID_PARAMS, ProtocolError
from mcp_typeahead.server.tools.arguments import as_json
from mcp_typeahead.server.tools.schemas import ToolSchema
from mcp_typeahead.server.wire import Json

Ask = Callable[[str, Json], Awaitable[Json]]  # sends a request of our own to the host
NEEDS_LOGIN = {"typeahead": "login"}  # the `data` of an error that says how to log in
_FITTING_TYPES = {bool: {"boolean"}, int: {"integer", "number"}}


async def call_for_source(
    name: str, arguments: Json, find: Callable[[str], Awaitable[Json | None]], ask: Ask
) -> Json:
    """`find` gives a tool's entry in the host's list. Raises `SourceFailure`."""
    try:
        entry = await find(name)
    except Exception as error:  # under `attach`, the host's code may raise anything
        _raise_if_login_is_needed(error)
        raise SourceFailure("the host did not list its tools", detail=str(error)[:200]) from error
    if entry is None:
        raise SourceFailure(f'the host does not list the tool "{name}" for this caller')
    schema = ToolSchema(entry.get("inputSchema"))
    typed = _typed(arguments, [schema.root], schema, name)
    try:
        result = await ask("tools/call", {"name": name, "arguments": typed})
    except Exception as error:
        _raise_if_login_is_needed(error)
        is_declined = isinstance(error, ProtocolError) and error.code == INVALID_PARAMS
        kind = Declined if is_declined else SourceFailure
        raise kind(f'the call of the tool "{name}" failed', detail=str(error)[:200]) from error
    if result.get("resultType") not in (None, "complete"):
        raise SourceFailure(f'the tool "{name}" asks for input or defers its result')
    return result


def _raise_if_login_is_needed(error: Exception) -> None:
    if isinstance(error, ProtocolError) and error.data == NEEDS_LOGIN:
        raise LoginNeeded(error.message) from error


def _typed(data: Any, wanted: list[Json], schema: ToolSchema, name: str) -> Any:
    if isinstance(data, dict):
        return {k: _typed(v, schema.of_member(wanted, k), schema, k) for k, v in data.items()}
    if isinstance(data, list):
        return [_typed(item, schema.of_items(wanted), schema, name) for item in data]
    if data is None:
        return None
    types = schema.types_of(wanted)
    if types - {"null"} == {"array"}:
        return [_scalar(data, schema.types_of(schema.of_items(wanted)), name)]
    return _scalar(data, types, name)


def _scalar(data: Any, types: frozenset[str], name: str) -> Any:
    """Where several types would do, text stays text and a number stays a number."""
    text = data if isinstance(data, str) else Bare(json.dumps(data))  # as a page's number is
    if isinstance(text, Bare):
        bare = as_json_data(text)
        if not types or types & _FITTING_TYPES.get(type(bare), {"number"}):
            return bare
    try:
        return as_json(str(text), types, name, sent=text)
    except RequestError as error:
        raise Declined(f'the tool cannot take the value of "{name}"', detail=str(error)) from None
