"""The reply to a line that we do not take."""

from contextlib import suppress
from typing import Any

from mcp_typeahead.server.protocol import INVALID_REQUEST, PARSE_ERROR
from mcp_typeahead.server.wire import Json


def id_of(sent: Any) -> Any:
    found = sent.get("id") if isinstance(sent, dict) else None
    return found if type(found) in (str, int) else None


def parse_error(line: bytes, problem: str) -> Json:
    """The reply to a line that we do not take. Without its id, the client would go on waiting."""
    return error_for({"id": _id_in(line)}, problem, PARSE_ERROR)


def _id_in(line: bytes) -> object:
    """A streaming parser takes any nesting, and finds an id that comes before a mistake."""
    import ijson

    depth, is_id = 0, False
    with suppress(ijson.JSONError, ValueError):
        # Without `use_float`, an integer of thousands of digits breaks ijson's C code.
        for event, value in ijson.basic_parse(line, buf_size=len(line), use_float=True):
            if is_id:
                return value
            depth += event.startswith("start_") - event.startswith("end_")
            is_id = (depth, event, value) == (1, "map_key", "id")
    return None


def error_for(sent: Any, message: str, code: int = INVALID_REQUEST) -> Json:
    return {"jsonrpc": "2.0", "id": id_of(sent), "error": {"code": code, "message": message}}
