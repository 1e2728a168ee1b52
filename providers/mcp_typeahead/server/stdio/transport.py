"""The SDK's message streams, on our pipes. Its own transport leaves some requests unanswered."""

import asyncio
import json
from collections import Counter
from contextlib import suppress
from typing import Any, Self

import anyio
import mcp_types as types
from mcp.server import Server
from mcp.shared.message import SessionMessage

from .messages import MalformedError, parse_error, parse_message
from .pipes import Pipes

MAX_MESSAGE_BYTES = 4 * 1024 * 1024
MAX_UNANSWERED = 1024
_CANCELLED = "notifications/cancelled"
# Clients wait about two seconds after closing our input, before they send a signal.
_SECONDS_FOR_NEXT_REPLY = 1.0


async def run_on_stdio(server: Server[Any], pipes: Pipes) -> None:
    stream = _MessageStream(pipes)
    await server.run(stream, stream, server.create_initialization_options())


class _MessageStream:
    """Both the stream that the SDK reads and the one that it writes."""

    def __init__(self, pipes: Pipes) -> None:
        self._pipes = pipes
        self._lines = pipes.lines()
        self._unanswered = Counter[str]()  # by id, which a careless client repeats
        self._unanswered_total = 0
        self._has_answered = asyncio.Event()

    async def receive(self) -> SessionMessage:
        while self._unanswered_total >= MAX_UNANSWERED:
            await self._next_reply()
        async for line in self._lines:
            try:
                if len(line) > MAX_MESSAGE_BYTES + 1:  # with its newline
                    raise MalformedError(parse_error(line, "too long"))
                message = parse_message(line)
            except MalformedError as error:
                await self._pipes.send(json.dumps(error.reply).encode() + b"\n")
                continue
            if isinstance(message, types.JSONRPCRequest):
                if message.method != "subscriptions/listen":  # which has no end
                    self._unanswered[str(message.id)] += 1
                    self._unanswered_total += 1
            elif isinstance(message, types.JSONRPCNotification) and message.method == _CANCELLED:
                self._settle((message.params or {}).get("requestId"))
            if message:
                return SessionMessage(message)
        with suppress(TimeoutError):  # after that, the SDK answers the rest with an error
            while self._unanswered_total:
                await asyncio.wait_for(self._next_reply(), _SECONDS_FOR_NEXT_REPLY)
        raise anyio.EndOfStream

    async def send(self, item: SessionMessage, /) -> None:
        message = item.message
        line = message.model_dump_json(by_alias=True, exclude_unset=True)
        await self._pipes.send(line.encode() + b"\n")
        if isinstance(message, types.JSONRPCResponse | types.JSONRPCError):
            self._settle(message.id)

    def _settle(self, request_id: object) -> None:
        if (key := str(request_id)) in self._unanswered:
            self._unanswered[key] -= 1
            self._unanswered_total -= 1
            if not self._unanswered[key]:
                del self._unanswered[key]
            self._has_answered.set()

    async def _next_reply(self) -> None:
        self._has_answered.clear()
        await self._has_answered.wait()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> SessionMessage:
        try:
            return await self.receive()
        except anyio.EndOfStream:
            raise StopAsyncIteration from None

    async def aclose(self) -> None:
        """The pipes close with the process."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass
