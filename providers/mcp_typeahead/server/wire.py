"""The JSON on the wire. Imports nothing of the SDK, so that `complete --json` starts fast."""

import json
from typing import Any

from pydantic import ValidationError

from mcp_typeahead.search.answer import Answer, Item, is_rich

RICH_VALUES = "typeahead/rich-values"
APPS = "io.modelcontextprotocol/ui"
APP_MIME_TYPE = "text/html;profile=mcp-app"
FORM_METHOD = "typeahead/form"  # the requests of the page of `try --web`
RATE_LIMITED = -31029
_FIRST_MODERN_REVISION = "2026-07-28"
Json = dict[str, Any]

READ_ONLY: Json = {"readOnlyHint": True, "idempotentHint": True, "openWorldHint": False}


def is_modern(protocol_version: str | None) -> bool:
    return (protocol_version or "") >= _FIRST_MODERN_REVISION


def with_result_type(result: Json, modern: bool) -> Json:
    return {"resultType": "complete", **result} if modern else result


def uncached(result: Json, modern: bool) -> Json:
    """A list or resource that we give in a host's place."""
    hints = {"ttlMs": 0, "cacheScope": "private"} if modern else {}
    return with_result_type(hints | result, modern)


def private(result: Json) -> Json:
    """For a result that depends on the caller, which no shared cache may keep."""
    return {**result, "cacheScope": "private"} if "cacheScope" in result else result


def tool_error(problem: str | Exception) -> Json:
    """A failure as a result, which the model can read and act on."""
    if isinstance(problem, ValidationError):
        errors = problem.errors()[:10]
        problem = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in errors)
    return {"content": [{"type": "text", "text": str(problem)}], "isError": True}


def list_changed(name: str, subscription: str | int | None = None) -> Json:
    """The notification for one list. A modern client needs the id of its subscription."""
    meta = {"_meta": {"io.modelcontextprotocol/subscriptionId": subscription}}
    params = {} if subscription is None else {"params": meta}
    return {"jsonrpc": "2.0", "method": f"notifications/{name}/list_changed", **params}


def completion_object(answer: Answer) -> Json:
    total = {} if answer.total is None else {"total": answer.total}
    return {"values": answer.values, **total, "hasMore": answer.has_more}


def completion_result(answer: Answer, *, inline: bool = False) -> Json:
    """Most clients reject objects in `values`, so titles go into `_meta` unless one asks."""
    completion = completion_object(answer)
    if not is_rich(answer):
        return {"completion": completion}
    entries = list(map(_rich_value, answer.items))
    if inline:
        return {"completion": completion | {"values": entries}}
    return {"completion": completion, "_meta": {RICH_VALUES: {"items": entries}}}


def _rich_value(item: Item) -> Json | str:
    value, title, description = item
    if description:
        return {"value": value, "title": title or value, "description": description}
    if title:
        return {"value": value, "title": title}
    return value


def object_at(holder: object, key: str) -> Json:
    """For JSON from others. Empty if there is no object under that key."""
    found = holder.get(key) if isinstance(holder, dict) else None
    return found if isinstance(found, dict) else {}


def json_line(message: object) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"
