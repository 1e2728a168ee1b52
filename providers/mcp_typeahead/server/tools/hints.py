"""What a tool's entry in `tools/list` says about the harm that it can do."""

from mcp_typeahead.server.wire import Json, object_at


def is_read_only(entry: Json | None) -> bool:
    return object_at(entry, "annotations").get("readOnlyHint") is True


def may_destroy(entry: Json | None) -> bool:
    """As in the protocol, a tool that says nothing may."""
    says_it_does_not = object_at(entry, "annotations").get("destructiveHint") is False
    return not (is_read_only(entry) or says_it_does_not)
