"""The caller and the client behind the SDK's request context."""

from dataclasses import replace
from functools import partial
from typing import Any

from mcp import MCPError
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp_types import server_notification_adapter
from pydantic import BaseModel, ValidationError

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.server_model import ServerSpec

from .client import Client
from .request import Request
from .sdk_internals import connection_stack
from .wire import Json, is_modern, list_changed, names_rich_values

Context = ServerRequestContext[Any, Any]
# Set in an HTTP request's scope, where the SDK has forgotten the client's handshake.
SHOWS_APPS = "typeahead.shows_apps"
TAKES_RICH_VALUES = "typeahead.takes_rich_values"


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


def request_of(ctx: Context, call_next: CallNext, caller: Caller) -> Request:
    """For a middleware, whose host is all that comes after it."""

    async def forward(params: Json) -> Json:
        return as_json(await call_next(replace(ctx, params=params)))

    params, notify = dict(ctx.params or {}), partial(_notify, ctx)
    return Request(
        ctx.method, params, caller, SdkClient(ctx), forward, notify, connection_stack(ctx)
    )


def as_json(result: HandlerResult) -> Json:
    if isinstance(result, BaseModel):
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)
    return result or {}


async def _notify(ctx: Context, list_name: str) -> None:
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
        if TAKES_RICH_VALUES in getattr(self._ctx.request, "scope", {}):
            return True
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
