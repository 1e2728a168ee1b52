"""A server whose list of prompts is no list, for `wrap`."""

import json
import sys

RESULTS = {
    "initialize": {
        "protocolVersion": "2025-11-25",
        "capabilities": {"prompts": {}},
        "serverInfo": {"name": "malformed", "version": "1"},
    },
    "prompts/list": {"prompts": 7},
    "completion/complete": {"completion": {"values": ["the host's"]}},
}

for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = RESULTS.get(request["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
