"""What the two ways to fetch have in common."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from typing import Any

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.remote_model import TEXT, VALUE, FetchSpec, placeholder_in
from mcp_typeahead.errors import SourceFailure

from .replies import Reply

MAX_REPLY_BYTES = 16 * 1024 * 1024


class Fetcher(ABC):
    def __init__(self, spec: FetchSpec) -> None:
        self.spec = spec
        self.parents = [name for name in spec.placeholders if name not in (TEXT, VALUE)]

    def whose(self, caller: Caller) -> Hashable:
        """Equal for callers who get the same rows under the same parents."""
        return None

    @abstractmethod
    async def fetch(
        self, arguments: dict[str, Any], filling: Mapping[str, str], caller: Caller, url: str | None
    ) -> Reply:
        """`filling` has the placeholders' texts. `url` is a next page's. Raises `SourceFailure`."""

    async def close(self) -> None:  # noqa: B027
        """End any connections."""


def filled(data: Any, filling: Mapping[str, str]) -> Any:
    """With each placeholder's text in its place. One that is unset is left out."""

    def is_kept(member: object) -> bool:
        return (name := placeholder_in(member)) is None or name in filling

    if isinstance(data, dict):
        return {key: filled(member, filling) for key, member in data.items() if is_kept(member)}
    if isinstance(data, list):
        return [filled(member, filling) for member in data if is_kept(member)]
    return filling[name] if (name := placeholder_in(data)) else data


def too_large() -> SourceFailure:
    advice = "add `pages`, or let the origin search by :text"
    return SourceFailure(f"a reply is larger than {MAX_REPLY_BYTES >> 20} MiB; {advice}")
