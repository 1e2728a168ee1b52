"""Sends a response's head and body in one packet. uvicorn writes them apart, and under load each
write takes a tenth of a keystroke's time.
"""

import asyncio
from typing import Any

from uvicorn.protocols.http.auto import AutoHTTPProtocol


class JoiningProtocol(AutoHTTPProtocol):  # type: ignore[misc, valid-type]
    def connection_made(self, transport: asyncio.Transport) -> None:
        super().connection_made(_JoiningTransport(transport))


class _JoiningTransport:
    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._head = b""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self._head and data[:9] == b"HTTP/1.1 ":
            self._head = data
            asyncio.get_running_loop().call_soon(self._send)  # in case no body follows at once
        else:
            self._send(data)

    def close(self) -> None:
        self._send()
        self._transport.close()

    def _send(self, body: bytes = b"") -> None:
        data, self._head = self._head + body, b""
        if data and not self._transport.is_closing():
            self._transport.write(data)
