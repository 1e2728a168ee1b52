"""The SDK's message streams, on our pipes. Its own transport leaves some requests unanswered."""

import asyncio
from contextlib import suppress
from typing import Any

import anyio
import mcp_types as types
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.server import Server
from mcp.shared.message import SessionMessage

from .malformed import parse_error
from .messages import MalformedError, parse_message
from .pipes import Pipes

MAX_MESSAGE_BYTES = 4 * 1024 * 1024
MAX_UNANSWERED = 1024
_CANCELLED = "notifications/cancelled"
# Clients wait about two seconds after closing our input, before they send a signal.
_SECONDS_FOR_NEXT_REPLY = 1.0


async def run_on_stdio(server: Server[Any], pipes: Pipes) -> None:
    stream = _MessageStream(pipes)
    await server.run(stream, stream, server.create_initialization_options())


class _MessageStream(ObjectReceiveStream[SessionMessage], ObjectSendStream[SessionMessage]):
    """Both the stream that the SDK reads and the one that it writes."""

    def __init__(self, pipes: Pipes) -> None:
        self._pipes = pipes
        self._lines = pipes.lines()
        self._unanswered: list[str] = []  # not a set, since a careless client repeats an id
        self._has_answered = asyncio.Event()

    async def receive(self) -> SessionMessage:
        while len(self._unanswered) >= MAX_UNANSWERED:
            await self._next_reply()
        async for line in self._lines:
            try:
                if len(line) > MAX_MESSAGE_BYTES + 1:  # with its newline
                    raise MalformedError(parse_error(line, "too long"))
                message = parse_message(line)
            except MalformedError as error:
                await self._pipes.send(error.reply)
                continue
            if isinstance(message, types.JSONRPCRequest):
                if message.method != "subscriptions/listen":  # which has no end
                    self._unanswered.append(str(message.id))
            elif isinstance(message, types.JSONRPCNotification) and message.method == _CANCELLED:
                self._settle((message.params or {}).get("requestId"))
            if message:
                return SessionMessage(message)
        with suppress(TimeoutError):  # after that, the SDK answers the rest with an error
            while self._unanswered:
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
            self._unanswered.remove(key)
            self._has_answered.set()

    async def _next_reply(self) -> None:
        self._has_answered.clear()
        await self._has_answered.wait()

    async def aclose(self) -> None:
        """The pipes close with the process."""
