"""One request, as every transport hands it to the front end."""

from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass

from mcp_typeahead.completion.caller import Caller

from .client import Client
from .protocol import METHOD_NOT_FOUND, ProtocolError
from .wire import Json, with_result_type

Notify = Callable[[str], Awaitable[None]]  # tells one client that the named list has changed


@dataclass
class Request:
    method: str
    params: Json
    caller: Caller
    client: Client
    forward: Callable[[Json], Awaitable[Json]]  # sends it on to the host, with the given params
    notify: Notify
    connection: AsyncExitStack  # closed when the client leaves

    async def forward_or(self, default: Json) -> Json:
        """The host's result, or the default if the host lacks the method."""
        try:
            return await self.forward(self.params)
        except ProtocolError as error:
            if error.code != METHOD_NOT_FOUND:
                raise
            return with_result_type(default, self.client.is_modern)
