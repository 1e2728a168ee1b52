"""The client behind one request: what it can do, and how to ask its user."""

from collections.abc import Mapping

from .wire import Json, is_modern, offers_apps


class Client:
    """By itself, one that can do nothing. Each transport has its own subclass."""

    @property
    def revision(self) -> str:
        return ""

    @property
    def capabilities(self) -> Mapping[str, object]:
        return {}

    @property
    def wants_inline_values(self) -> bool:
        return False

    @property
    def is_modern(self) -> bool:
        return is_modern(self.revision)

    @property
    def shows_forms(self) -> bool:
        """`elicitation: {}` means forms too, but `{url: {}}` alone does not."""
        modes = self.capabilities.get("elicitation")
        return isinstance(modes, dict) and ("form" in modes or "url" not in modes)

    @property
    def shows_apps(self) -> bool:
        return offers_apps(self.capabilities)

    async def elicit(self, params: Json) -> Json | None:
        """Ask during the request, as clients before 2026 allow. None if that cannot be done."""
        return None
