"""The ASGI application: `/mcp` behind its guards, and the health checks."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from mcp.server.auth.middleware.bearer_auth import BearerAuthBackend, RequireAuthMiddleware
from mcp.server.auth.routes import build_resource_metadata_url
from mcp.server.streamable_http_manager import StreamableHTTPASGIApp, StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from pydantic import AnyHttpUrl
from sse_starlette.sse import AppStatus
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.authentication import AuthenticationMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route, request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from mcp_typeahead.completion.caller import ANONYMOUS
from mcp_typeahead.config.server_model import AuthSpec, ServerSpec
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.signals import before_stopping, force_exit_soon
from mcp_typeahead.server.standalone import TypeaheadServer

from .cancellation import CancelAbandoned
from .form_site import AUTH_CHANGED, FormSite
from .keystrokes import KeystrokesFirst
from .legacy_sessions import LegacySessions, remember_capability
from .source_probe import SourceProbe
from .tokens import JwtVerifier

PATH = "/mcp"
DEFAULT_RATE = "100/second"
_METADATA_PATH = "/.well-known/oauth-protected-resource"


def create_app(
    reloading: ReloadingProject, own_address: str, site: FormSite | None = None
) -> Starlette:
    """`own_address` is the `HOST:PORT` that we listen on."""
    settings, local_caller = reloading.settings, site.caller if site else None
    if local_caller:  # its rows must not be reached through a proxy, or from another site
        settings = settings.model_copy(
            update={"auth": None, "allowed_hosts": [], "allowed_origins": []}
        )
    names = _allowed_names(settings, own_address)
    abandoned = CancelAbandoned()
    server = TypeaheadServer(
        reloading, local_caller or ANONYMOUS, DEFAULT_RATE, [abandoned, remember_capability]
    )
    manager = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, security_settings=names
    )
    endpoint: ASGIApp = LegacySessions(StreamableHTTPASGIApp(manager), server.front_end.changes)
    endpoint = KeystrokesFirst(endpoint, server.shortcut, abandoned)
    probe = SourceProbe(reloading)

    async def healthz(_: Request) -> Response:
        return PlainTextResponse("ok")

    async def readyz(request: Request) -> Response:
        if not reloading.is_ready:
            return PlainTextResponse("loading", 503)
        if "sources" in request.query_params and not await probe.passes():
            return PlainTextResponse("a source cannot be read; see the log", 503)
        return PlainTextResponse("ok")

    routes = [Route("/healthz", healthz), Route("/readyz", readyz)]
    if site:
        routes.append(site.add_to(server, reloading, names))
    if settings.auth:
        is_url = settings.auth.audience.startswith(("http://", "https://"))
        resource = settings.auth.audience if is_url else _own_url(settings, own_address)
        endpoint = _require_token(endpoint, reloading, settings.auth, resource)
        routes += _metadata_routes(reloading, settings.auth, resource)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        before_stopping(end_streams)
        async with reloading.running(), manager.run():
            yield
            await probe.close()
            if site:
                await site.aclose()
        force_exit_soon()

    def end_streams() -> None:
        """Without this, shutdown would wait for clients that only listen."""
        server.listeners.close()
        AppStatus.should_exit = True

    gates = [] if local_caller else [Middleware(_closed_while_auth_is_lacking, reloading, site)]
    return Starlette(routes=[Route(PATH, endpoint), *routes], middleware=gates, lifespan=lifespan)


def _closed_while_auth_is_lacking(
    app: ASGIApp, reloading: ReloadingProject, site: FormSite | None
) -> ASGIApp:
    async def gate(scope: Scope, receive: Receive, send: Send) -> None:
        is_closed = scope["type"] == "http" and reloading.unapplied_auth
        if not is_closed or (site and scope["path"] == "/"):  # the page holds no rows
            await app(scope, receive, send)
            return
        cause = site.why_closed(reloading, Request(scope)) if site else AUTH_CHANGED
        await PlainTextResponse(cause, 503)(scope, receive, send)

    return gate


def _require_token(
    endpoint: ASGIApp, reloading: ReloadingProject, auth: AuthSpec, resource: str
) -> ASGIApp:
    return AuthenticationMiddleware(
        RequireAuthMiddleware(endpoint, [], build_resource_metadata_url(AnyHttpUrl(resource))),
        BearerAuthBackend(JwtVerifier(auth, reloading.project.config.location)),
        # Not 401, which would send a client with a good token to log in again.
        on_error=lambda _, error: PlainTextResponse(str(error), 503, {"Retry-After": "2"}),
    )


def _metadata_routes(reloading: ReloadingProject, auth: AuthSpec, resource: str) -> list[Route]:
    """RFC 9728. The SDK's routes add a slash to the issuer, and clients compare it exactly."""

    async def metadata(_: Request) -> Response:
        refs = reloading.project.catalog.refs.values()
        scopes = sorted({scope for ref in refs for scope in ref.scopes})
        document = {
            "resource": resource,
            "authorization_servers": [auth.issuer],
            **({"scopes_supported": scopes} if scopes else {}),
            "bearer_methods_supported": ["header"],
        }
        return JSONResponse(document)

    paths = {"", PATH, urlsplit(resource).path.rstrip("/")}
    for_any_site = CORSMiddleware(request_response(metadata), ["*"], allow_headers=["*"])
    return [
        Route(_METADATA_PATH + path, for_any_site, methods=["GET", "OPTIONS"]) for path in paths
    ]


def _own_url(settings: ServerSpec, own_address: str) -> str:
    hosts = settings.allowed_hosts
    return (
        f"https://{hosts[0].removesuffix(':*')}{PATH}" if hosts else f"http://{own_address}{PATH}"
    )


def _allowed_names(settings: ServerSpec, own_address: str) -> TransportSecuritySettings:
    names = ["127.0.0.1", "localhost", "[::1]", *settings.allowed_hosts]
    hosts = [host for name in names for host in (name, f"{name}:*")]
    if not own_address.startswith(("0.0.0.0:", "[::]:")):
        hosts.append(own_address)
    origins = [f"{scheme}://{host}" for scheme in ("http", "https") for host in hosts]
    origins += [origin.rstrip("/") for origin in settings.allowed_origins]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)
