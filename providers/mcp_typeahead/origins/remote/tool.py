"""Fetches from one of the host's tools, as the caller."""

from collections.abc import Hashable, Mapping
from typing import Any

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.host_tools import HostTools
from mcp_typeahead.errors import Declined, SourceFailure

from .fetcher import MAX_REPLY_BYTES, Fetcher, too_large
from .replies import Reply


class NoHost(SourceFailure):
    public = "a `tool` source needs a host; use `wrap` or `attach`, or add `host`"


class ToolFetcher(Fetcher):
    def whose(self, caller: Caller) -> Hashable:
        return _tools_of(caller).whose_lists

    async def fetch(
        self, arguments: dict[str, Any], filling: Mapping[str, str], caller: Caller, url: str | None
    ) -> Reply:
        result = await _tools_of(caller).call(self.spec.tool or "", arguments)
        content = result.get("content")
        blocks = [b for b in content if isinstance(b, dict)] if isinstance(content, list) else []
        texts = [block["text"] for block in blocks if isinstance(block.get("text"), str)]
        if sum(map(len, texts)) > MAX_REPLY_BYTES:
            raise too_large()
        if result.get("isError"):
            raise Declined(
                f'the tool "{self.spec.tool}" gave an error', detail=" ".join(texts)[:200]
            )
        structured = result.get("structuredContent")
        if isinstance(structured, dict) and len(structured) == 1:
            [(key, only)] = structured.items()
            if isinstance(only, str) and (key in ("result", "content") or [only] == texts):
                return Reply([only])  # it only wraps text
            if only == content:
                return Reply(texts)
        return Reply(texts, structured)


def _tools_of(caller: Caller) -> HostTools:
    if caller.host is None:
        raise NoHost(NoHost.public)
    return caller.host
