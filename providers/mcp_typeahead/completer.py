"""`Completer`, the class that Python programs use."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Self, TypeVar

from mcp_typeahead.completion.graph import RefKind

from .completion.caller import ANONYMOUS, Caller
from .origins.python.handler import Handler
from .project.registered import RegisteredHandler
from .project.reloading import ReloadingProject
from .search.answer import NOTHING, Answer
from .server.connections.own_session import OwnSession

HandlerT = TypeVar("HandlerT", bound=Handler)


class Completer:
    """Completes the arguments of prompts, templates and tools. Close it, or use `async with`."""

    def __init__(self) -> None:
        """A completer without a file, to which `handler` adds arguments."""
        self._reloading = ReloadingProject(None)
        self._session = OwnSession()

    @classmethod
    def from_file(cls, file: str | os.PathLike[str]) -> Self:
        """Raises `ConfigError` with all of the file's mistakes. Connects to nothing yet."""
        completer = cls()
        completer._reloading = ReloadingProject(Path(file), needs_content=False)
        return completer

    def handler(
        self, ref: str, argument: str, *, depends_on: Iterable[str] = (), timeout: float = 1.0
    ) -> Callable[[HandlerT], HandlerT]:
        """Decorate a function, sync or async, that takes a `Request` and returns suggestions."""
        parents = (depends_on,) if isinstance(depends_on, str) else tuple(depends_on)

        def register(function: HandlerT) -> HandlerT:
            self._reloading.register(RegisteredHandler(ref, argument, parents, timeout, function))
            return function

        return register

    async def complete(
        self,
        ref: str,
        argument: str,
        text: str = "",
        context: Mapping[str, str] | None = None,
        *,
        caller: Caller = ANONYMOUS,
    ) -> Answer:
        """`ref` is a prompt's name, a URI template or `tool:NAME`. `context` has the other arguments."""
        with self._reloading.project.in_use() as project:
            found = project.catalog.find_to_complete(ref, caller, project.config.server.unknown_ref)
            if found is None:
                return NOTHING
            await project.loaded(found)
            caller = await self._session.with_host(caller, project.config)
            return await project.in_full(
                lambda: project.catalog.complete(found, argument, text, context or {}, caller)
            )

    async def resolve(
        self, ref: str, arguments: Mapping[str, str], *, caller: Caller = ANONYMOUS
    ) -> dict[str, str]:
        """The values that typed arguments stand for, as `prompts/get` would see them."""
        with self._reloading.project.in_use() as project:
            found = project.catalog.find(ref, caller)
            await project.loaded(found)
            caller = await self._session.with_host(caller, project.config)
            # We do not see what another server's tool says of itself.
            tool = project.tool_rules.fitted(found.name) if found.kind is RefKind.TOOL else None
            may_destroy = tool is not None and not tool.has_content
            resolved = await project.catalog.resolve(
                found, arguments, caller, may_destroy=may_destroy
            )
            return resolved.texts

    def attach(self, server: object, *, caller: Caller = ANONYMOUS) -> None:
        """Add completions to an `MCPServer`, a low-level `Server` or a `FastMCP`.

        `caller` stands in where a request has no verified token, as on stdio. While the server
        runs, this completer follows edits of its file.
        """
        from .server.attach.sdk import attach  # the SDK takes a second to import

        attach(server, self._reloading, caller)

    async def close(self) -> None:
        """Close connections, indexes and the file's `host`. A later request opens them again."""
        await self._reloading.close()
        await self._session.aclose()

    async def __aenter__(self) -> Self:
        self._reloading.project.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
