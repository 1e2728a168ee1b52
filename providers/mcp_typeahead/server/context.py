"""The caller and the client behind the SDK's request context."""

from typing import Any

from mcp import MCPError
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.context import ServerRequestContext
from mcp_types import server_notification_adapter
from pydantic import ValidationError

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.server_model import ServerSpec

from .client import Client
from .wire import Json, is_modern, list_changed, names_rich_values

Context = ServerRequestContext[Any, Any]
# Set in an HTTP request's scope, where the SDK has forgotten the client's handshake.
SHOWS_APPS = "typeahead.shows_apps"


def caller_of(ctx: Context | None, local_caller: Caller, settings: ServerSpec) -> Caller:
    # Prefer the request's user: in a session, get_access_token() has the first request's token.
    user = getattr(ctx and ctx.request, "scope", {}).get("user")
    token = getattr(user, "access_token", None) or get_access_token()
    if token is None:
        return local_caller
    claims = dict(token.claims or {})
    short_names = settings.auth.claims if settings.auth else {}
    claims |= {short: claims.get(name) for short, name in short_names.items()}
    return Caller(token.subject or claims.get("sub"), token.scopes, claims)


async def notify(ctx: Context, list_name: str) -> None:
    """Tell the client that a list has changed. If it is modern, `ctx` is its listen request."""
    subscription = ctx.request_id if is_modern(ctx.protocol_version) else None
    message = server_notification_adapter.validate_python(list_changed(list_name, subscription))
    await ctx.session.send_notification(message, subscription)


class SdkClient(Client):
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    @property
    def revision(self) -> str:
        return self._ctx.protocol_version or ""

    @property
    def capabilities(self) -> Json:
        declared = self._ctx.session.client_capabilities
        return declared.model_dump(by_alias=True, exclude_none=True) if declared else {}

    @property
    def wants_inline_values(self) -> bool:
        declared = self._ctx.session.client_capabilities
        extensions = declared and declared.extensions
        return names_rich_values(self._ctx.meta) or names_rich_values(extensions)

    @property
    def shows_apps(self) -> bool:
        return SHOWS_APPS in getattr(self._ctx.request, "scope", {}) or super().shows_apps

    async def elicit(self, params: Json) -> Json | None:
        session, schema = self._ctx.session, params["requestedSchema"]
        try:
            answer = await session.elicit_form(params["message"], schema, self._ctx.request_id)
        except (MCPError, ValidationError):  # also where HTTP has no stream to ask on
            return None
        return answer.model_dump()
