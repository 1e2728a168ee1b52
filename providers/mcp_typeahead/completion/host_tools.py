"""A caller's way to the tools of the server that we guard."""

from collections.abc import Hashable
from typing import Any, Protocol


class HostTools(Protocol):
    @property
    def whose_lists(self) -> Hashable:
        """Equal only for callers whom the host cannot tell apart."""

    async def tool(self, name: str) -> dict[str, Any] | None:
        """Its entry in the host's list of tools."""

    async def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """The tool's result, past our guards. Texts are converted to the types that it wants.

        Raises `Declined` if it cannot take them, and otherwise a `SourceFailure`.
        """
