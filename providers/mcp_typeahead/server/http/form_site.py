"""`try --web`: the page at `/`. It asks through `/mcp`, and so passes all of that route's guards."""

import ipaddress
import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from mcp_typeahead.completion.caller import Caller
from mcp_typeahead.form.page import page
from mcp_typeahead.form.requests import PageRequest, answer
from mcp_typeahead.form.service import FormService
from mcp_typeahead.project.reloading import ReloadingProject
from mcp_typeahead.server.connections.own_session import OwnSession
from mcp_typeahead.server.context import Context
from mcp_typeahead.server.dispatch.front_end import as_protocol_errors
from mcp_typeahead.server.standalone import TypeaheadServer
from mcp_typeahead.server.wire import FORM_METHOD, Json

_SET_BY_PROXIES = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")
# These describe a token, and not its holder.
_CLAIMS_OF_A_TOKEN = {"iss", "sub", "aud", "exp", "nbf", "iat", "jti", "scope", "scp"}


@dataclass(frozen=True)
class FormSite:
    announce: Callable[[str], None]  # gets the page's URL, just before we listen
    listens_on_loopback: bool = True
    caller: Caller | None = None  # from --claim and --scope, in place of a token
    first_ref: str | None = None
    session: OwnSession = field(default_factory=OwnSession)
    run: uuid.UUID = field(default_factory=uuid.uuid4)  # by which a page notices a restart

    def add_to(
        self, server: TypeaheadServer, reloading: ReloadingProject, names: TransportSecuritySettings
    ) -> Route:
        server.add_request_handler(
            FORM_METHOD, PageRequest, partial(self._answer, server, reloading)
        )
        return Route("/", partial(_send_page, TransportSecurityMiddleware(names)))

    async def _answer(
        self, server: TypeaheadServer, reloading: ReloadingProject, ctx: Context, asked: PageRequest
    ) -> Json:
        caller = server.caller_of(ctx)
        if asked.action != "describe":  # the page polls `describe`, so that has no rate limit
            await server.admit(ctx, caller)
        is_local = self.listens_on_loopback and _comes_from_this_machine(ctx.request)
        with reloading.project.in_use() as project:
            with as_protocol_errors():
                caller = await self.session.with_host(caller, project.config)
            service = FormService.of_file(project, caller)
            found = await answer(service, asked, may_explain=is_local)
        if asked.action != "describe":
            return found
        reloading.retry_start()
        # A mistake can quote SQL or a row.
        mistakes = [
            str(each) if is_local else f"line {each.line}: the cause is in the server's log"
            for each in reloading.mistakes
        ]
        is_first = [form["ref"] == self.first_ref for form in found.get("forms", [])]
        return found | {
            "name": reloading.settings.name,
            "caller": _in_words(caller),
            "first": is_first.index(True) if any(is_first) else 0,
            "version": f"{self.run} {reloading.reloads}",
            "needs_restart": reloading.needs_restart,
            "mistakes": mistakes,
            "may_explain": is_local,
        }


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
