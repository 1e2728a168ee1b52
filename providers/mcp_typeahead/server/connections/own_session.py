"""Starts a file's `host` when it is first needed, and keeps it until it is closed."""

import asyncio
from dataclasses import replace

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.completion.host_tools import HostTools
from mcp_typeahead.concurrency.background import BackgroundTasks
from mcp_typeahead.config.definitions import Config
from mcp_typeahead.errors import LoginNeeded, SourceError, SourceFailure


class OwnSession:
    """A task holds the session, since the SDK must end it in the task that began it."""

    def __init__(self) -> None:
        self._tasks = BackgroundTasks("the host")
        self._started: asyncio.Future[HostTools | SourceFailure] | None = None

    async def with_host(self, caller: Caller, config: Config, *, always: bool = False) -> Caller:
        """The caller, with a way to the host if a source needs one. Raises `SourceError`."""
        if caller.host or not (config.host and (always or config.tool_sources)):
            return caller
        if self._started is None:
            self._started = asyncio.Future()
            self._tasks.start(self._hold(config, self._started))
        host = await asyncio.shield(self._started)
        if isinstance(host, SourceFailure):
            problem = f"{config.location.at('host')}: cannot use `host`"
            if isinstance(host, LoginNeeded):
                raise SourceError(f"{problem}: {host}") from None
            raise SourceError(problem) from host
        return replace(caller, host=host)

    async def aclose(self) -> None:
        await self._tasks.cancel()

    async def _hold(
        self, config: Config, started: asyncio.Future[HostTools | SourceFailure]
    ) -> None:
        from .connecting import connected  # the SDK takes a second to import

        assert config.host
        where = config.location
        try:
            async with connected(config.host, where.folder, where.file) as host:
                started.set_result(host)
                await asyncio.Event().wait()
        except SourceFailure as failure:
            started.set_result(failure)
        finally:
            started.cancel()
            self._started = None  # the next request tries again
