"""A server with one fault, which its argument names, for `wrap`. It logs each request's method."""

import json
import sys

FAULT = sys.argv[1] if sys.argv[1:] else "no list"
TRIP = {"result": {"prompts": [{"name": "trip"}]}}
LISTS = {
    "no list": {"result": {"prompts": 7}},
    "null": {"result": {"prompts": None}},
    "no object": {"result": [1]},
    "no code": {"error": {"message": "broken"}},
    "text error": {"error": "broken"},
    "circle": {"result": {"prompts": [], "nextCursor": "again"}},
    "silent": None,
}
prompts = TRIP


def reply_to(method, params):
    global prompts
    if method == "initialize":
        capabilities = {"prompts": {}, "completions": None}
        info = {"name": "malformed", "version": "1"}
        version = "2025-11-25"
        return {
            "result": {"protocolVersion": version, "capabilities": capabilities, "serverInfo": info}
        }
    if method == "prompts/list" and FAULT == "empty cursor":
        return TRIP if "cursor" in params else {"result": {"prompts": [], "nextCursor": ""}}
    if method == "prompts/list":
        if FAULT == "ends":
            sys.exit()
        return LISTS.get(FAULT, prompts)
    if method == "prompts/get":
        content = {"type": "text", "text": params["arguments"]["country"]}
        return {"result": {"messages": [{"role": "user", "content": content}]}}
    if method == "tools/list":
        page = {} if "cursor" in params else {"nextCursor": "2"}
        return {"result": {"tools": [], "cacheScope": "public", **page}}
    if method == "resources/templates/list":
        return {
            "result": {"resourceTemplates": [{"name": "l", "uriTemplate": "geo://lands/{country}"}]}
        }
    if method == "resources/read":
        return {"result": {"contents": [], "cacheScope": "public"}}
    if method == "change":
        prompts = {"result": {"prompts": []}}
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/prompts/list_changed"}))
        return {"result": {}}
    return {"result": {"completion": {"values": ["the host's"]}}}


for request in map(json.loads, sys.stdin):
    print("asked", request.get("method"), file=sys.stderr, flush=True)
    if "id" in request and (reply := reply_to(request["method"], request.get("params") or {})):
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
