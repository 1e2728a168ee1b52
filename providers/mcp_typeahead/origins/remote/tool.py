"""Fetches from one of the host's tools, as the caller."""

from collections.abc import Hashable, Mapping
from typing import Any

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.host_tools import HostTools
from mcp_typeahead.errors import SourceFailure

from .fetcher import MAX_REPLY_BYTES, Fetcher, too_large
from .replies import Reply
from .signs.failure import ErrorReply


class NoHost(SourceFailure):
    public = "a `tool` source needs a host; use `wrap` or `attach`, or add `host`"


class ToolFetcher(Fetcher):
    def whose(self, caller: Caller) -> Hashable:
        return _tools_of(caller).whose_lists

    async def fetch(
        self, arguments: dict[str, Any], filling: Mapping[str, str], caller: Caller, url: str | None
    ) -> Reply:
        tools, name = _tools_of(caller), self.spec.tool or ""
        result = await tools.call(name, arguments)
        content = result.get("content")
        blocks = [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []
        texts = [block["text"] for block in blocks if isinstance(block.get("text"), str)]
        if sum(map(len, texts)) > MAX_REPLY_BYTES:
            raise too_large()
        if result.get("isError"):
            raise ErrorReply(f'the tool "{name}" gave an error', " ".join(texts))
        structured = result.get("structuredContent")
        if isinstance(structured, dict) and len(structured) == 1:
            [(key, only)] = structured.items()
            if isinstance(only, str) and (key in ("result", "content") or [only] == texts):
                texts, structured = [only], None  # it only wraps text
            elif only == content:
                structured = None
        beside = {k: v for k, v in result.items() if k not in ("content", "structuredContent")}
        entry = await tools.tool(name) or {}
        return Reply(texts, structured, headers=beside, input_schema=entry.get("inputSchema"))


def _tools_of(caller: Caller) -> HostTools:
    if caller.host is None:
        raise NoHost(NoHost.public)
    return caller.host
