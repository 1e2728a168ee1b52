"""What a line from the client is: a message for the SDK, or something to refuse."""

from contextlib import suppress
from typing import Any

import ijson
import mcp_types as types
from pydantic_core import from_json

from mcp_typeahead.server.wire import Json, json_line


class MalformedError(Exception):
    def __init__(self, reply: Json | list[Json]) -> None:
        self.reply = json_line(reply)


def parse_message(line: bytes) -> types.JSONRPCMessage | None:
    """None for a line to ignore, such as a blank one. Raises `MalformedError`."""
    if not (text := line.decode(errors="replace").strip()):
        return None
    try:
        sent = from_json(text)
    except ValueError:
        raise MalformedError(parse_error(line, "Parse error")) from None
    if isinstance(sent, list):
        problem = "batches are not supported; send one message a line"
        replies = [_error(member, problem) for member in sent if _needs_reply(member)]
        raise MalformedError(replies or _error(None, problem))
    needs_reply = _needs_reply(sent)
    try:
        if not needs_reply and "method" not in sent:  # the answer to a question of ours
            return types.jsonrpc_message_adapter.validate_python(sent, by_name=False)
        kind = types.JSONRPCRequest if needs_reply else types.JSONRPCNotification
        return kind.model_validate(sent, by_name=False)
    except ValueError:
        if needs_reply:
            raise MalformedError(_error(sent, "Invalid request")) from None
        return None  # a broken notification or response


def _needs_reply(sent: Any) -> bool:
    if not isinstance(sent, dict):
        return True
    if "method" not in sent:
        return "id" in sent and "result" not in sent and "error" not in sent
    if str(sent["method"]).startswith("notifications/"):  # some clients give these a null id
        return _id_of(sent) is not None
    return "id" in sent


def _id_of(sent: Any) -> Any:
    found = sent.get("id") if isinstance(sent, dict) else None
    return found if type(found) in (str, int) else None


def parse_error(line: bytes, problem: str) -> Json:
    """The reply to a line that we do not take. Without its id, the client would go on waiting."""
    return _error({"id": _id_in(line)}, problem, types.PARSE_ERROR)


def _id_in(line: bytes) -> object:
    """A streaming parser takes any nesting, and finds an id that comes before a mistake."""
    depth, is_id = 0, False
    with suppress(ijson.JSONError, ValueError):
        # Without `use_float`, an integer of thousands of digits breaks ijson's C code.
        for event, value in ijson.basic_parse(line, buf_size=len(line), use_float=True):
            if is_id:
                return value
            depth += event.startswith("start_") - event.startswith("end_")
            is_id = (depth, event, value) == (1, "map_key", "id")
    return None


def _error(sent: Any, message: str, code: int = types.INVALID_REQUEST) -> Json:
    return {"jsonrpc": "2.0", "id": _id_of(sent), "error": {"code": code, "message": message}}
