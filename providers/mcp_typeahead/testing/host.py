"""Stands in for the server that a package's `tool` sources call."""

import inspect
import json
from collections.abc import Callable
from typing import Any


class FakeHost:
    """Each keyword is a tool: a function of its arguments, which returns text or JSON data."""

    def __init__(self, **tools: Callable[..., object]) -> None:
        self._tools = tools
        self.whose_lists = object()

    async def tool(self, name: str) -> dict[str, Any] | None:
        arguments = inspect.signature(self._tools[name]).parameters
        return {"name": name, "inputSchema": {"properties": {each: {} for each in arguments}}}

    async def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            result = self._tools[tool](**arguments)
        except Exception as error:  # noqa: BLE001 (as a server reports it)
            return {"content": [{"type": "text", "text": repr(error)}], "isError": True}
        text = result if isinstance(result, str) else json.dumps(result)
        return {"content": [{"type": "text", "text": text}]}
