"""What a line from the client is: a message for the SDK, or something to refuse."""

from typing import Any

import mcp_types as types
from pydantic_core import from_json

from mcp_typeahead.server.wire import Json, json_line

from .malformed import error_for, id_of, parse_error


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
        replies = [error_for(member, problem) for member in sent if _needs_reply(member)]
        raise MalformedError(replies or error_for(None, problem))
    needs_reply = _needs_reply(sent)
    try:
        if not needs_reply and "method" not in sent:  # the answer to a question of ours
            return types.jsonrpc_message_adapter.validate_python(sent, by_name=False)
        kind = types.JSONRPCRequest if needs_reply else types.JSONRPCNotification
        return kind.model_validate(sent, by_name=False)
    except ValueError:
        if needs_reply:
            raise MalformedError(error_for(sent, "Invalid request")) from None
        return None  # a broken notification or response


def _needs_reply(sent: Any) -> bool:
    if not isinstance(sent, dict):
        return True
    if "method" not in sent:
        return "id" in sent and "result" not in sent and "error" not in sent
    if str(sent["method"]).startswith("notifications/"):  # some clients give these a null id
        return id_of(sent) is not None
    return "id" in sent
