"""Lines for a journal, by default about the argument `branch` of the tool `checkout`."""

from mcp_typeahead.observability.journal import Journal


def passed(text, name="branch", source="branch"):
    return {"name": name, "source": source, "sent": text, "verdict": "passed", "value": text}


def refused(text, name="branch", source="branch"):
    return {"name": name, "source": source, "sent": text, "verdict": "refused", "offered": []}


def call(*arguments, **keys):
    return {
        "v": 1,
        "time": "2026-03-02T09:00:00Z",
        "session": "a",
        "kind": "tool",
        "name": "checkout",
        "watch": True,
        "arguments": list(arguments),
        "host": "ok",
    } | keys


def write_journal(path, *lines):
    journal = Journal(path)
    for line in lines:
        journal.append(line)
    journal.close()
