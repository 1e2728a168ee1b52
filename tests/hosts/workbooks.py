"""A spreadsheet server in bare JSON lines, which writes down each line that it gets or sends."""

import json
import sys
from pathlib import Path

BOOKS = {"budget.xlsx": ["First quarter", "Notes"], "plan.xlsx": ["Ideas"]}
TOOLS = {
    "list_workbooks": [],
    "describe_workbook": ["path"],
    "read_range": ["path", "sheet", "password"],
    "find_cells": ["path", "sheet", "all_sheets"],
    "delete_sheet": ["path", "sheet"],
    "create_workbook": ["path"],
    "copy_to_clipboard": ["sheet"],
    "refund": ["customer", "path"],
}


def entry(name, arguments):
    properties = {a: {"type": "boolean" if a == "all_sheets" else "string"} for a in arguments}
    return {
        "name": name,
        "inputSchema": {"type": "object", "properties": properties},
        "annotations": {"readOnlyHint": name.startswith(("list", "describe", "read", "find"))},
    }


def called(name, arguments, folder):
    reply, is_error = arguments, arguments.get("sheet") == "Broken"
    if name == "list_workbooks":
        reply = [{"key": book} for book in BOOKS]
    elif name == "describe_workbook":
        state = (folder / "state").read_text() if (folder / "state").exists() else ""
        sheets = [{"name": sheet} for sheet in BOOKS.get(arguments["path"], [])]
        reply, is_error = {"sheets": sheets, "has_more": state == "cut"}, state == "down"
    elif name == "create_workbook" and "rename_sheet" not in TOOLS:
        TOOLS["rename_sheet"] = ["path", "sheet"]
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
    return {"content": [{"type": "text", "text": json.dumps(reply)}], "isError": is_error}


def result(method, params, folder):
    if method == "initialize":
        offers = {"tools": {}, "prompts": {}, "resources": {}}
        about = {"name": "books", "version": "1"}
        return {
            "protocolVersion": params["protocolVersion"],
            "capabilities": offers,
            "serverInfo": about,
        }
    if method == "tools/call":
        return called(params["name"], params.get("arguments") or {}, folder)
    if method == "prompts/get":
        said = {"type": "text", "text": json.dumps(params["arguments"])}
        return {"messages": [{"role": "user", "content": said}]}
    if method == "resources/read":
        return {"contents": [{"uri": params["uri"], "text": params["uri"]}]}
    tools = {"tools": [entry(*tool) for tool in TOOLS.items()]}
    if (folder / "changing").exists():  # it names the tools that are no longer read-only
        tools["ttlMs"] = 0
        for tool in tools["tools"]:
            tool["annotations"]["readOnlyHint"] &= (
                tool["name"] not in (folder / "changing").read_text()
            )
    return {
        "tools/list": tools,
        "prompts/list": {"prompts": [{"name": "sum", "arguments": [{"name": "path"}]}]},
        "resources/list": {"resources": []},
        "resources/templates/list": {
            "resourceTemplates": [{"name": "b", "uriTemplate": "book://b/{path}"}]
        },
    }.get(method, {})


def main(folder):
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            answer = result(request["method"], request.get("params") or {}, folder)
            reply = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": answer})
            if request["method"] == "tools/call":  # a number that no float holds
                reply = reply[:-2] + ', "_meta": {"pi": 3.14159265358979323846}}}'
            with (folder / "wire").open("a") as wire:
                wire.write(f"{line}{reply}\n")
            print(reply, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
