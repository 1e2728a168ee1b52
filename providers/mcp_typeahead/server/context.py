"""What the SDK's request context says about who asks, and what they can take."""

from collections.abc import Mapping
from typing import Any

from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.context import ServerRequestContext

from mcp_typeahead.completion.caller import Caller

from .wire import names_rich_values

Context = ServerRequestContext[Any, Any]


def caller_of(ctx: Context, otherwise: Caller, short_names: Mapping[str, str]) -> Caller:
    # The request's own user comes first: a session's task still has its first request's token.
    user = getattr(ctx.request, "scope", {}).get("user")
    token = getattr(user, "access_token", None) or get_access_token()
    if token is None:
        return otherwise
    claims = dict(token.claims or {})
    claims |= {short: claims.get(name) for short, name in short_names.items()}
    return Caller(token.subject or claims.get("sub"), token.scopes, claims)


def wants_inline_values(ctx: Context) -> bool:
    capabilities = ctx.session.client_capabilities
    return names_rich_values(ctx.meta) or names_rich_values(
        capabilities and capabilities.extensions
    )
