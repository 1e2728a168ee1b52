"""The caller and the client behind the SDK's request context."""

from collections.abc import Mapping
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
from .sdk_errors import from_sdk
from .sdk_internals import connection_stack
from .wire import Json, is_modern, list_changed

Context = ServerRequestContext[Any, Any]
HttpScope = Mapping[str, Any]  # empty on stdio
# Set in an HTTP request's scope, where the SDK has forgotten the client's handshake.
CAPABILITIES = "typeahead.capabilities"


def http_scope_of(ctx: Context | None) -> HttpScope:
    return getattr(ctx and ctx.request, "scope", {})


def caller_of(ctx: Context | None, local_caller: Caller, settings: ServerSpec) -> Caller:
    return caller_in(http_scope_of(ctx), local_caller, settings)


def caller_in(http: HttpScope, local_caller: Caller, settings: ServerSpec) -> Caller:
    # Prefer the request's user: in a session, get_access_token() has the first request's token.
    user = http.get("user")
    token = getattr(user, "access_token", None) or get_access_token()
    if token is None:
        return local_caller
    claims = dict(token.claims or {})
    short_names = settings.auth.claims if settings.auth else {}
    claims |= {short: claims.get(name) for short, name in short_names.items()}
    return Caller(token.subject or claims.get("sub"), token.scopes, claims)


def client_of(ctx: Context) -> Client:
    remembered = http_scope_of(ctx).get(CAPABILITIES)
    capabilities = remembered or as_json(ctx.session.client_capabilities)
    is_forgotten = not remembered and ctx.session.client_capabilities is None
    meta, elicit = dict(ctx.meta or {}), partial(_elicit, ctx)
    return Client(ctx.protocol_version, capabilities, meta, elicit, is_forgotten)


def request_of(ctx: Context, call_next: CallNext, caller: Caller) -> Request:
    """For a middleware, whose host is all that comes after it."""

    async def forward(params: Json) -> Json:
        with from_sdk():
            return as_json(await call_next(replace(ctx, params=params)))

    params, notify = dict(ctx.params or {}), partial(_notify, ctx)
    return Request(
        ctx.method, params, caller, client_of(ctx), forward, notify, connection_stack(ctx)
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


async def _elicit(ctx: Context, params: Json) -> Json | None:
    message, schema = params["message"], params["requestedSchema"]
    try:
        return (await ctx.session.elicit_form(message, schema, ctx.request_id)).model_dump()
    except (MCPError, ValidationError):  # also where HTTP has no stream to ask on
        return None
