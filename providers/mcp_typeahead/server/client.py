"""The client behind one request: what it can do, and how to ask its user."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from .wire import APP_MIME_TYPE, APPS, RICH_VALUES, Json, is_modern, object_at


async def _cannot_ask(_: Json) -> None:
    return None


@dataclass
class Client:
    """By default, one that can do nothing. What it has declared may be of any shape."""

    revision: str = ""
    capabilities: Json = field(default_factory=dict)
    meta: Json = field(default_factory=dict)  # of this request
    # Asks during the request, as clients before 2026 allow. Gives None if that fails.
    elicit: Callable[[Json], Awaitable[Json | None]] = _cannot_ask
    is_forgotten: bool = False  # stateless HTTP before 2026 does not keep what it has declared

    @property
    def is_modern(self) -> bool:
        return is_modern(self.revision)

    @property
    def wants_inline_values(self) -> bool:
        return RICH_VALUES in self.meta or RICH_VALUES in object_at(self.capabilities, "extensions")

    @property
    def shows_forms(self) -> bool:
        """`elicitation: {}` means forms too, but `{url: {}}` alone does not."""
        modes = self.capabilities.get("elicitation")
        return isinstance(modes, dict) and ("form" in modes or "url" not in modes)

    @property
    def shows_apps(self) -> bool:
        settings = object_at(self.capabilities, "extensions").get(APPS)
        types = settings.get("mimeTypes", [APP_MIME_TYPE]) if isinstance(settings, dict) else None
        return isinstance(types, list) and APP_MIME_TYPE in types
