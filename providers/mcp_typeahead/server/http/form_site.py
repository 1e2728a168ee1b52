"""`try --web`: the page at `/`. It asks through `/mcp`, and so passes all of that route's guards."""

import ipaddress
import json
import uuid
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial

from cachetools import LRUCache
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.config.mistakes import Mistake
from mcp_typeahead.errors import RequestError, SourceError, SourceFailure
from mcp_typeahead.form.page import page
from mcp_typeahead.form.requests import PageRequest, answer
from mcp_typeahead.project.explain import Recording
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.project.troubles import Troubles
from mcp_typeahead.server.context import Context
from mcp_typeahead.server.standalone import TypeaheadServer
from mcp_typeahead.server.trial import Trial
from mcp_typeahead.server.wire import FORM_METHOD, Json

AUTH_CHANGED = "server.auth has changed in the file; restart the server"
_KEYSTROKES_KEPT = 32
_SET_BY_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")
# These describe a token, and not its holder.
_CLAIMS_OF_A_TOKEN = {
    *("iss", "sub", "aud", "exp", "nbf", "iat", "jti", "scope", "scp", "cnf"),
    *("sid", "auth_time", "nonce", "at_hash", "c_hash", "acr", "amr"),  # OpenID Connect
    *("session_state", "origin_jti", "event_id", "aio", "rh", "uti"),  # Keycloak, Cognito, Entra
}


@dataclass(frozen=True)
class FormSite:
    announce: Callable[[str], None]  # gets the page's URL, just before we listen
    listens_on_loopback: bool = True
    caller: Caller | None = None  # from --claim and --scope, in place of a token
    first_ref: str | None = None
    trial: Trial = field(default_factory=Trial)
    troubles: Troubles = field(default_factory=Troubles)
    recordings: LRUCache[Hashable, Recording] = field(
        default_factory=lambda: LRUCache(_KEYSTROKES_KEPT)
    )
    run: uuid.UUID = field(default_factory=uuid.uuid4)  # by which a page notices a restart

    def add_to(
        self, server: TypeaheadServer, reloading: ReloadingProject, names: TransportSecuritySettings
    ) -> Route:
        server.add_request_handler(
            FORM_METHOD, PageRequest, partial(self._answer, server, reloading)
        )
        return Route("/", partial(_send_page, TransportSecurityMiddleware(names)))

    async def aclose(self) -> None:
        await self.troubles.aclose()
        await self.trial.aclose()

    def why_closed(self, reloading: ReloadingProject, request: Request) -> str:
        """While an edit of `server.auth` keeps everyone out. Nobody has shown a token yet."""
        where = reloading.unapplied_auth
        if not (where and self._is_local(request)):
            return AUTH_CHANGED
        return "\n".join(map(str, reloading.mistakes or [where.mistake(AUTH_CHANGED)]))

    def _is_local(self, request: object) -> bool:
        return self.listens_on_loopback and _comes_from_this_machine(request)

    async def _answer(
        self, server: TypeaheadServer, reloading: ReloadingProject, ctx: Context, asked: PageRequest
    ) -> Json:
        caller = server.caller_of(ctx)
        if asked.action != "describe":  # the page polls `describe`, so that has no rate limit
            await server.admit(ctx, caller)
        is_local = self._is_local(ctx.request)
        with reloading.project.in_use() as project:
            try:
                service = await self.trial.forms(project, caller)
            except (RequestError, SourceError) as error:
                return {"problem": {"kind": "down", "message": _with_cause(error, is_local)}}
            if is_local:
                service.recordings = self.recordings
            found = await answer(service, asked, may_explain=is_local)
        if asked.action != "describe":
            return found
        is_first = [form["ref"] == self.first_ref for form in found.get("forms", [])]
        return found | {
            "name": reloading.settings.name,
            "caller": _in_words(caller),
            "first": is_first.index(True) if any(is_first) else 0,
            "version": f"{self.run} {reloading.reloads}",
            "needs_restart": reloading.needs_restart,
            "mistakes": _shown(reloading.mistakes, is_local),
            "troubles": _shown(self.troubles.of(reloading), is_local),
            "may_explain": is_local,
        }


def _shown(mistakes: list[Mistake], is_local: bool) -> list[str]:
    """A mistake can quote SQL or a row."""
    if is_local:
        return list(map(str, mistakes))
    return [f"line {each.line}: the cause is in the server's log" for each in mistakes]


def _with_cause(error: Exception, is_local: bool) -> str:
    if is_local and isinstance(error.__cause__, SourceFailure):
        return f"{error}: {error.__cause__.in_full()}"
    return str(error)


def _in_words(caller: Caller) -> str:
    """The page shows this, and starts empty whenever it changes."""
    claims = (
        f"{name}={claim if isinstance(claim, str) else json.dumps(claim, ensure_ascii=False)}"
        for name, claim in sorted(caller.claims.items())
        if name not in _CLAIMS_OF_A_TOKEN
    )
    return " ".join(filter(None, [caller.subject, *claims, *sorted(caller.scopes)]))


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def _comes_from_this_machine(request: object) -> bool:
    """A proxy on this machine connects from loopback too, but names the site or its client."""
    return (
        isinstance(request, Request)
        and is_loopback(request.client.host if request.client else None)
        and is_loopback(request.url.hostname)
        and not any(header in request.headers for header in _SET_BY_PROXIES)
    )


async def _send_page(security: TransportSecurityMiddleware, request: Request) -> Response:
    html, policy = page("web")
    headers = {
        "Content-Security-Policy": f"{policy}; frame-ancestors 'none'",
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-cache",
    }
    return await security.validate_request(request) or HTMLResponse(html, headers=headers)
