"""The one way by which a draft calls the host: only tools that read, and within a budget."""

import asyncio
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.remote_model import FetchSpec
from mcp_typeahead.errors import SourceFailure
from mcp_typeahead.origins.remote.replies import Reply
from mcp_typeahead.origins.remote.signs.facts import facts_in_data
from mcp_typeahead.origins.remote.signs.failure import failure_in, says_trouble
from mcp_typeahead.origins.remote.tool import ToolFetcher

from .tools import Tool

MAX_CALLS = 400
MAX_SECONDS = 60
_SECONDS_FOR_A_CALL = 15


class BudgetSpentError(Exception):
    """Not a `SourceFailure`, which a trial would take for the host's answer."""


@dataclass
class Answer:
    reply: Reply
    error: SourceFailure | None = None

    @property
    def is_trouble(self) -> bool:
        """As a rate limit or a timeout, which tell nothing about what was sent."""
        return self.error is not None and says_trouble(self.error.detail)

    @property
    def data(self) -> Any:
        """None for plain text."""
        with suppress(SourceFailure):
            return self.reply.data
        return None

    @property
    def text(self) -> str:
        if self.data is None:
            return "\n".join(self.reply.texts)
        return json.dumps(self.data, ensure_ascii=False)

    @property
    def has_failed(self) -> bool:
        if self.error:
            return True
        if not isinstance(self.data, dict) or self.data.keys() & {"id", "name"}:
            return False  # a row may well tell of a failure, as a build does
        facts = [fact for fact in facts_in_data(self.data, None) if len(fact.path) <= 2]
        return failure_in(facts) is not None

    @property
    def is_empty(self) -> bool:
        if isinstance(self.data, dict):
            cells = self.data.values()
            lists = [cell for cell in cells if isinstance(cell, list | dict)]
            return not any(lists or cells)
        return self.text.strip() in ("", "[]", "null")


class Calls:
    def __init__(self, readers: Sequence[Tool], caller: Caller) -> None:
        self.readers = readers
        self._caller = caller
        self._answers: dict[str, Answer] = {}
        self._deadline = time.monotonic() + MAX_SECONDS

    @property
    def count(self) -> int:
        return len(self._answers)

    async def ask(self, tool: Tool, arguments: dict[str, Any]) -> Answer:
        """The same call is made only once."""
        if tool not in self.readers:
            raise ValueError(f"{tool.name} may write")
        key = json.dumps([tool.name, arguments], sort_keys=True)
        if key not in self._answers:
            self._answers[key] = await self._call(tool, arguments)
        return self._answers[key]

    async def _call(self, tool: Tool, arguments: dict[str, Any]) -> Answer:
        if self.count >= MAX_CALLS or time.monotonic() >= self._deadline:
            raise BudgetSpentError
        fetcher = ToolFetcher(FetchSpec.model_validate({"tool": tool.name}))
        try:
            async with asyncio.timeout(_SECONDS_FOR_A_CALL):
                return Answer(await fetcher.fetch(arguments, {}, self._caller, None))
        except TimeoutError:
            return Answer(Reply([]), SourceFailure("it gave no answer in time", detail="timeout"))
        except SourceFailure as error:
            return Answer(Reply([]), error)
