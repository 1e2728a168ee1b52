"""The caller and the client behind the SDK's request context."""

from typing import Any

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.context import ServerRequestContext
from mcp_types import server_notification_adapter

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.server_model import ServerSpec

from .wire import is_modern, list_changed, names_rich_values

Context = ServerRequestContext[Any, Any]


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


def wants_inline_values(ctx: Context) -> bool:
    capabilities = ctx.session.client_capabilities
    return names_rich_values(ctx.meta) or names_rich_values(
        capabilities and capabilities.extensions
    )
