"""The library's front door."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Self, TypeVar

from mcp_typeahead.completion.answer import NOTHING, Answer
from mcp_typeahead.completion.caller import ANONYMOUS, Caller
from mcp_typeahead.completion.errors import UnknownRefError
from mcp_typeahead.config.definitions import Config
from mcp_typeahead.config.loading import load_config
from mcp_typeahead.config.mistakes import Origin
from mcp_typeahead.project.project import Project
from mcp_typeahead.project.registered import RegisteredHandler
from mcp_typeahead.sources.handler import Handler

HandlerT = TypeVar("HandlerT", bound=Handler)


class Completer:
    """Completes the arguments of prompts and URI templates. Close it, or use `async with`."""

    def __init__(self) -> None:
        """A completer without a file, to which `handler` adds arguments."""
        self._config = Config(Origin(Path(), Path.cwd(), {}))
        self._handlers: list[RegisteredHandler] = []
        self._project: Project | None = None

    @classmethod
    def from_file(cls, file: str | os.PathLike[str]) -> Self:
        """Raises `ConfigError` with all of the file's mistakes. Connects to nothing yet."""
        completer = cls()
        completer._config = load_config(Path(file))
        completer._open()
        return completer

    def handler(
        self, ref: str, argument: str, *, depends_on: Iterable[str] = (), timeout: float = 1.0
    ) -> Callable[[HandlerT], HandlerT]:
        """Decorate a function, sync or async, that takes a `Request` and returns suggestions."""
        parents = (depends_on,) if isinstance(depends_on, str) else tuple(depends_on)

        def register(function: HandlerT) -> HandlerT:
            registered = RegisteredHandler(ref, argument, parents, timeout, function)
            registered.add_to(self._open().catalog)
            self._handlers.append(registered)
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
        """`ref` is a prompt's name or a URI template. `context` has the other arguments."""
        with self._open().in_use() as project:
            try:
                found = project.catalog.find(ref, caller)
            except UnknownRefError:
                if self._config.server.unknown_ref == "empty":
                    return NOTHING
                raise
            return await project.catalog.complete(found, argument, text, context or {}, caller)

    async def resolve(
        self, ref: str, arguments: Mapping[str, str], *, caller: Caller = ANONYMOUS
    ) -> dict[str, str]:
        """The values that typed arguments stand for, as `prompts/get` would see them."""
        with self._open().in_use() as project:
            return await project.catalog.resolve(
                project.catalog.find(ref, caller), arguments, caller
            )

    def attach(self, server: object, *, caller: Caller = ANONYMOUS) -> None:
        """Add completions to an `MCPServer`, a low-level `Server` or a `FastMCP`.

        `caller` stands in where a request has no verified token, as on stdio.
        """
        from mcp_typeahead.server.proxy.attach import (
            attach,  # importing the SDK takes over a second
        )

        attach(server, self._open, self.close, caller)

    async def close(self) -> None:
        """Close connections and indexes. A later request opens them again."""
        project, self._project = self._project, None
        if project:
            await project.close()

    async def __aenter__(self) -> Self:
        self._open().start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    def _open(self) -> Project:
        if self._project is None:
            self._project = Project(self._config)
            for registered in self._handlers:
                registered.add_to(self._project.catalog)
        return self._project
