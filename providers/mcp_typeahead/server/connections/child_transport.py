"""A host's process as a transport for the SDK's client. The SDK's own would outlive our SIGKILL."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any

import anyio
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from .child import child_process
from .link import SECONDS_TO_EXIT


@asynccontextmanager
async def child_transport(
    command: Sequence[str], more_env: Mapping[str, str], folder: Path, log: IO[bytes] | None = None
) -> AsyncIterator[Any]:
    to_session, reading = anyio.create_memory_object_stream[SessionMessage]()
    writing, from_session = anyio.create_memory_object_stream[SessionMessage]()

    async def read() -> None:
        with to_session, suppress(ValueError):  # a line that is too long ends the session
            async for line in child.lines():
                # Some hosts print other lines too, or go on after the session has ended.
                with suppress(ValueError, anyio.BrokenResourceError):
                    text = line.decode(errors="replace")
                    message = jsonrpc_message_adapter.validate_json(text, by_name=False)
                    await to_session.send(SessionMessage(message))

    async def write() -> None:
        async for sent in from_session:
            text = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
            await child.send(text.encode() + b"\n")

    with to_session, reading, writing, from_session:
        async with child_process(command, more_env, folder, log) as child:
            reader, writer, ended = map(asyncio.create_task, (read(), write(), child.ended()))
            try:
                yield reading, writing
            finally:
                reading.close()
                writer.cancel()
                with anyio.CancelScope(shield=True):
                    await child.end(ended, asyncio.Future())
                    await asyncio.wait([reader], timeout=SECONDS_TO_EXIT)
                reader.cancel()
                ended.cancel()
