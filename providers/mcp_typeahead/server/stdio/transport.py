"""The SDK's message streams, on our pipes. Its own transport leaves some requests unanswered."""

import asyncio
from contextlib import suppress

import anyio
import mcp_types as types
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.shared.message import SessionMessage

from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.server.client import Client
from mcp_typeahead.server.shortcut import Shortcut, error_reply
from mcp_typeahead.server.standalone import TypeaheadServer

from .malformed import parse_error
from .messages import MalformedError, parse_message
from .pipes import Pipes

MAX_MESSAGE_BYTES = 4 * 1024 * 1024
MAX_UNANSWERED = 1024
_CANCELLED = "notifications/cancelled"
# Clients wait about two seconds after closing our input, before they send a signal.
_SECONDS_FOR_NEXT_REPLY = 1.0


async def run_on_stdio(server: TypeaheadServer, pipes: Pipes) -> None:
    stream = _MessageStream(pipes, server.shortcut)
    try:
        await server.run(stream, stream, server.create_initialization_options())
    finally:
        with anyio.move_on_after(_SECONDS_FOR_NEXT_REPLY, shield=True):
            await stream.end_keystrokes()


class _MessageStream(ObjectReceiveStream[SessionMessage], ObjectSendStream[SessionMessage]):
    """Both the stream that the SDK reads and the one that it writes."""

    def __init__(self, pipes: Pipes, shortcut: Shortcut) -> None:
        self._pipes = pipes
        self._shortcut = shortcut
        self._tasks = BackgroundTasks("a keystroke")
        self._keystrokes: dict[anyio.CancelScope, types.JSONRPCRequest] = {}  # not yet answered
        self._lines = pipes.lines()
        self._unanswered: list[str] = []  # not a set, since a careless client repeats an id
        self._has_answered = asyncio.Event()

    async def receive(self) -> SessionMessage:
        await self._wait_for_room()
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
                if client := self._shortcut.client_of(message, {}):
                    self._keystrokes[scope := anyio.CancelScope()] = message
                    self._tasks.start(self._answer(message, client, scope))
                    await self._wait_for_room()
                    continue
            elif isinstance(message, types.JSONRPCNotification) and message.method == _CANCELLED:
                self._cancel((message.params or {}).get("requestId"))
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

    async def end_keystrokes(self) -> None:
        """As the SDK ends the requests that it has."""
        running, self._keystrokes = self._keystrokes, {}
        for scope in running:
            scope.cancel()
        closed = types.ErrorData(code=types.CONNECTION_CLOSED, message="Connection closed")
        for request in running.values():
            await self._pipes.send(error_reply(request, closed) + b"\n")
        await self._tasks.wait()

    async def _answer(
        self, request: types.JSONRPCRequest, client: Client, scope: anyio.CancelScope
    ) -> None:
        with scope:
            reply = await self._shortcut.reply(request, client, {})
        if self._keystrokes.pop(scope, None):  # else it was cancelled
            await self._pipes.send(reply + b"\n")
            self._settle(request.id)

    def _cancel(self, request_id: object) -> None:
        for scope, request in list(self._keystrokes.items()):
            if str(request.id) == str(request_id):
                del self._keystrokes[scope]
                scope.cancel()
        self._settle(request_id)

    async def _wait_for_room(self) -> None:
        while len(self._unanswered) >= MAX_UNANSWERED:
            await self._next_reply()

    def _settle(self, request_id: object) -> None:
        if (key := str(request_id)) in self._unanswered:
            self._unanswered.remove(key)
            self._has_answered.set()

    async def _next_reply(self) -> None:
        self._has_answered.clear()
        await self._has_answered.wait()

    async def aclose(self) -> None:
        """The pipes close with the process."""
